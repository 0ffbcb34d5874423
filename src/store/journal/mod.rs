//! Saves memory to SQLite: durable records at once, and the rest in batches.

mod clean_mark;
mod database;
mod recovery;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Context;
use clean_mark::CleanMark;
use database::{Change, Database, FileError};
use parking_lot::Mutex;
pub(super) use recovery::load_copy;
use tokio::task::spawn_blocking;

use super::memory::{Address, Changes, Memory};
use crate::model::Clock;

/// A crash counts as forgetting everything, so frequent batches would buy little.
const BATCH_EVERY: Duration = Duration::from_secs(10);

/// A durable record waits for at most one transaction of a batch.
const ROWS_PER_TRANSACTION: usize = 2048;

/// How long a call waits for a disk that has stalled.
const DISK_DEADLINE: Duration = Duration::from_secs(2);

pub(super) struct Journal {
    pub memory: Arc<Memory>,
    pub set_aside: Option<PathBuf>,
    path: PathBuf,
    /// None once closed.
    database: Mutex<Option<Database>>,
    /// It is locked for a whole batch, so that closing waits for the changes that it has taken.
    batch: Mutex<()>,
    /// It is locked while a thread saves durable records, so that a stalled disk ties up only one.
    durable_turn: Arc<tokio::sync::Mutex<()>>,
    failing: AtomicBool,
    /// The file has rows that will never be brought up to date.
    stale: AtomicBool,
}

impl Journal {
    pub async fn open(path: &Path, clock: Clock, cap: usize) -> anyhow::Result<Arc<Self>> {
        let changes = Changes::All { durable: Mutex::default(), others: Mutex::default() };
        let memory = Arc::new(Memory::new(clock, cap, changes));
        let owned = path.to_owned();
        let opening = spawn_blocking(move || {
            let recovered = recovery::recover(&owned, &memory)?;
            let journal = Self {
                memory,
                set_aside: recovered.set_aside,
                path: owned,
                database: Mutex::new(Some(recovered.database)),
                batch: Mutex::default(),
                durable_turn: Arc::default(),
                failing: AtomicBool::new(false),
                stale: AtomicBool::new(false),
            };
            journal.write_durable();
            Ok::<_, FileError>(Arc::new(journal))
        });
        let journal =
            opening.await?.with_context(|| format!("cannot open the store {}", path.display()))?;
        tokio::spawn(write_batches(Arc::downgrade(&journal)));
        Ok(journal)
    }

    pub fn is_failing(&self) -> bool {
        self.failing.load(Relaxed)
    }

    /// What cannot be saved now stays in force in memory, and is tried again with each batch.
    pub async fn save_durable(self: &Arc<Self>) {
        let journal = self.clone();
        let saving = async {
            let turn = self.durable_turn.clone().lock_owned().await;
            spawn_blocking(move || (journal.write_durable(), drop(turn))).await
        };
        if !matches!(tokio::time::timeout(DISK_DEADLINE, saving).await, Ok(Ok(_))) {
            self.report(Err(FileError::Unusable("the disk does not answer".into())));
        }
    }

    pub async fn flush(self: &Arc<Self>) {
        let journal = self.clone();
        let saving = spawn_blocking(move || journal.write_batch());
        tokio::time::timeout(DISK_DEADLINE, saving).await.ok();
    }

    pub async fn close(self: &Arc<Self>) {
        let journal = self.clone();
        let closed = spawn_blocking(move || journal.write_all_and_mark()).await;
        if let Err(error) = closed.unwrap_or_else(|error| Err(error.into())) {
            tracing::warn!(%error, "could not save everything: the next run forwards each loop");
        }
    }

    fn write_all_and_mark(&self) -> anyhow::Result<()> {
        let saved = self.write_batch();
        let Some(database) = self.database.lock().take() else { return Ok(()) };
        anyhow::ensure!(saved && !self.stale.load(Relaxed), "writes to the disk have failed");
        let forgotten_at = self.memory.forgotten.latest();
        Ok(CleanMark { saved_at: database.saved_at()?, forgotten_at }.leave(&self.path)?)
    }

    fn write_batch(&self) -> bool {
        let _batch = self.batch.lock();
        let mut saved = self.write_durable();
        for addresses in self.memory.changes.take(false).chunks(ROWS_PER_TRANSACTION) {
            saved &= self.write(&mut self.database.lock(), addresses);
        }
        saved
    }

    fn write_durable(&self) -> bool {
        // Locked first: if another thread has taken our change, it has also finished saving it.
        let mut database = self.database.lock();
        self.write(&mut database, &self.memory.changes.take(true))
    }

    fn write(&self, database: &mut Option<Database>, addresses: &[Address]) -> bool {
        let Some(database) = database.as_mut().filter(|_| !addresses.is_empty()) else {
            return true;
        };
        let changes = addresses.iter().filter_map(|address| self.change_at(address));
        let written = self.report(database.write(changes, || self.memory.clock.now()));
        if !written {
            for address in addresses {
                self.stale.fetch_or(!self.memory.requeue(address), Relaxed);
            }
        }
        written
    }

    fn change_at<'a>(&'a self, address: &'a Address) -> Option<Change<'a>> {
        let (table, id) = self.memory.name(address);
        match self.memory.check_out(address) {
            Ok(row) => Some(row.map_or(Change::Deleted { table, id }, Change::Saved)),
            Err(error) => {
                tracing::error!(%error, "left a record out of the journal");
                self.stale.store(true, Relaxed);
                None
            }
        }
    }

    /// Logs only the start and the end of a spell of failures.
    fn report(&self, result: Result<(), FileError>) -> bool {
        let path = self.path.display();
        match (&result, self.failing.swap(result.is_err(), Relaxed)) {
            (Err(error), false) => {
                tracing::error!(%error, %path, "cannot save state: going on from memory");
            }
            (Ok(()), true) => tracing::info!(%path, "saving state again"),
            _ => {}
        }
        result.is_ok()
    }
}

async fn write_batches(journal: Weak<Journal>) {
    loop {
        tokio::time::sleep(BATCH_EVERY).await;
        let Some(journal) = journal.upgrade() else { return };
        if spawn_blocking(move || journal.write_batch()).await.is_err() {
            return;
        }
    }
}
