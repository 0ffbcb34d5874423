//! How busy one budget is.

use std::time::Duration;

use crate::model::Time;

const SECOND: Duration = Duration::from_secs(1);

/// Rates are averaged over about this long.
const MEMORY: Duration = Duration::from_secs(20);

/// The weight that an average keeps over this much time.
pub(super) fn fading(elapsed: Duration) -> f64 {
    (-elapsed.div_duration_f64(MEMORY)).exp()
}

/// A budget at a sweep. Rates are calls per second on this replica.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub sent: f32,
    /// What callers asked for; infinite if some had to wait, since those would have asked for more.
    pub demand: f32,
    /// The part of the quota that the cloud lately reported spent.
    pub reported: f32,
}

#[derive(Debug, Default)]
pub(super) struct Meter {
    pub last_sent: Time,
    second_began: Time,
    this_second: u32,
    last_second: u32,
    since_sweep: u32,
    pub had_waiters: bool,
    pub usage: Usage,
}

impl Meter {
    pub fn sent(&mut self, now: Time) {
        if now >= self.second_began + SECOND {
            let follows_on = now < self.second_began + 2 * SECOND;
            self.last_second = if follows_on { self.this_second } else { 0 };
            (self.second_began, self.this_second) = (now, 0);
        }
        self.this_second += 1;
        self.since_sweep = self.since_sweep.saturating_add(1);
        self.last_sent = now;
    }

    /// Calls per second just now.
    pub fn latest_rate(&self) -> f64 {
        self.this_second.max(self.last_second).into()
    }

    pub fn sweep(&mut self, elapsed: Duration) -> Usage {
        let rate = std::mem::take(&mut self.since_sweep) as f32 / elapsed.as_secs_f32();
        let kept = fading(elapsed) as f32;
        let usage = &mut self.usage;
        usage.sent = usage.sent * kept + rate * (1.0 - kept);
        usage.demand = match std::mem::take(&mut self.had_waiters) {
            true => f32::INFINITY,
            false => rate.max(usage.sent),
        };
        let swept = *usage;
        usage.reported *= kept;
        swept
    }
}
