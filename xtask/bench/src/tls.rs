//! The certificates of a run, all P-256, and TLS 1.3 with X25519 and AES-256-GCM on both sides.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::crypto::aws_lc_rs::{cipher_suite, default_provider, kx_group};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::workload::Workload;
use crate::{ec2, gke};

/// Each is a certificate and its key, in PEM.
pub struct Certificates {
    pub origin_ca: String,
    origin: String,
    pub proxy_ca: String,
    /// For the reverse proxies, which sign nothing.
    pub front: String,
}

impl Certificates {
    pub fn generate() -> anyhow::Result<Self> {
        let (origin_ca, origin) = root_and_leaf("origin CA")?;
        let (proxy_ca, front) = root_and_leaf("proxy CA")?;
        Ok(Self { origin_ca, origin, proxy_ca, front })
    }

    pub fn acceptor(&self, workload: Workload) -> anyhow::Result<TlsAcceptor> {
        let chain = vec![CertificateDer::from_pem_slice(self.origin.as_bytes())?];
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::from_pem_slice(self.origin.as_bytes())?)?;
        config.alpn_protocols = protocols(workload);
        Ok(Arc::new(config).into())
    }
}

/// Trusts one root only, which proves who answered.
pub fn connector(root: &str, workload: Workload) -> anyhow::Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(root.as_bytes())?)?;
    let mut config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.resumption = Resumption::disabled();
    config.alpn_protocols = protocols(workload);
    Ok(Arc::new(config).into())
}

fn protocols(workload: Workload) -> Vec<Vec<u8>> {
    vec![if workload == Workload::Http2 { "h2" } else { "http/1.1" }.into()]
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(CryptoProvider {
        kx_groups: vec![kx_group::X25519],
        cipher_suites: vec![cipher_suite::TLS13_AES_256_GCM_SHA384],
        ..default_provider()
    })
}

fn root_and_leaf(name: &str) -> anyhow::Result<(String, String)> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let root = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
    let mut params = CertificateParams::new([gke::HOST, ec2::HOST].map(String::from))?;
    params.distinguished_name.push(DnType::CommonName, gke::HOST);
    let key = KeyPair::generate()?;
    let leaf = params.signed_by(&key, &root)?;
    Ok((root.pem() + &root.key().serialize_pem(), leaf.pem() + &key.serialize_pem()))
}
