//! The client for noopgate's own few requests: notifications, traces and the commands.

use std::net::IpAddr;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use http::uri::Authority;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::TokioExecutor;
use rustls::{ClientConfig, RootCertStore};

/// Verifies against the system's roots, or those in `SSL_CERT_FILE`.
static TLS: LazyLock<ClientConfig> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .expect("the provider has the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth()
});

/// Speaks TLS, where the URL asks for it, over what `transport` connects to.
pub fn over<T>(transport: T) -> HttpsConnector<T> {
    over_with(TLS.clone(), transport)
}

pub fn over_with<T>(tls: ClientConfig, transport: T) -> HttpsConnector<T> {
    let builder = HttpsConnectorBuilder::new().with_tls_config(tls);
    builder.https_or_http().enable_http1().wrap_connector(transport)
}

pub fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp
}

/// Sends one request and reads the whole answer, within `deadline` and `most_bytes`.
pub async fn exchange(
    connector: impl Connect + Clone + Send + Sync + 'static,
    request: Request<Bytes>,
    deadline: Duration,
    most_bytes: usize,
) -> anyhow::Result<Response<Bytes>> {
    let client = Client::builder(TokioExecutor::new()).build(connector);
    let answer = async {
        let (head, body) = client.request(request.map(Full::new)).await?.into_parts();
        let body =
            Limited::new(body, most_bytes).collect().await.map_err(|error| anyhow!(error))?;
        Ok(Response::from_parts(head, body.to_bytes()))
    };
    let answer = tokio::time::timeout(deadline, answer).await;
    answer.with_context(|| format!("no answer within {deadline:?}"))?
}

pub fn names_loopback(authority: &str) -> bool {
    authority.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}
