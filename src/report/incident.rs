//! An incident's life: what can happen to it, and what it remembers of that.

use std::cmp::Reverse;
use std::ops::AddAssign;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{Finding, IncidentKind, Owner, Time, Verdict};

/// How long a resolved incident is kept.
pub const RETENTION: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_EVENTS: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Incident {
    pub finding: Finding,
    pub opened_at: Time,
    pub last_seen: Time,
    pub resolved_at: Option<Time>,
    /// Since it last opened.
    pub calls: Counts,
    /// Oldest first.
    pub timeline: Vec<Event>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub at: Time,
    pub text: String,
}

/// Replicas send the store their changes, not their copies, so that none undoes another's.
#[derive(Clone, Debug)]
pub enum Change {
    Found(Box<Finding>),
    Calls(Counts),
    Owner(Owner),
    Note(String),
    Resolved,
}

impl Incident {
    pub(super) fn new(finding: Finding, now: Time) -> Self {
        let opened = Event { at: now, text: format!("Opened. {}", finding.action) };
        Self {
            finding,
            opened_at: now,
            last_seen: now,
            resolved_at: None,
            calls: Counts::default(),
            timeline: vec![opened],
        }
    }

    pub fn is_open(&self) -> bool {
        self.resolved_at.is_none()
    }

    pub(super) fn is_quiet(&self, now: Time) -> bool {
        self.finding.resolves_after.is_some_and(|quiet| now.since(self.last_seen) >= quiet)
    }

    /// Sorts the most harmful first: by kind, then by the calls that still reach the cloud.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let kind = match self.finding.kind {
            IncidentKind::HeldChange => 0,
            IncidentKind::StalledRepair => 1,
            IncidentKind::RiskyChange => 2,
            IncidentKind::Storm => 3,
            IncidentKind::Fight => 4,
            IncidentKind::VersionLoop => 5,
            IncidentKind::FailingLoop => 6,
            IncidentKind::NoopLoop => 7,
        };
        let calls = Reverse((self.calls.forwarded, self.calls.spared()));
        (self.resolved_at.map(Reverse), kind, calls, self.opened_at)
    }

    pub(super) fn apply(&mut self, change: &Change, at: Time) {
        match change {
            Change::Found(finding) => self.refresh(finding, at),
            Change::Calls(calls) => {
                self.calls += *calls;
                self.last_seen = self.last_seen.max(at);
            }
            Change::Owner(owner) => self.finding.owner = Some(owner.clone()),
            Change::Note(text) => self.note(at, text.clone()),
            Change::Resolved if self.is_open() => {
                self.resolved_at = Some(at);
                self.note(at, "Resolved.".into());
            }
            Change::Resolved => {}
        }
    }

    fn refresh(&mut self, finding: &Finding, at: Time) {
        let mut finding = finding.clone();
        if self.resolved_at.take().is_some() {
            self.opened_at = at;
            self.calls = Counts::default();
            self.note(at, format!("Reopened. {}", finding.action));
        } else {
            finding.since = finding.since.min(self.finding.since);
            if finding.action != self.finding.action {
                self.note(at, finding.action.clone());
            }
        }
        // The cluster knows more of an owner than the tags that a rule sees.
        finding.owner = self.finding.owner.take().or(finding.owner);
        self.finding = finding;
        self.last_seen = self.last_seen.max(at);
    }

    fn note(&mut self, at: Time, text: String) {
        if self.timeline.len() >= MAX_EVENTS {
            // The first event says how it all began.
            self.timeline.remove(1);
        }
        self.timeline.push(Event { at, text });
    }
}

/// Calls, by what became of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub forwarded: u64,
    pub suppressed: u64,
    pub throttled: u64,
    pub replayed: u64,
    pub held: u64,
}

impl Counts {
    pub(super) fn one(verdict: Verdict) -> Self {
        let mut counts = Self::default();
        *counts.of_mut(verdict) = 1;
        counts
    }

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
