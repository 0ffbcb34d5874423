//! Records by id, with an atomic update. They live in memory, and SQLite is their journal.

mod args;
mod forgotten;
mod journal;
mod memory;
mod record;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
pub use args::Args;
use journal::Journal;
use memory::{Changes, Memory};
pub use record::Record;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Clock, Time};

/// The journal's name in the state directory.
pub const FILE_NAME: &str = "state.db";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("a record of `{0}` cannot be encoded")]
    Unencodable(&'static str),
    #[error("the store cannot tell its tables apart, or has too many")]
    Tables,
}

#[derive(Clone, Debug)]
pub struct Health {
    /// False while the journal cannot be written, or the shared store is out of reach.
    pub available: bool,
    pub records: usize,
    /// What counts towards the memory cap.
    pub bytes: usize,
    pub evictions: u64,
    /// Where a damaged file was moved at start-up.
    pub set_aside: Option<PathBuf>,
}

/// A cheap clone. The closures that it takes run under a lock: they must be short, and may call
/// nothing on the store but [`Store::forgotten_at`].
#[derive(Clone)]
pub struct Store {
    memory: Arc<Memory>,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    None,
    Journal(Arc<Journal>),
}

impl Store {
    pub fn in_memory(clock: Clock) -> Self {
        let memory = Memory::new(clock, Args::default().cap(), Changes::Ignored);
        Self { memory: Arc::new(memory), backend: Backend::None }
    }

    /// Opens or creates the journal at `path`, which one process can use at a time.
    pub async fn open(path: &Path, clock: Clock) -> anyhow::Result<Self> {
        Self::journalled(path, clock, Args::default().cap()).await
    }

    /// Opens the store that the flags ask for.
    pub async fn connect(args: Args, state_dir: &Path, clock: Clock) -> anyhow::Result<Self> {
        Self::journalled(&state_dir.join(FILE_NAME), clock, args.cap()).await
    }

    /// A copy in memory of what is saved in `state_dir`, which stays as it is.
    pub fn read_only(state_dir: &Path, clock: Clock) -> anyhow::Result<Self> {
        let memory = Memory::new(clock, usize::MAX, Changes::Ignored);
        let path = state_dir.join(FILE_NAME);
        journal::load_copy(&path, &memory)
            .with_context(|| format!("cannot read the store {}", path.display()))?;
        Ok(Self { memory: Arc::new(memory), backend: Backend::None })
    }

    async fn journalled(path: &Path, clock: Clock, cap: usize) -> anyhow::Result<Self> {
        let journal = Journal::open(path, clock, cap).await?;
        Ok(Self { memory: journal.memory.clone(), backend: Backend::Journal(journal) })
    }

    /// Whether `id` has a record. It never leaves the process.
    pub fn contains<R: Record>(&self, id: &str) -> bool {
        self.memory.contains::<R>(id)
    }

    pub async fn get<R: Record, T>(
        &self,
        id: &str,
        look: impl FnOnce(Option<&R>) -> T + Send,
    ) -> Result<T, StoreError> {
        self.memory.get(id, look)
    }

    /// Changes a record atomically, from its default if there is none. `step` may run again.
    pub async fn update<R: Record, T>(
        &self,
        id: &str,
        step: impl FnMut(&mut R) -> T + Send,
    ) -> Result<T, StoreError> {
        let result = self.memory.update(id, step)?;
        self.save::<R>().await;
        Ok(result)
    }

    pub async fn remove<R: Record>(&self, id: &str) -> Result<(), StoreError> {
        self.memory.remove::<R>(id)?;
        self.save::<R>().await;
        Ok(())
    }

    /// The records whose id starts with `prefix`, by id. It goes through the whole table.
    pub async fn list<R: Record>(&self, prefix: &str) -> Result<Vec<(String, R)>, StoreError> {
        self.memory.list(prefix)
    }

    /// The latest moment at which something about `id` may have been lost, or zero.
    pub fn forgotten_at(&self, id: &str) -> Time {
        self.memory.forgotten.at(id)
    }

    /// Drops every record that is not durable, as the memory cap could.
    pub fn evict_all(&self) {
        self.memory.evict_all();
    }

    /// Whether other replicas may change the records too.
    pub fn is_shared(&self) -> bool {
        false
    }

    /// Replaces this replica's note on `topic`, for the others to read.
    pub fn publish(&self, _topic: &'static str, _note: &impl Serialize) {}

    /// The latest note on `topic` of each other replica.
    pub fn peer_notes<T: DeserializeOwned>(&self, _topic: &str) -> Vec<T> {
        Vec::new()
    }

    pub fn health(&self) -> Health {
        let health = self.memory.health();
        match &self.backend {
            Backend::None => health,
            Backend::Journal(journal) => Health {
                available: !journal.is_failing(),
                set_aside: journal.set_aside.clone(),
                ..health
            },
        }
    }

    /// Saves everything. A store that is dropped without this has crashed.
    pub async fn close(&self) {
        if let Backend::Journal(journal) = &self.backend {
            journal.close().await;
        }
    }

    async fn save<R: Record>(&self) {
        if let (true, Backend::Journal(journal)) = (R::DURABLE, &self.backend) {
            Box::pin(journal.save_durable()).await;
        }
    }
}
