//! The flags that `serve` and `run` share.

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::cluster_flags::ClusterFlags;
use crate::loops::rules::LONGEST_CALL;
use crate::policy::access::Network;
use crate::policy::{Mode, duration};
use crate::proxy::ConnectTo;
use crate::store;

#[derive(clap::Parser)]
#[group(id = "serve")]
pub struct Args {
    /// Where the proxy listens [default: 127.0.0.1:3128; under `run`, a free port]
    #[arg(long, env = "NOOPGATE_LISTEN", value_name = "ADDR:PORT")]
    pub listen: Option<String>,
    /// Where the dashboard, the API and metrics are [default: 127.0.0.1:9128; under `run`, a free port]
    #[arg(long, env = "NOOPGATE_ADMIN_LISTEN", value_name = "ADDR:PORT")]
    pub admin_listen: Option<String>,
    /// Where the CA, the keys and the store are kept [default: ~/.local/state/noopgate]
    #[arg(long, env = "NOOPGATE_STATE_DIR", value_name = "DIR")]
    pub state_dir: Option<PathBuf>,
    /// The policy file, reloaded when it changes [default: the built-in policy]
    #[arg(long, env = "NOOPGATE_POLICY", value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Replace the policy's `mode`; its overrides still apply
    #[arg(long, env = "NOOPGATE_MODE")]
    pub mode: Option<Mode>,
    #[command(flatten)]
    pub store: StoreFlags,
    #[command(flatten)]
    pub upstream: Upstream,
    #[command(flatten)]
    pub security: Security,
    #[command(flatten)]
    pub lifecycle: Lifecycle,
    #[command(flatten)]
    pub cluster: ClusterFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reaching the clouds")]
pub struct Upstream {
    /// Connect through this proxy: http[s]://[USER:PASSWORD@]HOST:PORT
    #[arg(long, env = "NOOPGATE_UPSTREAM_PROXY", value_name = "URL", hide_env_values = true)]
    pub upstream_proxy: Option<String>,
    /// Domains and ranges to reach without the upstream proxy, as in NO_PROXY
    #[arg(long, env = "NOOPGATE_UPSTREAM_NO_PROXY", value_name = "LIST", value_delimiter = ',')]
    pub upstream_no_proxy: Vec<String>,
    /// Send matching hosts to this address; names and certificates are still checked
    #[arg(long, env = "NOOPGATE_CONNECT_TO", value_name = "HOST_GLOB=ADDR:PORT")]
    #[arg(value_delimiter = ',')]
    pub connect_to: Vec<ConnectTo>,
    /// Trust these certificates as well as the system's roots
    #[arg(long, env = "NOOPGATE_UPSTREAM_CA", value_name = "PEM", value_delimiter = ',')]
    pub upstream_ca: Vec<PathBuf>,
    /// How long a cloud may take to answer; the default outlasts a Lambda invocation
    #[arg(long, env = "NOOPGATE_UPSTREAM_TIMEOUT", value_name = "TIME", default_value = "16m")]
    #[arg(value_parser = timeout)]
    pub upstream_timeout: Duration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Access and certificates")]
pub struct Security {
    /// Admit clients from this range, besides the policy's access.sources
    #[arg(long, env = "NOOPGATE_ALLOW_SOURCE", value_name = "CIDR", value_delimiter = ',')]
    pub allow_source: Vec<Network>,
    /// `noopgate run` sets this to the password of its command.
    #[arg(skip)]
    pub run_password: Option<String>,
    /// Sign with this CA, followed by its chain [default: a CA made in the state directory]
    #[arg(long, env = "NOOPGATE_CA_CERT", value_name = "PEM", requires = "ca_key")]
    pub ca_cert: Option<PathBuf>,
    /// The CA's private key
    #[arg(long, env = "NOOPGATE_CA_KEY", value_name = "PEM", requires = "ca_cert")]
    pub ca_key: Option<PathBuf>,
    /// The secret behind fingerprints, which replicas share [default: made in the state directory]
    #[arg(long, env = "NOOPGATE_FINGERPRINT_KEY", value_name = "FILE")]
    pub fingerprint_key: Option<PathBuf>,
    /// One token, or lines of NAME read|approve TOKEN [default: admin.token in the state directory]
    #[arg(long, env = "NOOPGATE_ADMIN_TOKENS", value_name = "FILE")]
    pub admin_tokens: Option<PathBuf>,
    /// Serve the proxy over TLS with this certificate chain
    #[arg(long, env = "NOOPGATE_TLS_CERT", value_name = "PEM", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The proxy listener's private key
    #[arg(long, env = "NOOPGATE_TLS_KEY", value_name = "PEM", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Serve the admin listener over TLS with this certificate chain
    #[arg(long, env = "NOOPGATE_ADMIN_TLS_CERT", value_name = "PEM", requires = "admin_tls_key")]
    pub admin_tls_cert: Option<PathBuf>,
    /// The admin listener's private key
    #[arg(long, env = "NOOPGATE_ADMIN_TLS_KEY", value_name = "PEM", requires = "admin_tls_cert")]
    pub admin_tls_key: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Connections")]
pub struct Lifecycle {
    /// Answer 503 to connections beyond this many; one client gets at most three quarters
    #[arg(long, env = "NOOPGATE_MAX_CONNECTIONS", value_name = "N", default_value_t = 16384)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    pub max_connections: u64,
    /// The threads that serve calls; with more than one, each call takes more CPU
    #[arg(long, env = "NOOPGATE_THREADS", value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..))]
    pub threads: u8,
    /// After SIGTERM, go on accepting for this long while /readyz fails
    #[arg(long, env = "NOOPGATE_DRAIN_DELAY", value_name = "TIME", default_value = "0s")]
    #[arg(value_parser = duration::parse)]
    pub drain_delay: Duration,
    /// Then give the calls in flight this long to finish
    #[arg(long, env = "NOOPGATE_DRAIN_TIMEOUT", value_name = "TIME", default_value = "25s")]
    #[arg(value_parser = timeout)]
    pub drain_timeout: Duration,
}

/// A wait for a write, which must end before its history takes it for one that a crash left behind.
fn timeout(text: &str) -> Result<Duration, String> {
    let longest = LONGEST_CALL - Duration::from_secs(120);
    let time = duration::parse(text).map_err(|error| error.to_string())?;
    if time.is_zero() || time > longest {
        return Err(format!("must be above zero, and at most {}", duration::format(longest)));
    }
    Ok(time)
}

#[derive(clap::Args, Clone)]
#[group(id = "store_flags")]
pub struct StoreFlags {
    /// Share state with other replicas through Valkey or Redis, such as
    /// `rediss://USER:PASSWORD@HOST:6379/0` (`redis://` has no TLS)
    #[arg(long, env = "NOOPGATE_STORE", value_name = "URL", hide_env_values = true)]
    pub store: Option<String>,

    /// A file with the password for --store
    #[arg(long, env = "NOOPGATE_STORE_PASSWORD_FILE", value_name = "FILE", requires = "store")]
    pub store_password_file: Option<PathBuf>,

    /// The roots that sign the certificate of --store, in place of the system's
    #[arg(long, env = "NOOPGATE_STORE_CA", value_name = "PEM", requires = "store")]
    pub store_ca: Option<PathBuf>,

    /// The memory for what is known of resources, in MiB. Past it, the least used are dropped
    #[arg(
        long,
        env = "NOOPGATE_STORE_MEMORY",
        value_name = "MIB",
        default_value_t = store::Settings::default().memory_mib,
        value_parser = clap::value_parser!(u32).range(1..),
    )]
    pub store_memory: u32,
}

impl From<StoreFlags> for store::Settings {
    fn from(flags: StoreFlags) -> Self {
        Self {
            url: flags.store,
            password_file: flags.store_password_file,
            ca_file: flags.store_ca,
            memory_mib: flags.store_memory,
            mergers: crate::guards::MERGERS,
            dialer: None,
        }
    }
}
