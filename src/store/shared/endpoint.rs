//! Where the shared store is, and how to sign in.

use std::path::{Path, PathBuf};

use anyhow::Context;
use redis::io::tcp::TcpSettings;
use redis::{Client, ConnectionAddr, ConnectionInfo, ProtocolVersion, TlsCertificates};

use crate::store::Settings;

pub struct Endpoint {
    info: ConnectionInfo,
    roots: Option<PathBuf>,
    password_file: Option<PathBuf>,
}

impl Endpoint {
    pub fn new(url: &str, settings: &Settings) -> anyhow::Result<Self> {
        // The message leaves the URL out, since it may contain a password.
        let info: ConnectionInfo = url.trim().parse().ok().context(
            "--store is not a URL like redis://[USER:PASSWORD@]HOST:PORT[/DB] (rediss:// for TLS); \
             percent-encode a password's symbols, or use --store-password-file",
        )?;
        anyhow::ensure!(
            settings.ca_file.is_none() || matches!(info.addr(), ConnectionAddr::TcpTls { .. }),
            "--store-ca is given, but --store does not use TLS: start its URL with rediss://"
        );
        let (roots, password_file) = (settings.ca_file.clone(), settings.password_file.clone());
        Ok(Self { info, roots, password_file })
    }

    pub fn address(&self) -> &ConnectionAddr {
        self.info.addr()
    }

    pub fn database(&self) -> i64 {
        self.info.redis_settings().db()
    }

    /// Reads the files each time, so that they can be rotated.
    pub fn client(&self) -> anyhow::Result<Client> {
        // RESP3 lets replies and published changes share a connection, and so one order.
        let mut settings = self.info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        if let Some(path) = &self.password_file {
            settings = settings.set_password(read(path)?.trim_end_matches(['\r', '\n']));
        }
        let no_delay = TcpSettings::default().set_nodelay(true);
        let info = self.info.clone().set_redis_settings(settings).set_tcp_settings(no_delay);
        let Some(path) = &self.roots else { return Ok(Client::open(info)?) };
        let root_cert = Some(read(path)?.into_bytes());
        Ok(Client::build_with_tls(info, TlsCertificates { client_tls: None, root_cert })?)
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    crate::model::read_text(path).with_context(|| format!("cannot read {}", path.display()))
}
