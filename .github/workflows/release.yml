name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  # The same as in deploy/Dockerfile.
  RUSTUP_TOOLCHAIN: 1.95.0

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - name: Check that the tag, the crate and the chart agree
        run: |
          version="${GITHUB_REF_NAME#v}"
          grep --fixed-strings --line-regexp "version = \"$version\"" Cargo.toml
          grep --fixed-strings --line-regexp "appVersion: $version" deploy/helm/noopgate/Chart.yaml
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" && cargo test --locked

  binary:
    needs: test
    strategy:
      matrix:
        # The container's glibc is older than the runners', so the binaries run on more systems.
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, container: "rust:1.95.0-bookworm" }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, container: "rust:1.95.0-bookworm" }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" && cargo build --profile dist --locked --target "$TARGET"
      - name: Try it and pack it
        run: |
          cp "target/$TARGET/dist/noopgate" .
          ./noopgate demo
          tar -czf "noopgate-$GITHUB_REF_NAME-$TARGET.tar.gz" noopgate LICENSE README.md
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: noopgate-*.tar.gz

  image:
    needs: test
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: amd64 }
          - { runner: ubuntu-24.04-arm, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build it, try it read-only and push it
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH"
          docker build --file deploy/Dockerfile --tag "$image" .
          docker run --rm --read-only --tmpfs /tmp "$image" demo
          docker push "$image"

  publish:
    needs: [binary, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/download-artifact@v4
        with: { path: dist, merge-multiple: true }
      - name: List every crate in an SBOM
        uses: anchore/sbom-action@v0
        with:
          file: Cargo.lock
          format: cyclonedx-json
          output-file: dist/noopgate.cdx.json
          upload-artifact: false
          upload-release-assets: false
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Join the images, and pack a chart that names them
        run: |
          repository="ghcr.io/${GITHUB_REPOSITORY,,}"
          image="$repository:${GITHUB_REF_NAME#v}"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          sed -i "s|repository: localhost/noopgate|repository: $repository|" deploy/helm/noopgate/values.yaml
          helm package deploy/helm/noopgate --destination dist
      - name: Publish
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- * > ../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file ../CHANGELOG.md ./* ../SHA256SUMS
