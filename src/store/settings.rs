//! Where the store is, and how much memory it may take.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::io::DuplexStream;

use super::Merger;

#[derive(Clone)]
pub struct Settings {
    /// The URL of the Valkey or Redis that replicas share.
    pub url: Option<String>,
    pub password_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub memory_mib: u32,
    pub mergers: &'static [Merger],
    /// Takes the place of the network, so that replicas can be simulated under a fake clock.
    #[doc(hidden)]
    pub dialer: Option<Dialer>,
}

pub type Dialer = Arc<dyn Fn() -> std::io::Result<DuplexStream> + Send + Sync>;

impl Default for Settings {
    fn default() -> Self {
        let (url, password_file, ca_file, dialer) = Default::default();
        Self { url, password_file, ca_file, memory_mib: 80, mergers: &[], dialer }
    }
}

impl Settings {
    pub(super) fn cap(&self) -> usize {
        (self.memory_mib as usize) << 20
    }
}
