//! Notices calls that keep coming faster than a rate. It needs no earlier, calmer time to compare
//! with.

use std::time::Duration;

use crate::model::Time;

/// A burst buys at most this part of the time that a streak must last, so one burst is no storm.
const LONGEST_CREDIT: f64 = 0.25;

#[derive(Clone, Debug, Default)]
pub struct Streak {
    began: Time,
    calls: u64,
    /// The streak ends unless a call comes before this.
    paid_until: Time,
    most_credit: Duration,
    is_surge: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Surge {
    pub since: Time,
    pub per_second: f64,
}

impl Streak {
    /// Counts a call. `Some` while calls have come faster than `per_second` for `after` or longer.
    pub fn count(&mut self, per_second: f64, after: Duration, now: Time) -> Option<Surge> {
        if now >= self.paid_until {
            *self = Streak { began: now, paid_until: now, ..Streak::default() };
        }
        self.calls += 1;
        let latest = now.0.saturating_add((after.as_secs_f64() * LONGEST_CREDIT * 1e9) as u64);
        self.paid_until.0 = self.paid_until.0.saturating_add((1e9 / per_second) as u64).min(latest);
        let (lasted, credit) = (now.since(self.began), self.paid_until.since(now));
        // Calls that have slowed down only use up their credit, and begin no surge.
        self.is_surge |= lasted >= after && credit >= self.most_credit;
        self.most_credit = self.most_credit.max(credit);
        self.is_surge.then(|| Surge {
            since: self.began,
            per_second: self.calls as f64 / lasted.as_secs_f64(),
        })
    }
}
