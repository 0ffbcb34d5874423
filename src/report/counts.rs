//! Calls, counted by verdict.

use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::model::Verdict;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub forwarded: u64,
    pub suppressed: u64,
    pub throttled: u64,
    pub replayed: u64,
    pub held: u64,
}

impl Counts {
    pub fn of(mut self, verdict: Verdict) -> u64 {
        *self.of_mut(verdict)
    }

    pub(super) fn of_mut(&mut self, verdict: Verdict) -> &mut u64 {
        match verdict {
            Verdict::Forwarded => &mut self.forwarded,
            Verdict::Suppressed => &mut self.suppressed,
            Verdict::Throttled => &mut self.throttled,
            Verdict::Replayed => &mut self.replayed,
            Verdict::Held => &mut self.held,
        }
    }

    /// The calls that never reached the cloud.
    pub fn spared(self) -> u64 {
        self.suppressed + self.throttled + self.replayed + self.held
    }

    pub fn total(self) -> u64 {
        self.forwarded + self.spared()
    }
}

pub const VERDICTS: [Verdict; 5] =
    [Verdict::Forwarded, Verdict::Suppressed, Verdict::Throttled, Verdict::Replayed, Verdict::Held];

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        for verdict in VERDICTS {
            *self.of_mut(verdict) += more.of(verdict);
        }
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|counts| sum += counts);
        sum
    }
}
