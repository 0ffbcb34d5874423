//! Where the shared store is, and how to sign in.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use redis::AsyncConnectionConfig;
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{Client, ConnectionAddr, ConnectionInfo, ProtocolVersion, TlsCertificates};

use crate::store::Settings;
use crate::store::settings::Dialer;

const CONNECT_DEADLINE: Duration = Duration::from_secs(3);
const REPLY_DEADLINE: Duration = Duration::from_secs(1);

pub const NO_CLUSTER: &str = "Valkey and Redis in cluster mode are not supported: \
                              give --store a server with `cluster-enabled no`";
pub const NO_SENTINEL: &str =
    "a Sentinel is not supported: give --store an address that always leads to the primary";

pub struct Endpoint {
    info: ConnectionInfo,
    roots: Option<PathBuf>,
    password_file: Option<PathBuf>,
    dialer: Option<Dialer>,
}

impl Endpoint {
    pub fn new(url: &str, settings: &Settings) -> anyhow::Result<Self> {
        let scheme = url.split(':').next().unwrap_or_default().to_ascii_lowercase();
        ensure!(!scheme.contains("sentinel"), NO_SENTINEL);
        ensure!(!scheme.contains("cluster"), NO_CLUSTER);
        // The message leaves the URL out, since it may contain a password.
        let info: ConnectionInfo = url.trim().parse().ok().context(
            "--store is not a URL like redis://[USER:PASSWORD@]HOST:PORT[/DB] (rediss:// for TLS); \
             percent-encode a password's symbols, or use --store-password-file",
        )?;
        ensure!(
            settings.ca_file.is_none() || matches!(info.addr(), ConnectionAddr::TcpTls { .. }),
            "--store-ca is given, but --store does not use TLS: start its URL with rediss://"
        );
        let (roots, password_file) = (settings.ca_file.clone(), settings.password_file.clone());
        Ok(Self { info, roots, password_file, dialer: settings.dialer.clone() })
    }

    pub fn address(&self) -> &ConnectionAddr {
        self.info.addr()
    }

    pub fn database(&self) -> i64 {
        self.info.redis_settings().db()
    }

    pub async fn connect(
        &self,
        config: AsyncConnectionConfig,
    ) -> anyhow::Result<MultiplexedConnection> {
        let config = config.set_connection_timeout(Some(CONNECT_DEADLINE));
        let (config, client) = (config.set_response_timeout(Some(REPLY_DEADLINE)), self.client()?);
        let Some(dial) = &self.dialer else {
            return Ok(client.get_multiplexed_async_connection_with_config(&config).await?);
        };
        let (settings, stream) = (client.get_connection_info().redis_settings(), dial());
        let stream = stream.map_err(redis::RedisError::from)?;
        let (connection, driver) =
            MultiplexedConnection::new_with_config(settings, stream, config).await?;
        tokio::spawn(driver);
        Ok(connection)
    }

    /// Reads the files each time, so that they can be rotated.
    fn client(&self) -> anyhow::Result<Client> {
        // With RESP3, a connection that subscribes can still be pinged.
        let mut settings = self.info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        // A server that is not supported may refuse the database, so that is selected later.
        settings = settings.set_db(0);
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
