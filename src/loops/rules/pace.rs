//! Keeps a loop from speeding up once its writes are answered without the cloud.
//!
//! A pass runs from one write of a client to its next. The latest pass that began with a forwarded
//! write gives the loop's former rate.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::model::Time;

/// A client that comes back within this time was waiting for nothing but the answer.
const AT_ONCE: Duration = Duration::from_secs(1);
/// One that takes longer than this after a success runs on a timer, or is run by hand.
const LONGEST_HOT_GAP: Duration = Duration::from_secs(10);
/// In between, the delay starts here and grows fourfold with each pass.
const FIRST_DELAY: Duration = Duration::from_millis(250);
/// A loop has to run hot for this long, or this often, before it counts as outrunning its delay.
const PATIENCE: (Duration, u32) = (Duration::from_secs(10), 256);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Pace {
    pub client: SmolStr,
    /// How long the client was seen to wait for a real operation.
    pub polled_for: Duration,
    current: Option<Start>,
    former: Option<Pass>,
    /// A pass at the longest delay that still beat the former rate.
    outran: Option<Pass>,
    /// The client came back at once after its latest made-up success.
    hasty: bool,
    hot_passes: u32,
    hot_for: Duration,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Start {
    at: Time,
    calls: u32,
    /// `None` if the write was forwarded.
    delay: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Pass {
    took: Duration,
    /// Those that reached the cloud.
    calls: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pacing {
    Delay(Duration),
    /// A made-up operation that runs for this long.
    Operation(Duration),
    /// No delay that the policy allows keeps the loop to its former rate.
    Outrun,
}

impl Pacing {
    pub const NONE: Pacing = Pacing::Delay(Duration::ZERO);

    pub fn duration(self) -> Duration {
        match self {
            Self::Delay(duration) | Self::Operation(duration) => duration,
            Self::Outrun => Duration::ZERO,
        }
    }
}

impl Pass {
    fn is_faster_than(self, other: Pass) -> bool {
        other.took.saturating_mul(self.calls) > self.took.saturating_mul(other.calls)
    }
}

impl Pace {
    pub fn new(client: &SmolStr) -> Self {
        Self { client: client.clone(), ..Self::default() }
    }

    pub fn used_at(&self) -> Option<Time> {
        self.current.map(|start| start.at)
    }

    pub fn forwarded(&mut self, now: Time, calls: u32) {
        self.close_forwarded_pass(now, calls);
        self.current = Some(Start { at: now, calls, delay: None });
    }

    pub fn answered(&mut self, pacing: Pacing, now: Time, calls: u32) {
        self.current.get_or_insert(Start { at: now, calls, delay: Some(pacing.duration()) });
    }

    /// Ends the pass under way, and says how to answer the write that begins the next.
    pub fn plan(&mut self, success: bool, max_delay: Duration, now: Time, calls: u32) -> Pacing {
        self.close_forwarded_pass(now, calls);
        let Some(former) = self.former else {
            self.current = None;
            return Pacing::NONE;
        };
        self.outran.take_if(|pass| !pass.is_faster_than(former));
        if self.outran.is_some() {
            return Pacing::Outrun;
        }
        let longest = if success { max_delay.max(self.polled_for) } else { max_delay };
        let hold = |wait| match wait {
            delay if delay <= max_delay => Pacing::Delay(delay),
            duration => Pacing::Operation(duration),
        };
        if self.current.is_none() && self.hasty {
            return hold(former.took.min(longest));
        }
        // A retry with no read in between costs the cloud nothing, and is part of the same pass.
        let Some(start) = self.current.take_if(|start| start.calls != calls) else {
            return Pacing::NONE;
        };
        let (pass, delayed) = (start.until(now, calls), start.delay.unwrap_or_default());
        let gap = pass.took.saturating_sub(delayed);
        // After a failure, any early return is the client's retry.
        let prompt = !success || gap < max_delay.max(former.took / 10).min(LONGEST_HOT_GAP);
        let hot = prompt && gap < former.took.mul_f32(0.9);
        self.hasty = hot && success && gap < AT_ONCE;
        if !hot {
            (self.hot_passes, self.hot_for) = (0, Duration::ZERO);
            return Pacing::NONE;
        }
        self.hot_passes = self.hot_passes.saturating_add(1);
        self.hot_for += pass.took;

        let lasting = self.hot_for >= PATIENCE.0 || self.hot_passes >= PATIENCE.1;
        if lasting && delayed >= longest && pass.is_faster_than(former) {
            self.outran = Some(pass);
            return Pacing::Outrun;
        }
        let grown = FIRST_DELAY.saturating_mul(4u32.saturating_pow(self.hot_passes - 1));
        let allowed = if success && gap >= AT_ONCE { longest.min(grown) } else { longest };
        hold((former.took - gap).min(allowed))
    }

    fn close_forwarded_pass(&mut self, now: Time, calls: u32) {
        if let Some(start) = self.current.take_if(|start| start.delay.is_none()) {
            self.former = Some(start.until(now, calls));
            (self.hot_passes, self.hot_for) = (0, Duration::ZERO);
        }
    }
}

impl Start {
    fn until(self, now: Time, calls: u32) -> Pass {
        Pass { took: now.since(self.at), calls: calls.wrapping_sub(self.calls) }
    }
}
