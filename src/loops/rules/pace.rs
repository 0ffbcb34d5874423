//! Slows a loop by holding its answers back.
//!
//! A pass runs from one request of a client to its next identical one. Once a loop has run for
//! `backoff.after`, each answer waits until `pace.min_period` has gone by since the last.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Attempt;
use crate::model::{Kind, Time};

/// Quicker work than this is not worth imitating.
const SHORTEST_WORK: Duration = Duration::from_secs(1);
/// How much the latest pass counts in the loop's usual figures.
const WEIGHT_OF_LATEST: f32 = 0.25;

/// One client's unbroken run of one request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Pace {
    pub client: SmolStr,
    pub slowing: Slowing,
    since: Time,
    pub arrived_at: Time,
    /// When the latest answer was due to leave.
    released_at: Time,
    was_made_up: bool,
    /// The seconds and the cloud calls of a pass that noopgate leaves alone.
    usual_seconds: f32,
    usual_calls: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Slowing {
    /// The write's answer always leaves at once.
    #[default]
    Never,
    /// The loop is too young or too slow to be held back.
    NotYet,
    Active,
}

/// What is known of a pass when its write arrives.
pub(super) struct Pass {
    pub may_slow: bool,
    pub is_made_up: bool,
    /// The reads, polls and writes of the resource that it took.
    pub calls: u32,
    /// How long the cloud worked on the last real write.
    pub work: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Pacing {
    pub delay: Duration,
    pub slowing: Slowing,
    /// An estimate of the calls that the previous delay spared the cloud.
    pub spared: f32,
    /// The part of the loop's passes that delays spare, from 0 to 1.
    pub spared_share: f32,
    pub calls_per_pass: f32,
}

impl Pace {
    pub fn starting(client: &SmolStr, at: Time) -> Self {
        Self {
            client: client.clone(),
            since: at,
            arrived_at: at,
            released_at: at,
            ..Self::default()
        }
    }

    /// Takes note of the request, and says how long its answer should wait.
    pub fn arrive(&mut self, attempt: &Attempt<'_>, pass: Pass) -> Pacing {
        let Attempt { call, policy, now, enforcing, .. } = *attempt;
        let (min_period, max_delay) = (policy.pace.min_period, policy.pace.max_delay);
        let rested = now.since(self.released_at) > min_period.saturating_mul(2);
        // A loop waits for its answer. Creates that overlap are making several resources.
        if rested || (call.kind == Kind::Create && now < self.released_at) {
            *self = Self::starting(&call.client.name, now);
        }
        let is_slowed = pass.may_slow && now.since(self.since) >= policy.backoff.after;
        let spared = self.measure(pass.calls, min_period, is_slowed && enforcing, now);

        let period = match is_slowed {
            true => min_period,
            // Until then, an instant answer must not make the loop faster than the cloud let it be.
            false if pass.is_made_up && pass.work >= SHORTEST_WORK => pass.work.min(min_period),
            false => Duration::ZERO,
        };
        let is_first = self.since == now;
        let wait = (self.released_at + period).since(now).min(period).min(max_delay);
        let delay = if is_first { Duration::ZERO } else { wait };
        self.slowing = match self.slowing {
            _ if !pass.may_slow => Slowing::Never,
            Slowing::Active => Slowing::Active,
            _ if is_slowed && !delay.is_zero() => Slowing::Active,
            _ => Slowing::NotYet,
        };
        self.arrived_at = now;
        self.released_at = if enforcing { now + delay } else { now };
        self.was_made_up = enforcing && pass.is_made_up;

        let slowed_seconds = period.as_secs_f32().min(self.usual_seconds + max_delay.as_secs_f32());
        let kept = self.usual_seconds / slowed_seconds;
        let spared_share = if is_slowed && kept > 0.0 && kept < 1.0 { 1.0 - kept } else { 0.0 };
        Pacing {
            delay,
            slowing: self.slowing,
            spared,
            spared_share,
            calls_per_pass: self.usual_calls,
        }
    }

    /// Learns the loop's own speed from the pass that has just ended or, if that was held back,
    /// gives the calls of the passes that there was no time for.
    fn measure(&mut self, calls: u32, min_period: Duration, is_slowed: bool, now: Time) -> f32 {
        let seconds = now.since(self.arrived_at).as_secs_f32();
        if self.released_at > self.arrived_at {
            let passes = seconds.min(min_period.as_secs_f32()) / self.usual_seconds;
            return if passes.is_finite() {
                (passes - 1.0).max(0.0) * self.usual_calls
            } else {
                0.0
            };
        }
        if self.usual_seconds == 0.0 {
            (self.usual_seconds, self.usual_calls) = (seconds, calls as f32);
        // The delay of another write in the same pass would make this one look slow.
        } else if !self.was_made_up && (!is_slowed || seconds < self.usual_seconds) {
            self.usual_seconds += WEIGHT_OF_LATEST * (seconds - self.usual_seconds);
            self.usual_calls += WEIGHT_OF_LATEST * (calls as f32 - self.usual_calls);
        }
        0.0
    }
}
