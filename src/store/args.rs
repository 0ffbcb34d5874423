//! The store's flags.

use std::path::PathBuf;

const DEFAULT_MEMORY_MIB: u32 = 80;

#[derive(clap::Args, Clone)]
#[group(id = "store_flags")]
pub struct Args {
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
        default_value_t = DEFAULT_MEMORY_MIB,
        value_parser = clap::value_parser!(u32).range(1..),
    )]
    pub store_memory: u32,
}

impl Default for Args {
    fn default() -> Self {
        Self {
            store: None,
            store_password_file: None,
            store_ca: None,
            store_memory: DEFAULT_MEMORY_MIB,
        }
    }
}

impl Args {
    pub(super) fn cap(&self) -> usize {
        (self.store_memory as usize) << 20
    }
}
