//! The scales at which calls are kept: the older they are, the longer the step that holds them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Window {
    #[serde(rename = "5m")]
    Minutes,
    #[serde(rename = "1h")]
    Hour,
    #[serde(rename = "24h")]
    Day,
    #[serde(rename = "7d")]
    Week,
}

impl Window {
    pub const ALL: [Window; 4] = [Self::Minutes, Self::Hour, Self::Day, Self::Week];

    /// The shortest window that reaches this far back.
    pub fn covering(length: Duration) -> Option<Self> {
        Self::ALL.into_iter().find(|window| window.length() >= length)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Minutes => "5m",
            Self::Hour => "1h",
            Self::Day => "24h",
            Self::Week => "7d",
        }
    }

    pub fn length(self) -> Duration {
        match self {
            Self::Minutes => Duration::from_mins(5),
            Self::Hour => Duration::from_hours(1),
            Self::Day => Duration::from_hours(24),
            Self::Week => Duration::from_hours(7 * 24),
        }
    }

    /// Each step is a whole number of the shorter ones.
    pub fn step(self) -> Duration {
        match self {
            Self::Minutes => Duration::from_secs(5),
            Self::Hour => Duration::from_mins(1),
            Self::Day => Duration::from_mins(20),
            Self::Week => Duration::from_hours(2),
        }
    }

    /// The start of the step that `at` is in.
    pub(super) fn step_of(self, at: Time) -> Time {
        Time(at.0 - at.0 % self.step().as_nanos() as u64)
    }

    /// The start of the first step that holds no call older than `length`.
    pub(super) fn first_step(self, length: Duration, now: Time) -> Time {
        (self.step_of(now - length) + self.step()).min(self.step_of(now))
    }
}
