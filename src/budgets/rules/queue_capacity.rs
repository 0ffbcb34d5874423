//! The bound on waiting calls, over all budgets.

use foldhash::HashMap;

use super::Flow;

/// A flow may hold this many places for each that is free, so a storm never takes the last ones.
const HELD_PER_FREE: usize = 8;

#[derive(Default)]
pub struct QueueCapacity {
    by_flow: HashMap<Flow, usize>,
    taken: usize,
    entered: u64,
}

impl QueueCapacity {
    /// Takes a place, and gives it the next number.
    pub fn enter(&mut self, flow: Flow, places: usize) -> Option<u64> {
        let held = self.by_flow.get(&flow).copied().unwrap_or_default();
        if held / HELD_PER_FREE >= places.saturating_sub(self.taken) {
            return None;
        }
        self.by_flow.insert(flow, held + 1);
        self.taken += 1;
        self.entered += 1;
        Some(self.entered)
    }

    pub fn leave(&mut self, flow: Flow) {
        self.taken -= 1;
        if let Some(held @ 2..) = self.by_flow.remove(&flow) {
            self.by_flow.insert(flow, held - 1);
        }
    }
}
