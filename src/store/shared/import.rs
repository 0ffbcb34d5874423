//! Carries the holds, approvals and freezes of a single process over to a shared store.

use std::path::Path;
use std::time::SystemTime;

use crate::store::files::with_suffix;
use crate::store::journal::load_copy;
use crate::store::memory::{Changes, Memory};

/// A journal that has not been written since a replica `last_joined` is out of date, and is left.
pub(super) fn import_journal(path: &Path, last_joined: Option<SystemTime>, memory: &Memory) {
    let modified = |file: &Path| file.metadata().ok()?.modified().ok();
    if modified(path).max(modified(&with_suffix(path, "-wal"))) <= last_joined {
        return;
    }
    // With no room for evictable records, only the durable ones are kept.
    let saved = Memory::new(memory.clock.clone(), 0, Changes::Ignored);
    let loaded = load_copy(path, &saved).map_err(anyhow::Error::from);
    let (imported, path) = (memory.import_durable(&saved), path.display());
    match loaded.and(imported.map_err(Into::into)) {
        Ok(records) => {
            tracing::info!(%path, records, "moving holds and freezes to the shared store")
        }
        Err(error) => tracing::error!(
            %error, %path, "cannot move all holds and freezes to the shared store, so check them"
        ),
    }
}
