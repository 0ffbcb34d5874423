# From the project's root: docker build --file deploy/Dockerfile --tag localhost/noopgate:0.1.0 .
FROM docker.io/library/rust:1.95.0-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --profile dist --locked --bin noopgate && mkdir /state

# glibc and the public roots, with no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/dist/noopgate /usr/local/bin/noopgate
COPY --from=build --chown=65532:65532 /state /var/lib/noopgate
COPY LICENSE /usr/share/doc/noopgate/LICENSE

# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
# The only place that is written to, so the root file system can be read-only.
ENV NOOPGATE_STATE_DIR=/var/lib/noopgate
VOLUME /var/lib/noopgate

EXPOSE 3128 9128
ENTRYPOINT ["/usr/local/bin/noopgate"]
# It starts only once told who may connect: set NOOPGATE_ALLOW_SOURCE, or `access` in a policy.
CMD ["serve", "--listen=[::]:3128", "--admin-listen=[::]:9128"]
