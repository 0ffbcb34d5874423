//! The state directory's own CA, its rotation, and the files that clients trust.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use rustls::pki_types::CertificateDer;
use tokio_util::sync::CancellationToken;

use super::state::{StateDir, replace};
use crate::proxy::tls::{live, pem};
use crate::proxy::{Authority, Live, Trust};

type Certificates = Vec<CertificateDer<'static>>;

/// `ca/` holds nothing secret. A CA's certificate and key share one file, so they change together.
#[derive(Clone)]
pub struct Roots {
    pub signing: PathBuf,
    /// Trusted already, but not yet signing.
    pub next: PathBuf,
    /// Still trusted, but no longer signing.
    pub previous: PathBuf,
    pub folder: PathBuf,
    pub certificate: PathBuf,
    pub bundle: PathBuf,
}

impl Roots {
    pub fn of(state: &StateDir) -> Self {
        let at = |name| state.path().join(name);
        Self {
            signing: at("keys/ca.pem"),
            next: at("keys/ca-next.pem"),
            previous: at("keys/ca-previous.crt"),
            folder: at("ca"),
            certificate: at("ca/ca.crt"),
            bundle: at("ca/bundle.crt"),
        }
    }

    /// Follows the `given` certificate and key, or else this directory's CA. If there is neither,
    /// it makes a CA, whose key stays in memory unless `keeps_new_ca` is true.
    pub fn follow(
        &self,
        given: Option<(PathBuf, PathBuf)>,
        keeps_new_ca: bool,
        upstream_cas: Vec<PathBuf>,
        shutdown: &CancellationToken,
    ) -> anyhow::Result<Live<Trust>> {
        let mut in_memory = None;
        match given.is_none() && !self.signing.exists() {
            true if keeps_new_ca => create(&self.signing, &[])?,
            true => in_memory = Some(Arc::new(Authority::generate("noopgate run CA")?)),
            false => {}
        }
        let (cert, key) = given.unwrap_or_else(|| (self.signing.clone(), self.signing.clone()));
        let own = [&cert, &key, &self.next, &self.previous];
        let files = own.into_iter().chain(&upstream_cas).cloned().collect();
        let roots = self.clone();
        let load = move || {
            let authority = match &in_memory {
                Some(authority) => Arc::clone(authority),
                None => Arc::new(Authority::load(&cert, &key)?),
            };
            let mut public = rustls_native_certs::load_native_certs().certs;
            for file in &upstream_cas {
                public.extend(pem::read_certificates(file)?);
            }
            if public.is_empty() {
                tracing::warn!("the system has no root certificates, so no cloud can be verified");
            }
            roots.publish(authority.root(), &public)?;
            Trust::new(authority, &public)
        };
        live("the CA and the upstream roots", files, load, shutdown)
    }

    pub fn init(&self, domains: &[String]) -> anyhow::Result<()> {
        ensure!(!self.signing.exists(), "there is a CA already: `noopgate ca prepare` replaces it");
        create(&self.signing, domains)?;
        self.republish()
    }

    pub fn prepare(&self, domains: &[String]) -> anyhow::Result<()> {
        ensure!(!self.next.exists(), "a next CA is prepared already: run `noopgate ca activate`");
        create(&self.next, domains)?;
        self.republish()
    }

    pub fn activate(&self) -> anyhow::Result<()> {
        ensure!(self.next.exists(), "there is no next CA: run `noopgate ca prepare` first");
        let previous = [read_if_any(&self.signing)?, read_if_any(&self.previous)?].concat();
        replace(&self.previous, &pem::encode(&previous))?;
        std::fs::rename(&self.next, &self.signing).context("cannot activate the next CA")?;
        self.republish()
    }

    pub fn retire(&self) -> anyhow::Result<()> {
        ensure!(self.previous.exists(), "there is no previous CA to retire");
        std::fs::remove_file(&self.previous).context("cannot retire the previous CA")?;
        self.republish()
    }

    /// Publishes this directory's roots beside the public ones that the last start found.
    fn republish(&self) -> anyhow::Result<()> {
        let own = read_if_any(&self.certificate)?;
        let mut public = match read_if_any(&self.bundle)? {
            none if none.is_empty() => rustls_native_certs::load_native_certs().certs,
            bundled => bundled,
        };
        public.retain(|certificate| !own.contains(certificate));
        self.publish(&pem::read_certificates(&self.signing)?[0], &public)
    }

    fn publish(&self, root: &CertificateDer<'static>, public: &Certificates) -> anyhow::Result<()> {
        let own =
            [vec![root.clone()], read_if_any(&self.next)?, read_if_any(&self.previous)?].concat();
        replace(&self.bundle, &encode_distinct(public.iter().chain(&own)))?;
        replace(&self.certificate, &encode_distinct(own.iter()))
    }
}

fn create(file: &Path, domains: &[String]) -> anyhow::Result<()> {
    replace(file, &Authority::generate_for("noopgate CA", domains)?.secret_pem())
}

pub fn read_if_any(file: &Path) -> anyhow::Result<Certificates> {
    if file.exists() { pem::read_certificates(file) } else { Ok(Vec::new()) }
}

fn encode_distinct<'a>(all: impl Iterator<Item = &'a CertificateDer<'static>>) -> String {
    let mut seen = HashSet::<&[u8]>::new();
    pem::encode(all.filter(|&certificate| seen.insert(certificate)))
}
