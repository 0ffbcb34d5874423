//! Certificates, and the TLS settings of each side.

mod authority;
mod leaves;
pub mod pem;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Context;
use arc_swap::ArcSwap;
use futures_util::future::join;
use rustls::crypto::CryptoProvider;
use rustls::crypto::aws_lc_rs::{default_provider, kx_group};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::sync::watch;
use tokio_rustls::{TlsAcceptor, TlsConnector, client};
use tokio_util::sync::CancellationToken;

pub use authority::{Authority, Summary};
pub use leaves::Leaves;

use super::io::{Link, Socket, within};

pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
pub const HTTP1: &[u8] = b"http/1.1";
pub const HTTP2: &[u8] = b"h2";

/// Clients open many connections, and each of them has a share for one of these cheap groups.
static INBOUND: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1];
    Arc::new(CryptoProvider { kx_groups, ..default_provider() })
});

/// Connections to the clouds are few and cross the internet, so they offer the post-quantum
/// hybrid, whose X25519 half serves a server without it in the same round trip.
static OUTBOUND: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    let kx_groups =
        vec![kx_group::X25519MLKEM768, kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    Arc::new(CryptoProvider { kx_groups, ..default_provider() })
});

fn server_config(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
    protocols: &[&[u8]],
) -> Result<Arc<ServerConfig>, rustls::Error> {
    server_config_for(WebPkiClientVerifier::no_client_auth(), chain, key, protocols)
}

fn server_config_for(
    clients: Arc<dyn ClientCertVerifier>,
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
    protocols: &[&[u8]],
) -> Result<Arc<ServerConfig>, rustls::Error> {
    let mut config = ServerConfig::builder_with_provider(Arc::clone(&INBOUND))
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients)
        .with_single_cert(chain, key)?;
    config.alpn_protocols = protocols.iter().map(|name| name.to_vec()).collect();
    // The SDKs do not resume sessions, so a ticket would be a wasted write.
    config.send_tls13_tickets = 0;
    config.session_storage = Arc::new(NoServerSessionStorage {});
    Ok(Arc::new(config))
}

fn client_verifier(ca: &Path) -> anyhow::Result<Arc<dyn ClientCertVerifier>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(pem::read_certificates(ca)?);
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&INBOUND));
    verifier.build().with_context(|| format!("cannot use {} as a client CA", ca.display()))
}

/// Opens TLS connections whose certificates lead to one of some roots.
#[derive(Clone)]
pub struct Verifier(TlsConnector);

impl Verifier {
    pub fn new(roots: &[CertificateDer<'static>]) -> anyhow::Result<Self> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().map(|root| root.as_ref().into()));
        let config = ClientConfig::builder_with_provider(Arc::clone(&OUTBOUND))
            .with_safe_default_protocol_versions()?
            .with_root_certificates(store)
            .with_no_client_auth();
        Ok(Self(Arc::new(config).into()))
    }

    pub fn config(&self) -> ClientConfig {
        ClientConfig::clone(self.0.config())
    }

    pub async fn connect(
        &self,
        host: &str,
        protocols: &[&[u8]],
        link: Link,
    ) -> io::Result<client::TlsStream<Link>> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let protocols = protocols.iter().map(|name| name.to_vec()).collect();
        within(HANDSHAKE_TIMEOUT, self.0.with_alpn(protocols).connect(name, link)).await
    }
}

/// The CA that signs leaves, and the roots that clouds are verified against.
pub struct Trust {
    pub authority: Arc<Authority>,
    pub(super) leaves: Leaves,
    pub upstream: Verifier,
}

impl Trust {
    pub fn new(
        authority: Arc<Authority>,
        roots: &[CertificateDer<'static>],
    ) -> anyhow::Result<Self> {
        Ok(Self { authority, leaves: Leaves::default(), upstream: Verifier::new(roots)? })
    }
}

/// A value that is replaced while the proxy runs.
pub type Live<T> = Arc<ArcSwap<T>>;

/// Loads a value now, and again whenever one of its files changes. A failed reload changes nothing.
pub fn live<T: Send + Sync + 'static>(
    what: &'static str,
    files: Vec<PathBuf>,
    load: impl Fn() -> anyhow::Result<T> + Send + 'static,
    shutdown: &CancellationToken,
) -> anyhow::Result<Live<T>> {
    // The files are noted before they are loaded, so that no change falls between the two.
    let (changed, mut changes) = watch::channel(());
    let following = crate::policy::follow(files, move || changed.send_replace(()));
    let value = Arc::new(ArcSwap::from_pointee(load()?));
    let current = Arc::clone(&value);
    let reloading = async move {
        while changes.changed().await.is_ok() {
            match load() {
                Ok(fresh) => {
                    current.store(Arc::new(fresh));
                    tracing::info!("reloaded {what}");
                }
                Err(error) => tracing::error!(error = format!("{error:#}"), "cannot reload {what}"),
            }
        }
    };
    tokio::spawn(shutdown.clone().run_until_cancelled_owned(join(following, reloading)));
    Ok(value)
}

/// A listener's own certificate.
#[derive(Clone)]
pub struct ListenerTls(Live<Arc<ServerConfig>>);

impl ListenerTls {
    pub fn fixed(config: Arc<ServerConfig>) -> Self {
        let mut config = Arc::unwrap_or_clone(config);
        config.alpn_protocols = vec![HTTP1.to_vec()];
        Self(Arc::new(ArcSwap::from_pointee(Arc::new(config))))
    }

    /// Follows two PEM files until `shutdown`.
    pub fn from_files(
        cert: &Path,
        key: &Path,
        shutdown: &CancellationToken,
    ) -> anyhow::Result<Self> {
        Self::with_client_ca(cert, key, None, shutdown)
    }

    /// If there is a `client_ca`, it follows that too, and a client needs a certificate from it.
    pub fn with_client_ca(
        cert: &Path,
        key: &Path,
        client_ca: Option<PathBuf>,
        shutdown: &CancellationToken,
    ) -> anyhow::Result<Self> {
        let (cert, key) = (cert.to_owned(), key.to_owned());
        let files = [&cert, &key].into_iter().chain(&client_ca).cloned().collect();
        let load = move || {
            let clients = match &client_ca {
                Some(ca) => client_verifier(ca)?,
                None => WebPkiClientVerifier::no_client_auth(),
            };
            server_config_for(
                clients,
                pem::read_certificates(&cert)?,
                pem::read_key(&key)?,
                &[HTTP1],
            )
            .with_context(|| format!("cannot use {} with {}", cert.display(), key.display()))
        };
        live("a listener's certificate", files, load, shutdown).map(Self)
    }

    pub(super) async fn secure(tls: Option<&Self>, socket: Socket) -> io::Result<Link> {
        let Some(Self(config)) = tls else { return Ok(Box::new(socket)) };
        let acceptor = TlsAcceptor::from(Arc::clone(&**config.load()));
        Ok(Box::new(Box::pin(within(HANDSHAKE_TIMEOUT, acceptor.accept(socket))).await?))
    }
}
