//! Calls counted by verdict, and the estimates that go with them.

use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::model::{Decision, Verdict};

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
        self.forwarded += more.forwarded;
        self.suppressed += more.suppressed;
        self.throttled += more.throttled;
        self.replayed += more.replayed;
        self.held += more.held;
    }
}

/// An estimated number of calls. It is kept in hundredths, so that sums are the same in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Estimate(u64);

impl Estimate {
    pub fn of(calls: f32) -> Self {
        Self((calls * 100.0).round() as u64)
    }

    pub fn calls(self) -> u64 {
        (self.0 + 50) / 100
    }
}

/// All that is summed over a set of calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Figures {
    pub calls: Counts,
    pub effects: Effects,
}

/// What a verdict does not tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Effects {
    /// Answers that were held back.
    pub delayed: u64,
    pub by_slowing: Estimate,
    pub would_spare: Estimate,
    /// Only an incident keeps this, to work out its loop's own pace.
    #[serde(default)]
    pub writes_by_slowing: Estimate,
}

impl Figures {
    pub fn of_verdict(verdict: Verdict) -> Self {
        let mut figures = Self::default();
        *figures.calls.of_mut(verdict) = 1;
        figures
    }

    pub fn of_call(decision: &Decision) -> Self {
        let effects = Effects {
            delayed: u64::from(!decision.delay.is_zero()),
            by_slowing: Estimate::of(decision.savings.by_slowing),
            writes_by_slowing: Estimate::of(decision.savings.writes_by_slowing),
            would_spare: Estimate::of(decision.savings.would_spare),
        };
        Self { effects, ..Self::of_verdict(decision.action.verdict()) }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The order is part of the stored format.
    pub fn to_array(self) -> [u64; 8] {
        let Counts { forwarded, suppressed, throttled, replayed, held } = self.calls;
        let Effects { delayed, by_slowing, would_spare, .. } = self.effects;
        [forwarded, suppressed, delayed, by_slowing.0, would_spare.0, throttled, replayed, held]
    }

    pub fn from_array(array: [u64; 8]) -> Self {
        let [forwarded, suppressed, delayed, by_slowing, would_spare, throttled, replayed, held] =
            array;
        let (by_slowing, would_spare) = (Estimate(by_slowing), Estimate(would_spare));
        Self {
            calls: Counts { forwarded, suppressed, throttled, replayed, held },
            effects: Effects { delayed, by_slowing, would_spare, ..Effects::default() },
        }
    }

    pub fn without(self, part: Self) -> Self {
        let (whole, part) = (self.to_array(), part.to_array());
        Self::from_array(std::array::from_fn(|nth| whole[nth].saturating_sub(part[nth])))
    }
}

impl AddAssign for Figures {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.effects.delayed += more.effects.delayed;
        self.effects.by_slowing.0 += more.effects.by_slowing.0;
        self.effects.writes_by_slowing.0 += more.effects.writes_by_slowing.0;
        self.effects.would_spare.0 += more.effects.would_spare.0;
    }
}

impl Sum for Figures {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|figures| sum += figures);
        sum
    }
}

/// Figures as the API and the pages give them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub calls: u64,
    /// The calls that noopgate answered itself.
    pub spared: u64,
    /// An estimate of the calls that were never sent, because their loop was slowed.
    pub spared_by_slowing: u64,
    /// An estimate of the calls that `enforce` would have spared, where the mode was `observe`.
    pub would_spare: u64,
    pub delayed: u64,
    #[serde(flatten)]
    pub by_verdict: Counts,
}

impl From<Figures> for Totals {
    fn from(Figures { calls, effects }: Figures) -> Self {
        Self {
            calls: calls.total(),
            spared: calls.spared(),
            spared_by_slowing: effects.by_slowing.calls(),
            would_spare: effects.would_spare.calls(),
            delayed: effects.delayed,
            by_verdict: calls,
        }
    }
}
