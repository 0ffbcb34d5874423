//! One key's budget: its bucket, the calls that wait for it, and what the cloud says of it.

use std::time::Duration;

use super::adaptive_rate::{AdaptiveRate, CloudThrottle, HEADROOM};
use super::bucket::{Bucket, TokenRate};
use super::meter::{Meter, Usage};
use super::queue::{FairQueue, Ticket};
use crate::model::{QuotaHint, Time};
use crate::policy::EnforceQuotas;

/// With no quota to go by, the adaptive rate starts no lower than this, in calls per second.
const LOWEST_START: f64 = 10.0;
const NEARLY_SPENT: f64 = 0.9;
const PLENTY_LEFT: f64 = 0.5;
const IDLE: Duration = Duration::from_mins(1);

/// What the policy says of a budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BudgetKind {
    /// A user's limit.
    Fixed(TokenRate),
    /// A cloud's quota, which may not be published.
    Quota(Option<TokenRate>, EnforceQuotas),
    /// One operation on one resource, which the cloud has throttled.
    Subject,
}

impl BudgetKind {
    /// The rate and burst that the policy or the cloud's documents give.
    pub fn nominal(self) -> Option<TokenRate> {
        match self {
            BudgetKind::Fixed(token_rate) => Some(token_rate),
            BudgetKind::Quota(token_rate, _) => token_rate,
            BudgetKind::Subject => None,
        }
    }
}

/// What the queue does next.
pub enum Turn<W> {
    Go(W),
    NotBefore(Time),
    /// The queue is gone, and the next call to wait starts a new one.
    Closed,
}

/// `W` is whatever wakes a waiting call.
pub struct Budget<W> {
    pub kind: BudgetKind,
    /// This replica's part.
    pub share: f64,
    bucket: Bucket,
    meter: Meter,
    adaptive: Option<Box<AdaptiveRate>>,
    queue: Option<Box<FairQueue<W>>>,
    /// A poll has borrowed a token since a call last had its turn.
    borrowed: bool,
}

impl<W> Budget<W> {
    pub fn new(kind: BudgetKind, replicas: usize) -> Self {
        // With no figure to split, each replica learns its own rate.
        let share = if kind.nominal().is_some() { 1.0 / replicas as f64 } else { 1.0 };
        let (bucket, meter) = Default::default();
        Self { kind, share, bucket, meter, adaptive: None, queue: None, borrowed: false }
    }

    /// What all replicas together may send now. `None` is no limit.
    fn token_rate(&self, now: Time) -> Option<TokenRate> {
        let learned = self.adaptive(now).map(|adaptive| adaptive.per_second(now));
        let at = |quota: TokenRate, per_second: f64| TokenRate {
            per_second,
            burst: quota.burst * (per_second / quota.per_second).min(1.0),
        };
        match self.kind {
            BudgetKind::Fixed(token_rate) => Some(token_rate),
            BudgetKind::Quota(_, EnforceQuotas::Never) => None,
            BudgetKind::Quota(Some(quota), EnforceQuotas::Always) => {
                Some(at(quota, learned.unwrap_or(f64::MAX).min(quota.per_second * HEADROOM)))
            }
            BudgetKind::Quota(Some(quota), EnforceQuotas::WhenThrottled) => {
                Some(at(quota, learned?))
            }
            BudgetKind::Quota(None, _) | BudgetKind::Subject => learned.map(TokenRate::of),
        }
    }

    fn own_token_rate(&self, now: Time) -> Option<TokenRate> {
        Some(self.token_rate(now)?.times(self.share))
    }

    /// The adaptive rate, while it applies. A throttle on one resource may be about that resource
    /// alone, so a whole quota is slowed only on further evidence.
    fn adaptive(&self, now: Time) -> Option<&AdaptiveRate> {
        let adaptive = self.adaptive.as_deref().filter(|adaptive| !adaptive.is_off(now))?;
        (self.kind == BudgetKind::Subject || adaptive.is_quota_spent || adaptive.is_widespread())
            .then_some(adaptive)
    }

    pub fn is_slowed(&self, now: Time) -> bool {
        self.adaptive(now).is_some() && self.token_rate(now).is_some()
    }

    pub fn waiting(&self) -> usize {
        self.queue.as_ref().map_or(0, |queue| queue.len())
    }

    /// Lets a call pass, or says when there is next a token. Calls that wait come first.
    pub fn admit(&mut self, now: Time) -> Result<(), Time> {
        let next_token = match self.bucket_after_take(now) {
            Ok(bucket) if self.waiting() == 0 => {
                self.bucket = bucket;
                self.sent(now);
                return Ok(());
            }
            Ok(_) => now,
            Err(next) => next,
        };
        self.meter.had_waiters = true;
        Err(next_token)
    }

    /// Counts a call that passes in any case. Such calls get at most every second token from those
    /// that wait.
    pub fn charge(&mut self, now: Time) {
        if self.admit(now).is_err() {
            if let Some(token_rate) = self.own_token_rate(now).filter(|_| !self.borrowed) {
                self.bucket.borrow(token_rate, now);
                self.borrowed = true;
            }
            self.sent(now);
        }
    }

    /// Counts a call that is only observed. False if it would not have had a token in time.
    pub fn simulate(&mut self, max_wait: Duration, now: Time) -> bool {
        let Err(next) = self.admit(now) else { return true };
        let in_time = next <= now + max_wait;
        if let Some(token_rate) = self.own_token_rate(now).filter(|_| in_time) {
            self.bucket.borrow(token_rate, now);
        }
        self.sent(now);
        in_time
    }

    fn sent(&mut self, now: Time) {
        self.meter.sent(now);
        if let Some(adaptive) = &mut self.adaptive {
            adaptive.sent(1.0 / self.share);
        }
    }

    fn bucket_after_take(&mut self, now: Time) -> Result<Bucket, Time> {
        let Some(token_rate) = self.own_token_rate(now) else { return Ok(self.bucket) };
        match self.adaptive(now).map(AdaptiveRate::paused_until) {
            Some(until) if until > now => Err(until),
            _ => self.bucket.less_one(token_rate, now),
        }
    }

    /// True if this starts a queue, which the caller must then serve with [`Self::next_turn`].
    pub fn enqueue(&mut self, ticket: Ticket, waiter: W) -> bool {
        let starts = self.queue.is_none();
        self.queue.get_or_insert_with(|| Box::new(FairQueue::new())).push(ticket, waiter);
        starts
    }

    pub fn withdraw(&mut self, ticket: Ticket) {
        if let Some(queue) = &mut self.queue {
            queue.remove(ticket);
        }
    }

    /// An empty queue is kept while a token is due within `max_wait`, so that it remembers whose
    /// turn it is.
    pub fn next_turn(&mut self, now: Time, max_wait: Duration) -> Turn<W> {
        let bucket = match self.bucket_after_take(now) {
            Err(next) if self.waiting() > 0 || next <= now + max_wait => {
                return Turn::NotBefore(next);
            }
            taken => taken.unwrap_or(self.bucket),
        };
        // Trying a higher rate ends in a throttle, which must not hit a quiet client.
        if let Some(gap) = self.adaptive(now).and_then(|adaptive| adaptive.safe_gap(now))
            && self.queue.as_mut().and_then(|queue| queue.next_is_quiet()) == Some(true)
            && now < self.meter.last_sent + gap
        {
            return Turn::NotBefore(self.meter.last_sent + gap);
        }
        let Some(waiter) = self.queue.as_mut().and_then(|queue| queue.pop()) else {
            self.queue = None;
            return Turn::Closed;
        };
        (self.bucket, self.borrowed) = (bucket, false);
        self.sent(now);
        Turn::Go(waiter)
    }

    /// Calls per second just now, on this replica.
    pub fn latest_rate(&self) -> f64 {
        self.meter.latest_rate()
    }

    /// The cloud throttled a call while `latest_rate` calls a second were being sent.
    pub fn throttled(&mut self, throttle: CloudThrottle, latest_rate: f64, now: Time) {
        let (calls, alone) = (1.0 / self.share, self.kind == BudgetKind::Subject);
        let is_over_rate = (self.kind.nominal())
            .is_some_and(|quota| latest_rate > (quota.per_second * self.share).max(1.0));
        let adaptive = self.start_adapting(latest_rate, now);
        adaptive.is_quota_spent |= is_over_rate;
        adaptive.throttled(throttle, calls, alone, now);
        if self.adaptive(now).is_some() {
            self.drain_to(0.0, now);
        }
    }

    /// The part of the quota that the cloud says is spent.
    fn spent(&self, hint: QuotaHint) -> Option<f64> {
        let size = hint.limit.map(|limit| limit as f64).or(self.kind.nominal().map(|it| it.burst));
        Some((1.0 - hint.remaining? as f64 / size.filter(|size| *size >= 1.0)?).max(0.0))
    }

    /// Whether the cloud says that this quota cannot be the reason for a throttle.
    pub fn has_calls_left(&self, hint: QuotaHint) -> bool {
        self.spent(hint).is_some_and(|spent| spent < NEARLY_SPENT)
    }

    /// The cloud said how much of the quota is left.
    pub fn reported(&mut self, hint: QuotaHint, now: Time) {
        let (Some(left), Some(spent)) = (hint.remaining, self.spent(hint)) else { return };
        self.meter.usage.reported = spent as f32;
        if spent >= NEARLY_SPENT {
            self.start_adapting(self.latest_rate() / 2.0, now).warned(now);
            self.drain_to(left as f64 / 2.0 * self.share, now);
        } else if spent <= PLENTY_LEFT {
            self.adaptive.take_if(|adaptive| !adaptive.was_throttled());
        }
    }

    fn start_adapting(&mut self, latest_rate: f64, now: Time) -> &mut AdaptiveRate {
        let safe = match self.kind.nominal() {
            Some(quota) => quota.per_second * HEADROOM,
            None => latest_rate.max(LOWEST_START),
        };
        self.adaptive.take_if(|adaptive| adaptive.is_off(now));
        self.adaptive.get_or_insert_with(|| Box::new(AdaptiveRate::new(safe, now)))
    }

    fn drain_to(&mut self, tokens: f64, now: Time) {
        if let Some(token_rate) = self.own_token_rate(now) {
            self.bucket.drain_to(tokens, token_rate, now);
        }
    }

    /// `None` once the budget holds nothing that a new one would not.
    pub fn sweep(&mut self, elapsed: Duration, now: Time) -> Option<Usage> {
        self.adaptive.take_if(|adaptive| adaptive.is_off(now));
        self.meter.had_waiters |= self.waiting() > 0;
        let is_idle = self.queue.is_none()
            && self.adaptive.is_none()
            && self.bucket.is_full(now)
            && now.since(self.meter.last_sent) >= IDLE;
        (!is_idle).then(|| self.meter.sweep(elapsed))
    }
}
