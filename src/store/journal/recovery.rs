//! Start-up: loads the file, and works out whether anything may have been lost.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::clean_mark::CleanMark;
use super::database::{Database, FileError, set_aside};
use crate::model::Time;
use crate::store::files::with_suffix;
use crate::store::memory::Memory;

pub struct Recovered {
    pub database: Database,
    pub set_aside: Option<PathBuf>,
}

pub fn recover(path: &Path, memory: &Memory) -> Result<Recovered, FileError> {
    let is_new = !path.exists() && !CleanMark::path(path).exists();
    let (database, saved_at) = match load(path, memory) {
        Err(FileError::Damaged(cause)) => return replace_damaged(path, memory, &cause),
        loaded => loaded?,
    };
    let now = memory.clock.now();
    match CleanMark::take(path)?.filter(|mark| mark.saved_at == saved_at) {
        // Reads would seem fresh, and proofs recent, until the clock had caught up.
        _ if now < saved_at => {
            tracing::warn!(
                saved_at = %saved_at.timestamp(),
                "the clock is earlier than the saved state: loops must be proven again"
            );
            memory.evict_all();
        }
        Some(mark) => memory.forgotten.mark_everything(mark.forgotten_at.min(now)),
        None if is_new => {}
        None => {
            tracing::warn!("the last run did not save everything: each loop is forwarded again");
            memory.forgotten.mark_everything(now);
        }
    }
    Ok(Recovered { database, set_aside: None })
}

/// Loads a copy of the files, so that a process that has them open notices nothing.
pub fn load_copy(path: &Path, memory: &Memory) -> Result<(), FileError> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("copy");
    fs::copy(path, &copy)?;
    match fs::copy(with_suffix(path, "-wal"), with_suffix(&copy, "-wal")) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => load(&copy, memory).map(drop),
    }
}

fn load(path: &Path, memory: &Memory) -> Result<(Database, Time), FileError> {
    let database = Database::open(path)?;
    let mut restored = Ok(());
    database.load(|row| {
        if let Err(error) = memory.restore(row) {
            restored = Err(FileError::Damaged(error.to_string()));
        }
    })?;
    // A run that met damage while writing has left no mark.
    if !CleanMark::path(path).exists() {
        database.check()?;
    }
    let saved_at = database.saved_at()?;
    restored.map(|()| (database, saved_at))
}

/// Starts a new file, with the durable records that could still be read.
fn replace_damaged(path: &Path, memory: &Memory, cause: &str) -> Result<Recovered, FileError> {
    let aside = set_aside(path, memory.clock.now())?;
    CleanMark::take(path)?;
    memory.evict_all();
    let rescued = memory.durable_addresses();
    for address in &rescued {
        memory.requeue(address);
    }
    tracing::error!(
        cause,
        moved_to = %aside.display(),
        rescued = rescued.len(),
        "the store is damaged: starting a new one, so check your holds and freezes"
    );
    Ok(Recovered { database: Database::open(path)?, set_aside: Some(aside) })
}
