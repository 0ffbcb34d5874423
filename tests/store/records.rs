//! Records for the tests, and short ways to use them.

use noopgate::model::{Clock, Time};
use noopgate::store::{Record, Store};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub use crate::valkey::flags;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Counter<const DURABLE: bool> {
    pub count: u64,
    pub until: Option<Time>,
    pub padding: String,
}

pub type Proof = Counter<false>;
pub type Hold = Counter<true>;

impl<const DURABLE: bool> Record for Counter<DURABLE> {
    const TABLE: &'static str = if DURABLE { "holds" } else { "proofs" };
    const DURABLE: bool = DURABLE;

    fn weight(&self) -> usize {
        size_of::<Self>() + self.padding.len()
    }

    fn expires_at(&self) -> Option<Time> {
        self.until
    }
}

pub const PROOF: bool = false;
pub const HOLD: bool = true;

pub async fn bump<const DURABLE: bool>(store: &Store, id: &str) -> u64 {
    let step = |record: &mut Counter<DURABLE>| {
        record.count += 1;
        record.count
    };
    store.update(id, step).await.unwrap()
}

pub async fn count<const DURABLE: bool>(store: &Store, id: &str) -> Option<u64> {
    store.get(id, |record: Option<&Counter<DURABLE>>| Some(record?.count)).await.unwrap()
}

/// Adds a record of about a kilobyte, which packing makes no smaller.
pub async fn fill(store: &Store, id: &str) {
    let mut dice = fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(id.as_bytes()));
    let padding: String = (0..1000).map(|_| dice.alphanumeric()).collect();
    store.update(id, |proof: &mut Proof| proof.padding.clone_from(&padding)).await.unwrap();
}

pub const MIB: usize = 1 << 20;

pub async fn small_store(folder: &TempDir) -> Store {
    Store::connect(flags(&["--store-memory", "1"]), folder.path(), clock()).await.unwrap()
}

pub fn clock() -> Clock {
    Clock::system()
}
