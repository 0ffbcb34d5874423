//! Records by id.

mod forgotten;
mod memory;
mod record;

use std::sync::Arc;

use memory::Memory;
pub use record::Record;

use crate::model::{Clock, Time};

const DEFAULT_CAP: usize = 128 << 20;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("a record of `{table}` is unusable: {cause}")]
    Record { table: &'static str, cause: String },
    #[error("the store has too many tables")]
    TooManyTables,
}

/// A cheap clone. The closures that it takes run under a lock: they must be short, and may call
/// nothing on the store but [`Store::forgotten_at`].
#[derive(Clone)]
pub struct Store {
    memory: Arc<Memory>,
}

impl Store {
    pub fn in_memory(clock: Clock) -> Self {
        Self { memory: Arc::new(Memory::new(clock, DEFAULT_CAP)) }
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
        self.memory.update(id, step)
    }

    pub async fn remove<R: Record>(&self, id: &str) -> Result<(), StoreError> {
        self.memory.remove::<R>(id)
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

    /// Saves everything. A store that is dropped without this has crashed.
    pub async fn close(&self) {}
}
