//! Time as a value, so that the rules stay pure.

use std::ops::{Add, Sub};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// Nanoseconds since the Unix epoch.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Time(pub u64);

impl Time {
    /// The time that has passed since `earlier`, or zero if it is later.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    /// Whole seconds, which print as RFC 3339.
    pub fn timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_second((self.0 / 1_000_000_000) as i64).unwrap_or_default()
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Time(0) + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, span: Duration) -> Time {
        Time(self.0.saturating_add(nanos(span)))
    }
}

impl Sub<Duration> for Time {
    type Output = Time;

    fn sub(self, span: Duration) -> Time {
        Time(self.0.saturating_sub(nanos(span)))
    }
}

fn nanos(span: Duration) -> u64 {
    span.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// The wall time at start-up plus tokio's monotonic time since.
///
/// A step of the system clock therefore moves no deadline, and pausing tokio's time fakes it.
#[derive(Clone, Debug)]
pub struct Clock {
    start: Time,
    started: tokio::time::Instant,
    latest: Arc<AtomicU64>,
}

impl Clock {
    pub fn system() -> Self {
        Self::starting_at(SystemTime::now().into())
    }

    pub fn starting_at(start: Time) -> Self {
        Self { start, started: tokio::time::Instant::now(), latest: Arc::default() }
    }

    /// What [`Clock::now`] last gave.
    pub fn latest(&self) -> Time {
        Time(self.latest.load(Ordering::Relaxed)).max(self.start)
    }

    /// Never the same value twice, so times put a process's events in one order.
    pub fn now(&self) -> Time {
        let Time(now) = self.start + self.started.elapsed();
        let next = |latest: u64| now.max(latest + 1);
        Time(next(self.latest.update(Ordering::Relaxed, Ordering::Relaxed, next)))
    }
}
