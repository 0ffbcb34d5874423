//! How replicas split a budget.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

const MOST_KEYS: usize = 1000;
/// A replica gets this much more than it lately used, so that it can grow.
const GROWTH: f64 = 1.5;
/// The part that an idle replica keeps for its next call.
const RESERVE: f64 = 0.02;

/// The part of each budget that one replica could use.
#[derive(Default, Serialize, Deserialize)]
pub struct Demands {
    busiest: HashMap<u64, f32>,
    /// No key that is left out has more.
    rest: f32,
}

impl Demands {
    pub fn new(mut demands: Vec<(u64, f32)>) -> Self {
        let mut rest = 0.0;
        if demands.len() > MOST_KEYS {
            rest = demands.select_nth_unstable_by(MOST_KEYS, |a, b| b.1.total_cmp(&a.1)).1.1;
            demands.truncate(MOST_KEYS);
        }
        Self { busiest: demands.into_iter().collect(), rest }
    }

    pub fn of(&self, key: u64) -> f32 {
        self.busiest.get(&key).copied().unwrap_or(self.rest)
    }
}

/// One replica's part. Modest demands are met in full and the others get equal parts, so a storm
/// on one replica does not starve a quiet client on another.
pub fn share(mine: f32, peers: impl Iterator<Item = f32>) -> f64 {
    let want = |demand: f32| f64::from(demand) * GROWTH + RESERVE;
    let mut wants: Vec<_> = peers.chain([mine]).map(want).collect();
    wants.sort_by(f64::total_cmp);
    let mut left = 1.0;
    for (met, wanted) in wants.iter().enumerate() {
        let equal_part = left / (wants.len() - met) as f64;
        if *wanted >= equal_part {
            return want(mine).min(equal_part);
        }
        left -= wanted;
    }
    want(mine) + left / wants.len() as f64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_parts_make_one_budget_and_meet_modest_demands(
            demands in prop::collection::vec(prop_oneof![Just(0.0), 0f32..0.2, 0f32..=1.0], 1..8)
        ) {
            let part = |replica: usize| {
                let mut peers = demands.clone();
                share(peers.remove(replica), peers.into_iter())
            };
            let parts: Vec<_> = (0..demands.len()).map(part).collect();
            prop_assert!((parts.iter().sum::<f64>() - 1.0).abs() < 1e-9);
            for (part, demand) in parts.iter().zip(&demands) {
                prop_assert!(part + 1e-9 >= f64::from(*demand).min(1.0 / parts.len() as f64));
            }
        }
    }
}
