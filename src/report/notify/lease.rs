//! Picks the one replica that notifies.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::report::upkeep::log_failure;
use crate::store::{Record, Store};

const RECORD_ID: &str = "lease";
const TERM: Duration = Duration::from_secs(30);
/// Time for a new holder to learn what the last one sent.
const HANDOVER: Duration = Duration::from_secs(3);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Term {
    holder: u64,
    from: Time,
    until: Time,
}

impl Record for Term {
    const TABLE: &'static str = "notifier";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        size_of::<Self>()
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.until)
    }
}

pub struct Lease {
    us: u64,
    is_held: bool,
}

impl Lease {
    pub fn new() -> Self {
        Self { us: fastrand::u64(1..), is_held: false }
    }

    /// Takes or renews the lease. While the store is lost its holder carries on, since a repeated
    /// notification does less harm than a missing one.
    pub async fn is_ours(&mut self, store: &Store, now: Time) -> bool {
        if !store.is_shared() {
            return true;
        }
        let us = self.us;
        let claim = |term: &mut Term| {
            if term.until <= now {
                (term.holder, term.from) = (us, now + HANDOVER);
            }
            if term.holder == us {
                term.until = now + TERM;
            }
            term.holder == us && term.from <= now
        };
        self.is_held = store.update(RECORD_ID, claim).await.unwrap_or(self.is_held);
        self.is_held
    }

    pub async fn release(self, store: &Store) {
        let give_up = |term: &mut Term| {
            if term.holder == self.us {
                *term = Term::default();
            }
        };
        if store.is_shared() {
            log_failure(store.update(RECORD_ID, give_up).await);
        }
    }
}
