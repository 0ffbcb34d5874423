//! A cache that is bounded by what its entries say that they weigh.

use std::hash::Hash;

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

/// The rest is for entries that have been used only once. With little room for those, a full cache
/// would lose a new state before the read or the write that follows it.
const PART_FOR_REUSED: f64 = 0.7;

pub struct BoundedCache<K, V>(Cache<K, (V, usize), Declared>);

#[derive(Clone)]
struct Declared;

impl<K, V> Weighter<K, (V, usize)> for Declared {
    fn weight(&self, _: &K, (_, bytes): &(V, usize)) -> u64 {
        // The cache's own tables take about twice as much as an entry's fixed part.
        (3 * size_of::<(K, V)>() + bytes) as u64
    }
}

impl<K: Eq + Hash, V: Clone> BoundedCache<K, V> {
    pub fn new(bytes: u64) -> Self {
        // An entry has to fit its shard, and by default there are more of those on a larger machine.
        let options = OptionsBuilder::new()
            .shards(1)
            .weight_capacity(bytes)
            .estimated_items_capacity((bytes / 4096) as usize)
            .hot_allocation(PART_FOR_REUSED)
            .build()
            .expect("the capacity is given");
        let (hasher, lifecycle) = (DefaultHashBuilder::default(), DefaultLifecycle::default());
        Self(Cache::with_options(options, Declared, hasher, lifecycle))
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.0.get(key).map(|(value, _)| value)
    }

    pub fn remove(&self, key: &K) -> Option<V> {
        self.0.remove(key).map(|(_, (value, _))| value)
    }

    /// An entry that is too large is not kept, and neither is the one that it would replace.
    pub fn insert(&self, key: K, value: V, bytes: usize) {
        self.0.insert(key, (value, bytes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_cache_keeps_a_new_entry_while_others_arrive() {
        const ENTRY: usize = 10 << 10;
        let cache = BoundedCache::new(4 << 20);
        for key in 0..5000_u32 {
            cache.insert(key, (), ENTRY);
            assert!(cache.get(&key.saturating_sub(64)).is_some(), "{key}");
        }
    }
}
