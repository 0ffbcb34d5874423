//! The bound on waiting calls, over all budgets.

use foldhash::HashMap;

use super::Lane;

/// A lane may hold this many places for each that is free, so a storm never takes the last ones.
const HELD_PER_FREE: usize = 8;

#[derive(Default)]
pub struct Room {
    by_lane: HashMap<Lane, usize>,
    taken: usize,
    entered: u64,
}

impl Room {
    /// Takes a place, and gives it the next number.
    pub fn enter(&mut self, lane: Lane, places: usize) -> Option<u64> {
        let held = self.by_lane.get(&lane).copied().unwrap_or_default();
        if held / HELD_PER_FREE >= places.saturating_sub(self.taken) {
            return None;
        }
        self.by_lane.insert(lane, held + 1);
        self.taken += 1;
        self.entered += 1;
        Some(self.entered)
    }

    pub fn leave(&mut self, lane: Lane) {
        self.taken -= 1;
        if let Some(held @ 2..) = self.by_lane.remove(&lane) {
            self.by_lane.insert(lane, held - 1);
        }
    }
}
