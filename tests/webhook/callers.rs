//! Who may send a review.

use std::net::SocketAddr;
use std::sync::Arc;

use noopgate::kubernetes::WebhookListener;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::{ClientConfig, RootCertStore};
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpSocket;
use tokio_rustls::TlsConnector;
use tokio_util::sync::CancellationToken;

use crate::rig::{DEFAULTS, Webhook, patched, review, shoot};

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority() -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn issue(authority: &Authority) -> (rcgen::Certificate, KeyPair) {
    let (params, key) =
        (CertificateParams::new(["localhost".into()]), KeyPair::generate().unwrap());
    (params.unwrap().signed_by(&key, authority).unwrap(), key)
}

struct Site {
    webhook: Webhook,
    server_ca: Authority,
    folder: TempDir,
}

impl Site {
    async fn new() -> Self {
        let (webhook, folder) = (Webhook::new(DEFAULTS).await, TempDir::new().unwrap());
        Self { webhook, server_ca: authority(), folder }
    }

    async fn listen(
        &self,
        address: &str,
        client_ca: Option<&Authority>,
        sources: &[&str],
    ) -> anyhow::Result<SocketAddr> {
        let write = |name, pem: String| {
            let path = self.folder.path().join(name);
            std::fs::write(&path, pem).unwrap();
            path
        };
        let (cert, key) = issue(&self.server_ca);
        let listener = WebhookListener {
            address: address.parse().unwrap(),
            cert: write("tls.crt", cert.pem()),
            key: write("tls.key", key.serialize_pem()),
            client_ca: client_ca.map(|authority| write("ca.crt", authority.pem())),
            sources: sources.iter().map(|source| source.parse().unwrap()).collect(),
        };
        listener.start(self.webhook.router.clone(), &CancellationToken::new()).await
    }

    /// Sends a change that is held, and says whether the webhook judged it.
    async fn is_heard(&self, to: SocketAddr, from: &str, signed_by: Option<&Authority>) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add(self.server_ca.der().clone()).unwrap();
        let config = ClientConfig::builder_with_provider(default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap();
        let config = config.with_root_certificates(roots);
        let config = match signed_by.map(issue) {
            Some((cert, key)) => {
                config.with_client_auth_cert(vec![cert.into()], key.into()).unwrap()
            }
            None => config.with_no_client_auth(),
        };
        let renamed = json!({"spec": {"provider": {"workers": [{"name": "c"}, {}]}}});
        let body = review(&shoot(), &patched(&shoot(), renamed), json!({})).to_string();
        let request = format!(
            "POST /validate HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(SocketAddr::new(from.parse().unwrap(), 0)).unwrap();
        let stream = socket.connect(to).await.unwrap();
        let connector = TlsConnector::from(Arc::new(config));
        let mut answer = String::new();
        if let Ok(mut stream) = connector.connect("localhost".try_into().unwrap(), stream).await {
            stream.write_all(request.as_bytes()).await.ok();
            stream.read_to_string(&mut answer).await.ok();
        }
        answer.contains("noopgate held")
    }
}

#[tokio::test]
async fn it_does_not_start_open_to_all() {
    let error = Site::new().await.listen("0.0.0.0:0", None, &[]).await.unwrap_err();
    assert!(error.to_string().contains("--webhook-client-ca"), "{error}");
}

#[tokio::test]
async fn on_loopback_it_needs_neither() {
    let site = Site::new().await;
    let address = site.listen("127.0.0.1:0", None, &[]).await.unwrap();
    assert!(site.is_heard(address, "127.0.0.1", None).await);
}

#[tokio::test]
async fn a_caller_needs_both_the_certificate_and_the_address() {
    let (site, client_ca) = (Site::new().await, authority());
    let address = site.listen("127.0.0.1:0", Some(&client_ca), &["127.0.0.2"]).await.unwrap();
    assert!(!site.is_heard(address, "127.0.0.2", None).await);
    assert!(!site.is_heard(address, "127.0.0.2", Some(&site.server_ca)).await);
    assert!(!site.is_heard(address, "127.0.0.1", Some(&client_ca)).await);
    assert_eq!(site.webhook.holds(), []);
    assert!(site.is_heard(address, "127.0.0.2", Some(&client_ca)).await);
}
