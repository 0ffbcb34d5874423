//! A replica's id, and that of the process that had its state directory before it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::link::LEASE;
use crate::store::files::create_private;

const FILE_NAME: &str = "replica.id";

/// By then a dead predecessor's lease has ended. One that is still live belongs to a replica
/// whose state directory was copied.
const PREDECESSOR_EXPIRED_BY: Duration = LEASE.saturating_mul(2);

pub struct Identity {
    pub id: String,
    predecessor: String,
    first_renewal: Option<Instant>,
    unsaved_at: Option<PathBuf>,
}

impl Identity {
    pub fn new(state_dir: &Path) -> Result<Self, getrandom::Error> {
        let (path, id) = (state_dir.join(FILE_NAME), format!("{:016x}", getrandom::u64()?));
        let predecessor = fs::read_to_string(&path).unwrap_or_default();
        Ok(Self { id, predecessor, first_renewal: None, unsaved_at: Some(path) })
    }

    /// When a replica with this state directory last joined a shared store.
    pub fn last_joined(&self) -> Option<SystemTime> {
        fs::metadata(self.unsaved_at.as_ref()?).ok()?.modified().ok()
    }

    /// Without the file, the others only wait longer after a crash, so its errors are ignored.
    pub fn save_once(&mut self) {
        if let Some(path) = self.unsaved_at.take() {
            create_private(&path).and_then(|mut file| file.write_all(self.id.as_bytes())).ok();
        }
    }

    /// The replica that is known to be dead once its lease has ended, or an empty string.
    pub fn predecessor(&mut self, now: Instant) -> &str {
        let is_recent = now < *self.first_renewal.get_or_insert(now) + PREDECESSOR_EXPIRED_BY;
        if is_recent { &self.predecessor } else { "" }
    }
}
