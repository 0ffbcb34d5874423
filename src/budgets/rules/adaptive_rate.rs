//! Finds the rate that a cloud accepts, from its throttles, and lifts the limit when they stop.
//!
//! After a throttle the rate is held, then raised until the cloud throttles again or the limit
//! ends. A cloud's bucket is empty at each throttle, so what it accepted between two of them is what
//! it refilled.

use std::time::Duration;

use crate::model::Time;

/// The part of a quota that is used, which leaves room for jitter on the way to the cloud.
pub(super) const HEADROOM: f64 = 0.98;
/// How far a cut goes below what the cloud accepted.
const CUT: f64 = 0.96;
const WORTH_ANOTHER_TRIAL: f64 = 1.1;
/// Calls per second. A lower rate would refuse a lone caller, and hide the cloud's recovery.
const FLOOR: f64 = 1.0;

/// Throttles this close together are one event: their calls were all in flight already.
const EVENT: Duration = Duration::from_secs(1);
const FIRST_HOLD: Duration = Duration::from_secs(30);
const SHORTEST_HOLD: Duration = Duration::from_secs(5);
const LONGEST_HOLD: Duration = Duration::from_mins(8);
const DOUBLING: Duration = Duration::from_secs(3);
/// How long the rate rises before the limit ends.
const RISE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

/// Throttles on this many subjects are about the whole quota, even if one client met them all.
const MANY_SUBJECTS: usize = 4;

/// One throttle answer from the cloud.
#[derive(Clone, Copy, Debug)]
pub struct CloudThrottle {
    pub client: u64,
    /// The call's operation and resource.
    pub subject: u64,
    pub retry_after: Option<Duration>,
}

#[derive(Debug)]
pub(super) struct AdaptiveRate {
    /// Calls per second that the cloud is thought to accept.
    safe: f64,
    /// The rate to climb back from, after a time in which the cloud accepted nothing.
    recovering_from: f64,
    hold: Duration,
    /// The latest throttle or warning.
    throttled_at: Time,
    paused_until: Time,
    period: Period,
    trial: Option<Trial>,
    /// The first few that differ.
    throttles: Vec<CloudThrottle>,
    /// The cloud has warned of it, or has throttled while calls came faster than its rate.
    pub is_quota_spent: bool,
}

/// The calls since `safe` was last set, counted for all replicas.
#[derive(Debug)]
struct Period {
    began: Time,
    sent: f64,
    throttled: f64,
}

/// The latest period that ended in a rise, with the values that it started from.
#[derive(Debug)]
struct Trial {
    began: Time,
    accepted: f64,
    safe: f64,
    hold: Duration,
}

impl AdaptiveRate {
    pub fn new(safe: f64, now: Time) -> Self {
        Self {
            safe,
            recovering_from: safe,
            hold: FIRST_HOLD,
            throttled_at: now,
            paused_until: Time::default(),
            period: Period { began: now, sent: 0.0, throttled: 0.0 },
            trial: None,
            throttles: Vec::new(),
            is_quota_spent: false,
        }
    }

    pub fn is_off(&self, now: Time) -> bool {
        now >= self.throttled_at + self.hold + RISE
    }

    pub fn per_second(&self, now: Time) -> f64 {
        let growth = |since: Time| now.since(since).div_duration_f64(DOUBLING).exp2();
        (self.recovering_from * growth(self.throttled_at)).min(self.safe)
            * growth(self.throttled_at + self.hold)
    }

    /// While the rate is being tried above the safe one: a gap after which the cloud is sure to
    /// have a token.
    pub fn safe_gap(&self, now: Time) -> Option<Duration> {
        self.is_rising(now).then(|| Duration::from_secs_f64(1.0 / self.safe))
    }

    fn is_rising(&self, now: Time) -> bool {
        now > self.throttled_at + self.hold
    }

    pub fn paused_until(&self) -> Time {
        self.paused_until
    }

    /// Whether the throttles are about more than a resource or two, which may have limits of their
    /// own.
    pub fn is_widespread(&self) -> bool {
        self.throttles.len() >= MANY_SUBJECTS
            || self.throttles.windows(2).any(|pair| pair[0].client != pair[1].client)
    }

    pub fn was_throttled(&self) -> bool {
        !self.throttles.is_empty()
    }

    pub fn sent(&mut self, calls: f64) {
        self.period.sent += calls;
    }

    /// The cloud says that little of the quota is left.
    pub fn warned(&mut self, now: Time) {
        self.is_quota_spent = true;
        (self.recovering_from, self.throttled_at) = (self.per_second(now).min(self.safe), now);
    }

    /// `alone` says that this rate covers one subject, so that every throttle is about all of it.
    pub fn throttled(&mut self, throttle: CloudThrottle, calls: f64, alone: bool, now: Time) {
        // An SDK obeys the first `Retry-After` by itself. A second shows that this one does not.
        if let Some(pause) = throttle.retry_after.filter(|_| alone && self.was_throttled()) {
            self.paused_until = now + pause.min(LONGEST_PAUSE);
        }
        let is_known = |known: &CloudThrottle| known.subject == throttle.subject;
        if self.throttles.len() < MANY_SUBJECTS && !self.throttles.iter().any(is_known) {
            self.throttles.push(throttle);
        }
        self.period.throttled += calls;
        if now.since(self.period.began) >= EVENT {
            self.learn(alone || self.is_widespread(), now);
        }
        self.throttled_at = now;
    }

    fn learn(&mut self, may_cut: bool, now: Time) {
        let next = Period { began: now, sent: 0.0, throttled: 0.0 };
        let Period { began, sent, throttled } = std::mem::replace(&mut self.period, next);
        let accepted = sent - throttled;
        let floor = FLOOR.min(self.safe);
        if self.is_rising(now) {
            self.trial = Some(Trial { began, accepted, safe: self.safe, hold: self.hold });
            self.judge_trial(now);
            self.recovering_from = self.safe;
        } else if may_cut && accepted < 1.0 {
            // A cloud that counts by the minute accepts nothing until the minute is over, so what
            // it accepted in the trial has to last for this time too.
            self.judge_trial(now);
            self.recovering_from = (self.recovering_from / 4.0).max(floor);
        } else if may_cut {
            self.trial = None;
            self.safe = (self.safe * accepted / sent * CUT).max(floor);
            self.recovering_from = self.safe;
        }
    }

    fn judge_trial(&mut self, now: Time) {
        let Some(trial) = &self.trial else { return };
        let refill = trial.accepted / now.since(trial.began).as_secs_f64() * HEADROOM;
        self.safe = trial.safe.max(refill);
        self.hold = match refill > trial.safe * WORTH_ANOTHER_TRIAL {
            true => SHORTEST_HOLD,
            false => LONGEST_HOLD.min(trial.hold.max(FIRST_HOLD) * 4),
        };
    }
}
