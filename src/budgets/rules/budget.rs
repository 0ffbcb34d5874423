//! One key's budget: its bucket, the calls that wait for it, and what the cloud says of it.

use std::time::Duration;

use super::brake::{Brake, CloudThrottle, HEADROOM};
use super::bucket::{Bucket, TokenRate};
use super::meter::{Meter, Usage};
use super::queue::{FairQueue, Ticket};
use crate::model::{QuotaHint, Time};
use crate::policy::EnforceQuotas;

/// With no quota to go by, braking starts no lower than this, in calls per second.
const GENTLEST_START: f64 = 10.0;
const NEARLY_SPENT: f64 = 0.9;
const PLENTY_LEFT: f64 = 0.5;
const IDLE: Duration = Duration::from_mins(1);

/// What the policy says of a budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Terms {
    /// A user's limit.
    Fixed(TokenRate),
    /// A cloud's quota, which may not be published.
    Quota(Option<TokenRate>, EnforceQuotas),
    /// One operation on one resource, which the cloud has throttled.
    Subject,
}

impl Terms {
    /// The rate and burst that the policy or the cloud's documents give.
    pub fn nominal(self) -> Option<TokenRate> {
        match self {
            Terms::Fixed(allowance) => Some(allowance),
            Terms::Quota(allowance, _) => allowance,
            Terms::Subject => None,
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
    pub terms: Terms,
    /// This replica's part.
    pub share: f64,
    bucket: Bucket,
    meter: Meter,
    brake: Option<Box<Brake>>,
    queue: Option<Box<FairQueue<W>>>,
    /// A poll has had a token on credit since a call last had its turn.
    lent: bool,
}

impl<W> Budget<W> {
    pub fn new(terms: Terms, replicas: usize) -> Self {
        // With no figure to split, each replica learns its own rate.
        let share = if terms.nominal().is_some() { 1.0 / replicas as f64 } else { 1.0 };
        let (bucket, meter) = Default::default();
        Self { terms, share, bucket, meter, brake: None, queue: None, lent: false }
    }

    /// What all replicas together may send now. `None` is no limit.
    fn allowance(&self, now: Time) -> Option<TokenRate> {
        let braked = self.brake(now).map(|brake| brake.per_second(now));
        let at = |quota: TokenRate, per_second: f64| TokenRate {
            per_second,
            burst: quota.burst * (per_second / quota.per_second).min(1.0),
        };
        match self.terms {
            Terms::Fixed(allowance) => Some(allowance),
            Terms::Quota(_, EnforceQuotas::Never) => None,
            Terms::Quota(Some(quota), EnforceQuotas::Always) => {
                Some(at(quota, braked.unwrap_or(f64::MAX).min(quota.per_second * HEADROOM)))
            }
            Terms::Quota(Some(quota), EnforceQuotas::WhenThrottled) => Some(at(quota, braked?)),
            Terms::Quota(None, _) | Terms::Subject => braked.map(TokenRate::of),
        }
    }

    fn own_allowance(&self, now: Time) -> Option<TokenRate> {
        Some(self.allowance(now)?.times(self.share))
    }

    /// The brake, while it has a say.
    fn brake(&self, now: Time) -> Option<&Brake> {
        let brake = self.brake.as_deref().filter(|brake| !brake.is_off(now))?;
        let is_guess = matches!(self.terms, Terms::Quota(None, _)) && brake.was_throttled();
        (!is_guess || brake.is_widespread()).then_some(brake)
    }

    pub fn is_slowed(&self, now: Time) -> bool {
        self.brake(now).is_some() && self.allowance(now).is_some()
    }

    pub fn waiting(&self) -> usize {
        self.queue.as_ref().map_or(0, |queue| queue.len())
    }

    /// Lets a call pass, or says when there is next a token. Calls that wait come first.
    pub fn admit(&mut self, now: Time) -> Result<(), Time> {
        let refusal = match self.bucket_after_take(now) {
            Ok(bucket) if self.waiting() == 0 => {
                self.bucket = bucket;
                self.sent(now);
                return Ok(());
            }
            Ok(_) => now,
            Err(next) => next,
        };
        self.meter.turned_away = true;
        Err(refusal)
    }

    /// Counts a call that passes in any case. Such calls get at most every second token from those
    /// that wait.
    pub fn charge(&mut self, now: Time) {
        if self.admit(now).is_err() {
            if let Some(allowance) = self.own_allowance(now).filter(|_| !self.lent) {
                self.bucket.borrow(allowance, now);
                self.lent = true;
            }
            self.sent(now);
        }
    }

    /// Counts a call that is only observed. False if it would not have had a token in time.
    pub fn rehearse(&mut self, max_wait: Duration, now: Time) -> bool {
        let Err(next) = self.admit(now) else { return true };
        let in_time = next <= now + max_wait;
        if let Some(allowance) = self.own_allowance(now).filter(|_| in_time) {
            self.bucket.borrow(allowance, now);
        }
        self.sent(now);
        in_time
    }

    fn sent(&mut self, now: Time) {
        self.meter.sent(now);
        if let Some(brake) = &mut self.brake {
            brake.sent(1.0 / self.share);
        }
    }

    fn bucket_after_take(&mut self, now: Time) -> Result<Bucket, Time> {
        let Some(allowance) = self.own_allowance(now) else { return Ok(self.bucket) };
        match self.brake(now).map(Brake::paused_until) {
            Some(until) if until > now => Err(until),
            _ => self.bucket.less_one(allowance, now),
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

    /// An empty queue is kept while a token is due within `patience`, so that it remembers whose
    /// turn it is.
    pub fn next_turn(&mut self, now: Time, patience: Duration) -> Turn<W> {
        let bucket = match self.bucket_after_take(now) {
            Err(next) if self.waiting() > 0 || next <= now + patience => {
                return Turn::NotBefore(next);
            }
            taken => taken.unwrap_or(self.bucket),
        };
        // Trying a higher rate ends in a throttle, which must not hit a quiet client.
        if let Some(gap) = self.brake(now).and_then(|brake| brake.safe_gap(now))
            && self.queue.as_mut().and_then(|queue| queue.next_is_quiet()) == Some(true)
            && now < self.meter.last_sent + gap
        {
            return Turn::NotBefore(self.meter.last_sent + gap);
        }
        let Some(waiter) = self.queue.as_mut().and_then(|queue| queue.pop()) else {
            self.queue = None;
            return Turn::Closed;
        };
        (self.bucket, self.lent) = (bucket, false);
        self.sent(now);
        Turn::Go(waiter)
    }

    /// Calls per second just now, on this replica.
    pub fn latest_rate(&self) -> f64 {
        self.meter.latest_rate()
    }

    /// The cloud throttled a call while `latest_rate` calls a second were being sent.
    pub fn throttled(&mut self, refusal: CloudThrottle, latest_rate: f64, now: Time) {
        let (calls, alone) = (1.0 / self.share, self.terms == Terms::Subject);
        self.engage(latest_rate, now).throttled(refusal, calls, alone, now);
        self.drain_to(0.0, now);
    }

    /// The cloud said how much of the quota is left.
    pub fn reported(&mut self, hint: QuotaHint, now: Time) {
        let size = hint.limit.map(|limit| limit as f64).or(self.terms.nominal().map(|it| it.burst));
        let (Some(left), Some(size @ 1.0..)) = (hint.remaining, size) else { return };
        let spent = (1.0 - left as f64 / size).max(0.0);
        self.meter.usage.reported = spent as f32;
        if spent >= NEARLY_SPENT {
            self.engage(self.latest_rate() / 2.0, now).warned(now);
            self.drain_to(left as f64 / 2.0 * self.share, now);
        } else if spent <= PLENTY_LEFT {
            self.brake.take_if(|brake| !brake.was_throttled());
        }
    }

    fn engage(&mut self, latest_rate: f64, now: Time) -> &mut Brake {
        let safe = match self.terms.nominal() {
            Some(quota) => quota.per_second * HEADROOM,
            None => latest_rate.max(GENTLEST_START),
        };
        self.brake.take_if(|brake| brake.is_off(now));
        self.brake.get_or_insert_with(|| Box::new(Brake::new(safe, now)))
    }

    fn drain_to(&mut self, tokens: f64, now: Time) {
        if let Some(allowance) = self.own_allowance(now) {
            self.bucket.drain_to(tokens, allowance, now);
        }
    }

    /// `None` once the budget holds nothing that a new one would not.
    pub fn sweep(&mut self, elapsed: Duration, now: Time) -> Option<Usage> {
        self.brake.take_if(|brake| brake.is_off(now));
        self.meter.turned_away |= self.waiting() > 0;
        let is_idle = self.queue.is_none()
            && self.brake.is_none()
            && self.bucket.is_full(now)
            && now.since(self.meter.last_sent) >= IDLE;
        (!is_idle).then(|| self.meter.sweep(elapsed))
    }
}
