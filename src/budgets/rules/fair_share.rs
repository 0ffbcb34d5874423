//! A fixed number of places, of which no one holder can take all.

use std::hash::Hash;

use foldhash::HashMap;

/// A holder may have `PER_FREE` places for each one that is free, so the last go to others.
pub struct FairShare<K, const PER_FREE: usize> {
    held: HashMap<K, usize>,
    taken: usize,
}

impl<K, const PER_FREE: usize> Default for FairShare<K, PER_FREE> {
    fn default() -> Self {
        Self { held: HashMap::default(), taken: 0 }
    }
}

impl<K: Hash + Eq, const PER_FREE: usize> FairShare<K, PER_FREE> {
    pub fn has_room(&self, holder: &K, capacity: usize) -> bool {
        let held = self.held.get(holder).copied().unwrap_or_default();
        held / PER_FREE < capacity.saturating_sub(self.taken)
    }

    pub fn take(&mut self, holder: K, places: usize) {
        *self.held.entry(holder).or_default() += places;
        self.taken += places;
    }

    pub fn release(&mut self, holder: &K, places: usize) {
        self.taken -= places;
        match self.held.get_mut(holder) {
            Some(held) if *held > places => *held -= places,
            _ => _ = self.held.remove(holder),
        }
    }
}
