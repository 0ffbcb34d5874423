//! The connections that have not yet sent a request. Nobody knows whose they are, so they count
//! against no client's share. Instead the oldest is closed whenever a new connection needs room.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

#[derive(Clone, Default)]
pub struct SilentConnections(Arc<Mutex<BTreeMap<u64, CancellationToken>>>);

/// Keeps a connection among the silent ones until it is dropped.
pub struct Silent {
    all: SilentConnections,
    number: u64,
    pub evicted: CancellationToken,
}

impl SilentConnections {
    /// Numbers must rise from one connection to the next.
    pub fn add(&self, number: u64) -> Silent {
        let evicted = CancellationToken::new();
        self.0.lock().insert(number, evicted.clone());
        Silent { all: self.clone(), number, evicted }
    }

    /// Returns false if there is none.
    pub fn close_oldest(&self) -> bool {
        self.0.lock().pop_first().inspect(|(_, evicted)| evicted.cancel()).is_some()
    }
}

impl Silent {
    pub fn end(&self) {
        self.all.0.lock().remove(&self.number);
    }
}

impl Drop for Silent {
    fn drop(&mut self) {
        self.end();
    }
}
