//! Where the store is, and how much memory it may take.

use std::path::PathBuf;

#[derive(Clone)]
pub struct Settings {
    /// Of the Valkey or Redis that replicas share.
    pub url: Option<String>,
    pub password_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub memory_mib: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { url: None, password_file: None, ca_file: None, memory_mib: 80 }
    }
}

impl Settings {
    pub(super) fn cap(&self) -> usize {
        (self.memory_mib as usize) << 20
    }
}
