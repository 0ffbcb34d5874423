//! The variables and the files of the client that is being checked.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use rustls::pki_types::CertificateDer;
use rustls_native_certs::{load_certs_from_paths, load_native_certs};

/// Where Go and OpenSSL find the system's roots on Linux.
const SYSTEM_BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
const SYSTEM_FOLDER: &str = "/etc/ssl/certs";

pub struct Environment {
    variables: HashMap<String, String>,
    /// The client's folder under `/proc`, unless it is this process.
    process: Option<PathBuf>,
}

impl Environment {
    pub fn of(pid: Option<u32>) -> anyhow::Result<Self> {
        let Some(pid) = pid else {
            let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
                Some((name.into_string().ok()?, value.into_string().ok()?))
            };
            return Ok(Self {
                variables: std::env::vars_os().filter_map(text).collect(),
                process: None,
            });
        };
        let process = PathBuf::from(format!("/proc/{pid}"));
        let bytes = std::fs::read(process.join("environ")).with_context(|| {
            format!("cannot read the environment of process {pid}; run this as the same user")
        })?;
        let text = String::from_utf8_lossy(&bytes);
        let pairs = text.split('\0').filter_map(|pair| pair.split_once('='));
        let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        Ok(Self { variables, process: Some(process) })
    }

    /// The first of these variables that is set to something.
    pub fn first_set(&self, names: &[&str]) -> Option<&str> {
        let mut values = names.iter().filter_map(|name| self.variables.get(*name));
        values.find(|value| !value.is_empty()).map(String::as_str)
    }

    /// Where this process finds a file that the client names.
    pub fn path(&self, name: &str) -> PathBuf {
        match (&self.process, Path::new(name).strip_prefix("/")) {
            (None, _) => name.into(),
            (Some(process), Ok(below_root)) => process.join("root").join(below_root),
            (Some(process), Err(_)) => process.join("cwd").join(name),
        }
    }

    /// The roots that a Go program would trust. Each variable replaces only its own default.
    pub fn system_roots(&self) -> Vec<CertificateDer<'static>> {
        if !cfg!(target_os = "linux") {
            return load_native_certs().certs;
        }
        let named = self.first_set(&["SSL_CERT_FILE"]).map(|name| self.path(name));
        let usual = || SYSTEM_BUNDLES.map(|it| self.path(it)).into_iter().find(|it| it.exists());
        let mut roots = load_certs_from_paths(named.or_else(usual).as_deref(), None).certs;
        for folder in self.first_set(&["SSL_CERT_DIR"]).unwrap_or(SYSTEM_FOLDER).split(':') {
            roots.extend(load_certs_from_paths(None, Some(&self.path(folder))).certs);
        }
        roots
    }
}
