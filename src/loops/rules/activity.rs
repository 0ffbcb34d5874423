//! Until when forwarded writes may have been at work.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Outcome, Reach, Time};

/// No call's deadline is longer. A write still in flight by then was sent by a dead process.
pub const LONGEST_CALL: Duration = Duration::from_secs(20 * 60);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Activity {
    #[serde(rename = "flying")]
    in_flight: u32,
    lost_at: Time,
    ended: Time,
    /// The latest end of one that the cloud did not reject.
    landed: Time,
}

impl Activity {
    pub fn begin(&mut self, now: Time) {
        self.end_lost_calls(now);
        self.in_flight += 1;
        self.lost_at = now + LONGEST_CALL;
    }

    /// Ends the calls that a dead process left in flight, before a new call would renew them.
    pub fn end_lost_calls(&mut self, now: Time) {
        if now > self.lost_at {
            *self = Self { ended: self.until(), landed: self.landed(), ..Self::default() };
        }
    }

    pub fn end(&mut self, outcome: &Outcome, now: Time) {
        self.in_flight = self.in_flight.saturating_sub(1);
        match outcome {
            Outcome::NotSent => {}
            Outcome::Rejected(_) => self.ended = self.ended.max(now),
            Outcome::Accepted(_) | Outcome::Unknown => self.extend(now),
        }
    }

    pub fn extend(&mut self, now: Time) {
        self.ended = self.ended.max(now);
        self.landed = self.landed.max(now);
    }

    pub fn absorb(&mut self, other: Activity) {
        if other.is_in_flight() {
            self.in_flight += other.in_flight;
            self.lost_at = self.lost_at.max(other.lost_at);
        }
        self.ended = self.ended.max(other.ended);
        self.landed = self.landed.max(other.landed);
    }

    pub fn is_in_flight(&self) -> bool {
        self.in_flight > 0
    }

    /// The time lies in the future while a call is in flight.
    pub fn until(&self) -> Time {
        self.or_in_flight(self.ended)
    }

    pub fn landed(&self) -> Time {
        self.or_in_flight(self.landed)
    }

    fn or_in_flight(&self, time: Time) -> Time {
        if self.is_in_flight() { time.max(self.lost_at) } else { time }
    }
}

/// How a write to another target bears on a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Influence {
    /// It is aimed at a descendant.
    Below(Reach),
    /// It may change any field of the resource and of its descendants.
    Linked,
}

/// The writes that may change a resource without being aimed at it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct IndirectWrites {
    narrow: RecentWrites,
    wide: RecentWrites,
    linked: RecentWrites,
    removed_at: Time,
}

/// The latest fingerprint is kept apart, so that a write is not its own rival.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct RecentWrites {
    fingerprint: Digest,
    latest: Activity,
    earlier: Activity,
}

impl RecentWrites {
    fn without(&self, own: Digest) -> Activity {
        let mut others = self.earlier;
        if self.fingerprint != own {
            others.absorb(self.latest);
        }
        others
    }
}

impl IndirectWrites {
    pub fn begin(&mut self, influence: Influence, fingerprint: Digest, now: Time) {
        let recent = self.recent(influence);
        if recent.fingerprint != fingerprint {
            recent.earlier.absorb(std::mem::take(&mut recent.latest));
            recent.earlier.end_lost_calls(now);
            recent.fingerprint = fingerprint;
        }
        recent.latest.begin(now);
    }

    pub fn end(&mut self, influence: Influence, fingerprint: Digest, outcome: &Outcome, now: Time) {
        let recent = self.recent(influence);
        let is_latest = recent.fingerprint == fingerprint && recent.latest.is_in_flight();
        if is_latest { &mut recent.latest } else { &mut recent.earlier }.end(outcome, now);
    }

    /// The write's operation was seen to be at work until now.
    pub fn extend(&mut self, influence: Influence, fingerprint: Digest, now: Time) {
        let recent = self.recent(influence);
        let is_latest = recent.fingerprint == fingerprint;
        if is_latest { &mut recent.latest } else { &mut recent.earlier }.extend(now);
    }

    /// Something below the resource was deleted.
    pub fn note_removal(&mut self, now: Time) {
        self.removed_at = now;
    }

    pub fn latest(&self) -> Time {
        let all = [&self.narrow, &self.wide, &self.linked];
        let end = |recent: &RecentWrites| recent.latest.until().max(recent.earlier.until());
        all.into_iter().map(end).max().unwrap_or_default()
    }

    pub(super) fn removed_at(&self) -> Time {
        self.removed_at
    }

    /// What may have changed the resource's descendants.
    pub(super) fn linked(&self, own: Digest) -> Activity {
        self.linked.without(own)
    }

    /// What overlaps a write of this reach from below.
    pub(super) fn below(&self, own: Digest, reach: Reach) -> Activity {
        let mut others = self.wide.without(own);
        if reach == Reach::Everything {
            others.absorb(self.narrow.without(own));
        }
        others
    }

    fn recent(&mut self, influence: Influence) -> &mut RecentWrites {
        match influence {
            Influence::Below(Reach::Fields | Reach::Target) => &mut self.narrow,
            Influence::Below(Reach::Everything) => &mut self.wide,
            Influence::Linked => &mut self.linked,
        }
    }
}
