//! A token bucket whose rate and burst may change between calls. governor does the arithmetic.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::time::Duration;

use governor::middleware::NoOpMiddleware;
use governor::nanos::Nanos;
use governor::state::{NotKeyed, StateStore};
use governor::{Quota, RateLimiter};

use crate::model::Time;
use crate::policy::Limit;

/// governor counts a bucket's depth in nanoseconds, which this keeps from overflowing.
const LONGEST_REFILL: Duration = Duration::from_hours(10 * 366 * 24);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TokenRate {
    pub per_second: f64,
    pub burst: f64,
}

impl TokenRate {
    /// With a second's worth of burst.
    pub fn of(per_second: f64) -> Self {
        Self { per_second, burst: per_second }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { per_second: self.per_second * factor, burst: self.burst * factor }
    }

    fn quota(self) -> Quota {
        let interval = Duration::try_from_secs_f64(1.0 / self.per_second).unwrap_or(LONGEST_REFILL);
        let burst = self.burst.min(LONGEST_REFILL.as_secs_f64() * self.per_second).round();
        Quota::with_period(interval.min(LONGEST_REFILL))
            .unwrap_or(Quota::per_second(NonZeroU32::MAX))
            .allow_burst(NonZeroU32::new(burst as u32).unwrap_or(NonZeroU32::MIN))
    }
}

impl From<&Limit> for TokenRate {
    fn from(limit: &Limit) -> Self {
        let per_second = limit.rate.per_second();
        Self { per_second, burst: limit.burst.map_or(per_second, |burst| burst.get().into()) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bucket {
    full_at: Time,
    /// The quota that `full_at` is counted in.
    quota: Option<Quota>,
}

impl Bucket {
    /// The bucket as taking a token would leave it, or when there will be one.
    pub fn less_one(&mut self, token_rate: TokenRate, now: Time) -> Result<Self, Time> {
        let quota = self.adopt(token_rate, now);
        let deficit = Cell::new(self.full_at.since(now).into());
        let limiter =
            RateLimiter::<_, _, _, NoOpMiddleware<Nanos>>::new(quota, Deficit(&deficit), Now);
        limiter.check().map_err(|denied| now + denied.wait_time_from(Nanos::new(0)))?;
        Ok(Self { full_at: now + deficit.get().into(), ..*self })
    }

    /// Takes a token whether or not there is one.
    pub fn borrow(&mut self, token_rate: TokenRate, now: Time) {
        let interval = self.adopt(token_rate, now).replenish_interval();
        self.full_at = self.full_at.max(now) + interval;
    }

    /// Leaves at most this many tokens.
    pub fn drain_to(&mut self, tokens: f64, token_rate: TokenRate, now: Time) {
        let quota = self.adopt(token_rate, now);
        self.full_at = self.full_at.max(now + time_to_fill(quota, tokens));
    }

    pub fn is_full(&self, now: Time) -> bool {
        self.full_at <= now
    }

    /// Changes to a new rate, keeping the tokens that are left.
    fn adopt(&mut self, token_rate: TokenRate, now: Time) -> Quota {
        let new = token_rate.quota();
        if let Some(old) = self.quota.replace(new).filter(|old| *old != new && !self.is_full(now)) {
            let missing = self.full_at.since(now).div_duration_f64(old.replenish_interval());
            self.full_at = now + time_to_fill(new, f64::from(old.burst_size().get()) - missing);
        }
        new
    }
}

fn time_to_fill(quota: Quota, tokens: f64) -> Duration {
    quota.replenish_interval().mul_f64((f64::from(quota.burst_size().get()) - tokens).max(0.0))
}

/// A clock on which the present is zero, so that governor's state is the time until the bucket is
/// full, and the caller supplies the real time.
struct Now;

impl governor::clock::Clock for Now {
    type Instant = Nanos;

    fn now(&self) -> Nanos {
        Nanos::new(0)
    }
}

struct Deficit<'a>(&'a Cell<Nanos>);

impl StateStore for Deficit<'_> {
    type Key = NotKeyed;

    fn measure_and_replace<T, F, E>(&self, _: &NotKeyed, decide: F) -> Result<T, E>
    where
        F: Fn(Option<Nanos>) -> Result<(T, Nanos), E>,
    {
        let (outcome, deficit) = decide(Some(self.0.get()))?;
        self.0.set(deficit);
        Ok(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Time = Time(1 << 60);

    fn takes(bucket: &mut Bucket, token_rate: TokenRate, now: Time) -> usize {
        std::iter::from_fn(|| bucket.less_one(token_rate, now).map(|after| *bucket = after).ok())
            .count()
    }

    #[test]
    fn a_burst_passes_and_then_the_rate() {
        let (mut bucket, token_rate) =
            (Bucket::default(), TokenRate { per_second: 2.0, burst: 5.0 });
        assert_eq!(takes(&mut bucket, token_rate, START), 5);
        assert_eq!(
            bucket.less_one(token_rate, START).err(),
            Some(START + Duration::from_millis(500))
        );
        assert_eq!(takes(&mut bucket, token_rate, START + Duration::from_secs(1)), 2);
        assert_eq!(takes(&mut bucket, token_rate, START + Duration::from_hours(1)), 5);
    }

    #[test]
    fn a_new_rate_neither_refills_a_bucket_nor_puts_it_in_debt() {
        let mut bucket = Bucket::default();
        takes(&mut bucket, TokenRate::of(100.0), START);
        assert_eq!(takes(&mut bucket, TokenRate::of(1000.0), START), 0);
        assert_eq!(
            bucket.less_one(TokenRate::of(1.0), START).err(),
            Some(START + Duration::from_secs(1))
        );
    }

    #[test]
    fn the_slowest_rate_with_the_largest_burst_does_not_overflow() {
        let token_rate = TokenRate { per_second: 1.0 / 86_400.0, burst: u32::MAX.into() };
        assert!(Bucket::default().less_one(token_rate, START).is_ok());
    }
}
