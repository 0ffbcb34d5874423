//! Knows what each suppressed write would have done. It uses nothing of noopgate.

use std::ops::AddAssign;
use std::time::Duration;

use tokio::time::Instant;

use crate::cloud::{Author, Pool, Values};

/// The defaults of `fresh_read` and `linger`, which the stated limits are in terms of.
const FRESH_READ: Duration = Duration::from_secs(60);
const LINGER: Duration = Duration::from_secs(60);

/// The client's latest read, if it showed the pool and came after the client's last such write.
pub struct Seen {
    pub began: Instant,
    pub values: Values,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub writes: u64,
    /// Writes that would have changed nothing, and how many of those were suppressed.
    pub repeats: u64,
    pub spared: u64,
    /// Suppressed within a stated limit: a change from outside, or a rival slower than `linger`,
    /// that the client's own read did not show.
    pub unseen_drift: u64,
    pub slow_rival: u64,
    pub wrong: u64,
}

impl Tally {
    /// `pool` is what the pool would have come to without the write, which was sent at `sent`.
    pub fn judge(&mut self, write: Write<'_>, pool: &Pool, suppressed: bool) {
        let Write { effect, seen, sent } = write;
        let changes = effect.iter().filter(|(field, value)| pool[field].0 != **value);
        let authors: Vec<Author> = changes.map(|(field, _)| pool[field].1).collect();
        self.writes += 1;
        if authors.is_empty() {
            self.repeats += 1;
            self.spared += u64::from(suppressed);
            return;
        }
        if !suppressed {
            return;
        }
        let vouching = seen.filter(|seen| {
            sent - seen.began <= FRESH_READ
                && effect.iter().all(|(field, value)| seen.values[field] == *value)
        });
        let Some(seen) = vouching else { return self.wrong += 1 };
        let recent = |author: &Author| matches!(author, Author::Proxied(ended) if seen.began < *ended + LINGER);
        if authors.iter().any(recent) {
            self.wrong += 1;
        } else if authors.iter().all(|author| *author == Author::Outside) {
            self.unseen_drift += 1;
        } else {
            self.slow_rival += 1;
        }
    }

    pub fn share_spared(&self) -> f64 {
        self.spared as f64 / self.repeats.max(1) as f64
    }
}

pub struct Write<'a> {
    pub effect: &'a Values,
    pub seen: Option<&'a Seen>,
    pub sent: Instant,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.writes += more.writes;
        self.repeats += more.repeats;
        self.spared += more.spared;
        self.unseen_drift += more.unseen_drift;
        self.slow_rival += more.slow_rival;
        self.wrong += more.wrong;
    }
}
