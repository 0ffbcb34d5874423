//! Spares a hot loop the guards' work, by remembering which calls just brought nothing new.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use quick_cache::sync::Cache;
use smol_str::SmolStr;

use crate::model::{BoundedCache, Digest, IncidentId, Observation, State, Time};

/// What another replica or an eviction does to the records goes unnoticed for this long.
const TRUSTED_FOR: Duration = Duration::from_secs(1);
/// The same rollout, sent again within this long, is not a new one.
const REPEATS_WITHIN: Duration = Duration::from_secs(60);
const MOST_WRITES: usize = 1024;
const PINNED_BYTES: u64 = 1 << 20;

/// Keep the addresses in a read's key from being used again.
type Pins = Arc<[Weak<State>]>;

pub(super) struct Recent {
    /// Counts this process's changes to the guards' records.
    changes: AtomicU64,
    reads: BoundedCache<u64, (Stamp, Pins)>,
    writes: Cache<Digest, KnownWrite>,
}

/// A moment in the history of the records.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    changes: u64,
    at: Time,
}

#[derive(Clone)]
pub(super) enum KnownWrite {
    /// It proposed nothing.
    Harmless(Stamp),
    /// An update that the cloud accepted, and that is recorded.
    Repeat { cluster: SmolStr, flagged: Option<IncidentId>, at: Time },
}

impl Stamp {
    fn holds_at(self, now: Stamp) -> bool {
        self.changes == now.changes && now.at.since(self.at) < TRUSTED_FOR
    }
}

impl Recent {
    pub fn new() -> Self {
        let (reads, writes) = (BoundedCache::new(PINNED_BYTES), Cache::new(MOST_WRITES));
        Self { changes: AtomicU64::new(0), reads, writes }
    }

    pub fn note_change(&self) {
        self.changes.fetch_add(1, Ordering::Release);
    }

    pub fn stamp(&self, at: Time) -> Stamp {
        Stamp { changes: self.changes.load(Ordering::Acquire), at }
    }

    pub fn knows_read(&self, observation: &Observation, now: Stamp) -> bool {
        let known = read_key(observation).and_then(|key| self.reads.get(&key));
        known.is_some_and(|(stamp, _)| stamp.holds_at(now))
    }

    /// `before` is from before it was taken in, so a read that changed something is not trusted.
    pub fn keep_read(&self, observation: &Observation, before: Stamp) {
        if let Some(key) = read_key(observation) {
            let states = observation.shown.iter().map(|observed| Arc::downgrade(&observed.state));
            let bytes = states.len() * size_of::<State>();
            self.reads.insert(key, (before, states.collect()), bytes);
        }
    }

    pub fn write(&self, fingerprint: Digest, now: Stamp) -> Option<KnownWrite> {
        self.writes.get(&fingerprint).filter(|known| match known {
            KnownWrite::Harmless(stamp) => stamp.holds_at(now),
            KnownWrite::Repeat { at, .. } => now.at.since(*at) < REPEATS_WITHIN,
        })
    }

    pub fn keep_write(&self, fingerprint: Digest, known: KnownWrite) {
        self.writes.insert(fingerprint, known);
    }
}

/// The same bytes about the same resource give the very same [`State`], so its address will do.
fn read_key(observation: &Observation) -> Option<u64> {
    if observation.shown.is_empty() || !observation.missed.is_empty() {
        return None;
    }
    let mut hasher = std::hash::BuildHasher::build_hasher(&foldhash::fast::FixedState::default());
    for observed in &observation.shown {
        Arc::as_ptr(&observed.state).hash(&mut hasher);
    }
    for listing in &observation.listings {
        (listing.finished, listing.continued, listing.filtered).hash(&mut hasher);
    }
    Some(hasher.finish())
}
