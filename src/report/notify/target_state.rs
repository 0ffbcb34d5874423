//! When one notification target is next tried.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::store::{Record, Store};

const LONGEST_WAIT: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct TargetState {
    /// Incidents that resolved before the target was first configured are no news to it.
    pub known_since: Time,
    pub failures: u32,
    pub next_try: Time,
    pub next_renewal: Time,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct KnownSince(Option<Time>);

impl Record for KnownSince {
    const TABLE: &'static str = "notify_targets";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        size_of::<Self>()
    }

    fn expires_at(&self) -> Option<Time> {
        None
    }
}

impl TargetState {
    pub async fn open(name: &str, store: &Store, now: Time) -> Self {
        let known = store.update(name, |known: &mut KnownSince| *known.0.get_or_insert(now)).await;
        Self { known_since: known.unwrap_or(now), ..Self::default() }
    }

    pub fn back_off(&mut self, retry_after: Duration, now: Time) {
        let doubled = Duration::from_secs(2u64.saturating_pow(self.failures));
        self.next_try = now + doubled.min(LONGEST_WAIT).max(retry_after);
        self.failures += 1;
    }
}
