//! Records by id, with an atomic update.
//!
//! They live in memory. One process journals them to SQLite; replicas share them through Valkey.

mod files;
mod forgotten;
mod journal;
mod memory;
mod merge;
mod record;
mod settings;
mod shared;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use journal::Journal;
use memory::{Changes, Memory};
pub use merge::{Merge, Merger};
pub use record::Record;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use settings::Settings;
use shared::Shared;

use crate::model::{Clock, Key, Time};

/// The journal's name in the state directory.
pub const FILE_NAME: &str = "state.db";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("a record of `{0}` cannot be encoded")]
    Unencodable(&'static str),
    #[error("a packed record cannot be restored")]
    Unpackable,
    #[error("the store cannot tell its tables apart, or has too many")]
    Tables,
    #[error("the shared store is out of reach")]
    Unreachable,
    #[error("the shared store is full")]
    Full,
}

#[derive(Clone, Debug)]
pub struct Health {
    /// False while the journal cannot be written, or the shared store is full or out of reach.
    pub available: bool,
    /// Some replica may be forwarding calls without recording them, so nothing is suppressed.
    pub in_doubt: bool,
    pub records: usize,
    /// What counts towards the memory cap.
    pub bytes: usize,
    pub evictions: u64,
    /// Where a damaged file was moved at start-up.
    pub set_aside: Option<PathBuf>,
}

/// Its clones share the records. The closures that it takes run under a lock: they must be short, and may call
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
    Shared(Arc<Shared>),
}

impl Store {
    pub fn in_memory(clock: Clock) -> Self {
        let memory = Memory::new(clock, Settings::default().cap(), Changes::Ignored);
        Self { memory: Arc::new(memory), backend: Backend::None }
    }

    /// Opens or creates the journal at `path`, which one process can use at a time.
    pub async fn open(path: &Path, clock: Clock) -> anyhow::Result<Self> {
        Self::journalled(path, clock, Settings::default().cap()).await
    }

    /// Opens the store that the flags ask for.
    pub async fn connect(
        settings: Settings,
        state_dir: &Path,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        let Some(url) = settings.url.as_ref().filter(|url| !url.is_empty()) else {
            return Self::journalled(&state_dir.join(FILE_NAME), clock, settings.cap()).await;
        };
        let shared = Arc::new(Shared::connect(url, &settings, state_dir, clock).await?);
        Ok(Self { memory: shared.replica.memory.clone(), backend: Backend::Shared(shared) })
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

    /// How many records of a type there are, with some that have just expired. It is local too.
    pub fn count<R: Record>(&self) -> usize {
        self.memory.count::<R>()
    }

    /// The ids of a type's records that are `wanted`. It is local, and goes through all of them.
    pub fn ids<R: Record>(&self, wanted: impl Fn(&str) -> bool) -> Vec<Arc<str>> {
        self.memory.ids::<R>(wanted)
    }

    pub async fn get<R: Record, T>(
        &self,
        id: &str,
        look: impl FnOnce(Option<&R>) -> T + Send,
    ) -> Result<T, StoreError> {
        // Without Valkey, the last known copy of a durable record will do.
        if !self.catch_up().await && !R::DURABLE {
            return Err(StoreError::Unreachable);
        }
        self.peek(id, look)
    }

    /// Waits for what other replicas have changed so far. False if they are out of reach.
    pub async fn catch_up(&self) -> bool {
        let Some(shared) = self.shared() else { return true };
        Box::pin(shared.catch_up()).await
    }

    /// The ids of the durable records that other replicas have changed since the last call.
    pub fn changed_elsewhere<R: Record>(&self) -> Vec<Arc<str>> {
        self.memory.take_received::<R>()
    }

    /// As [`Store::get`], but of replicas' records only as recent as the latest `catch_up`.
    pub fn peek<R: Record, T>(
        &self,
        id: &str,
        look: impl FnOnce(Option<&R>) -> T,
    ) -> Result<T, StoreError> {
        self.memory.get(id, look)
    }

    /// Changes a record atomically, from its default if there is none. `step` may run again.
    pub async fn update<R: Record, T>(
        &self,
        id: &str,
        step: impl FnMut(&mut R) -> T + Send,
    ) -> Result<T, StoreError> {
        if let Some(shared) = self.shared() {
            return Box::pin(shared.update(id, step)).await;
        }
        let result = self.memory.update(id, step)?;
        self.save::<R>().await;
        Ok(result)
    }

    /// As [`Store::update`], for what is worth knowing here even if no other replica can be told.
    pub async fn update_here_at_least<R: Record, T>(
        &self,
        id: &str,
        mut step: impl FnMut(&mut R) -> T + Send,
    ) -> Result<T, StoreError> {
        match self.update(id, &mut step).await {
            Err(StoreError::Unreachable | StoreError::Full) => self.memory.update(id, step),
            updated => updated,
        }
    }

    /// Writes to the disk now what the next batch would have written.
    pub async fn flush(&self) {
        if let Backend::Journal(journal) = &self.backend {
            journal.flush().await;
        }
    }

    pub async fn remove<R: Record>(&self, id: &str) -> Result<(), StoreError> {
        if let Some(shared) = self.shared() {
            return Box::pin(shared.remove::<R>(id)).await;
        }
        self.memory.remove::<R>(id)?;
        self.save::<R>().await;
        Ok(())
    }

    /// The records whose id starts with `prefix`, by id. It goes through the whole table.
    pub async fn list<R: Record>(&self, prefix: &str) -> Result<Vec<(String, R)>, StoreError> {
        self.pick(prefix, |record: &R| Some(record.clone())).await
    }

    /// As [`Store::list`], but copies only what `pick` gives.
    pub async fn pick<R: Record, T>(
        &self,
        prefix: &str,
        pick: impl FnMut(&R) -> Option<T> + Send,
    ) -> Result<Vec<(String, T)>, StoreError> {
        self.memory.pick(prefix, pick)
    }

    /// The latest moment at which something about `id` may have been lost, or zero. It is the
    /// present while any replica may be forwarding calls without recording them.
    pub fn forgotten_at(&self, id: &str) -> Time {
        match self.shared() {
            Some(shared) if !shared.is_trusted() => self.memory.clock.now(),
            _ => self.memory.forgotten.at(id),
        }
    }

    /// Notes that writes may have passed unseen until now. Other replicas hear of it too.
    pub fn forget_now(&self) {
        self.memory.forgotten.mark_everything(self.memory.clock.now());
        if let Some(shared) = self.shared() {
            shared.report_loss();
        }
    }

    /// Drops every record that is not durable, as the memory cap could.
    pub fn evict_all(&self) {
        self.memory.evict_all();
    }

    /// Whether other replicas may change the records too.
    pub fn is_shared(&self) -> bool {
        self.shared().is_some()
    }

    /// False for a replica that has not reached the shared store since it started.
    pub fn is_loaded(&self) -> bool {
        self.shared().is_none_or(Shared::is_loaded)
    }

    /// Whether another replica may have changed durable records without this one hearing of it.
    pub fn is_partitioned(&self) -> bool {
        self.shared().is_some_and(Shared::is_partitioned)
    }

    /// Replaces this replica's note on `topic`, for the others to read.
    pub fn publish(&self, topic: &'static str, note: &impl Serialize) {
        if let Some(shared) = self.shared() {
            shared.replica.peers.publish(topic, note);
        }
    }

    /// Replicas with different keys misread each other's digests, so they do not trust each other.
    pub fn announce_key(&self, key: &Key) {
        self.publish(shared::KEY_TOPIC, &key.digest(shared::KEY_TOPIC.as_bytes()).to_string());
    }

    /// The latest note on `topic` of each other replica.
    pub fn peer_notes<T: DeserializeOwned>(&self, topic: &str) -> Vec<T> {
        self.shared().map(|shared| shared.replica.peers.notes(topic)).unwrap_or_default()
    }

    pub fn health(&self) -> Health {
        let health = self.memory.health();
        match &self.backend {
            Backend::None => health,
            Backend::Shared(shared) => Health {
                available: shared.is_available(),
                in_doubt: !shared.is_trusted(),
                ..health
            },
            Backend::Journal(journal) => Health {
                available: !journal.is_failing(),
                set_aside: journal.set_aside.clone(),
                ..health
            },
        }
    }

    /// Saves everything. A store that is dropped without this has crashed.
    pub async fn close(&self) {
        match &self.backend {
            Backend::None => {}
            Backend::Journal(journal) => journal.close().await,
            Backend::Shared(shared) => shared.close().await,
        }
    }

    /// Its futures are boxed, which keeps those of a single replica small.
    fn shared(&self) -> Option<&Shared> {
        match &self.backend {
            Backend::Shared(shared) => Some(shared),
            Backend::None | Backend::Journal(_) => None,
        }
    }

    async fn save<R: Record>(&self) {
        if let (true, Backend::Journal(journal)) = (R::DURABLE, &self.backend) {
            Box::pin(journal.save_durable()).await;
        }
    }
}
