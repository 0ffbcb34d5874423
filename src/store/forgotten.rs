//! When something about an id may last have been lost.

use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::model::Time;

const CELL_BITS: usize = 19;
const CELLS_PER_ID: usize = 3;

/// Never too early, and rarely too late.
///
/// An eviction stamps a few cells picked by the id, and the oldest of them answers for it. So an
/// id is taken for another only once evictions have hit all of its cells.
#[derive(Default)]
pub(super) struct Forgotten {
    everything: AtomicU64,
    latest_eviction: AtomicU64,
    cells: OnceLock<Box<[AtomicU64]>>,
}

impl Forgotten {
    pub fn mark_everything(&self, at: Time) {
        self.everything.fetch_max(at.0, Ordering::AcqRel);
    }

    pub fn mark(&self, id: &str, at: Time) {
        let cells =
            self.cells.get_or_init(|| (0..1 << CELL_BITS).map(|_| AtomicU64::new(0)).collect());
        for cell in cells_of(id) {
            cells[cell].fetch_max(at.0, Ordering::AcqRel);
        }
        self.latest_eviction.fetch_max(at.0, Ordering::AcqRel);
    }

    pub fn at(&self, id: &str) -> Time {
        let evicted = self
            .cells
            .get()
            .and_then(|cells| cells_of(id).map(|cell| cells[cell].load(Ordering::Acquire)).min());
        Time(self.everything.load(Ordering::Acquire).max(evicted.unwrap_or(0)))
    }

    /// The latest mark of any id.
    pub fn latest(&self) -> Time {
        let evicted = self.latest_eviction.load(Ordering::Acquire);
        Time(self.everything.load(Ordering::Acquire).max(evicted))
    }
}

fn cells_of(id: &str) -> impl Iterator<Item = usize> {
    let hash = foldhash::quality::FixedState::default().hash_one(id);
    (0..CELLS_PER_ID).map(move |nth| (hash >> (nth * CELL_BITS)) as usize % (1 << CELL_BITS))
}
