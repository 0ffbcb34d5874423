//! An incident's life: what can happen to it, and how two replicas' copies become one.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Counts;
use crate::model::{
    Cause, Controller, Digest, Evidence, Finding, Fix, IncidentKind, Owner, ResourceId, Time,
    TraceRef, Verdict,
};

/// How long a resolved incident is kept.
pub const RETENTION: Duration = Duration::from_hours(7 * 24);
/// How many made-up answers an incident remembers.
pub const MAX_ANSWERS: usize = 20;
const MAX_EVENTS: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Incident {
    pub finding: Finding,
    /// This is kept beside the finding, so that a later one from the wire does not erase it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_object: Option<ObjectDiagnosis>,
    found_at: Time,
    pub times_reopened: u32,
    pub opened_at: Time,
    pub last_seen: Time,
    pub resolved_at: Option<Time>,
    /// Since it last opened.
    pub calls: Counts,
    /// Oldest first, as are the answers.
    pub timeline: Vec<Event>,
    pub answers: Vec<Answer>,
    /// What each notification target last heard.
    #[serde(rename = "told")]
    pub(super) notified: BTreeMap<SmolStr, Notified>,
}

/// What a loop's Kubernetes object shows, joined with what the wire shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObjectDiagnosis {
    pub cause: Cause,
    pub evidence: Vec<Evidence>,
    pub fixes: Vec<Fix>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub at: Time,
    pub text: String,
}

/// A call of the incident that noopgate answered itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub at: Time,
    pub verdict: Verdict,
    pub status: u16,
    pub reason: SmolStr,
    pub operation: SmolStr,
    /// Only where it is not the incident's own, as in a storm.
    pub resource: Option<ResourceId>,
    pub fingerprint: Option<Digest>,
    pub trace: Option<TraceRef>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Notified {
    pub at: Time,
    pub is_open: bool,
}

impl Incident {
    pub(super) fn new(finding: Finding, now: Time) -> Self {
        let mut incident = Self::unannounced(finding, now);
        incident.announce("opened", now);
        incident
    }

    pub(super) fn unannounced(finding: Finding, now: Time) -> Self {
        Self {
            finding,
            from_object: None,
            found_at: now,
            times_reopened: 0,
            opened_at: now,
            last_seen: now,
            resolved_at: None,
            calls: Counts::default(),
            timeline: Vec::new(),
            answers: Vec::new(),
            notified: BTreeMap::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.resolved_at.is_none()
    }

    /// When it resolves by itself, unless another call comes first.
    pub(super) fn quiet_at(&self) -> Option<Time> {
        Some(self.last_seen + self.finding.resolves_after.filter(|_| self.is_open())?)
    }

    pub(super) fn expires_at(&self) -> Option<Time> {
        Some(self.resolved_at.or(self.quiet_at())? + RETENTION)
    }

    /// Sorts the open ones first, by kind and then by their calls; then the latest to resolve.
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
        // Orders of magnitude, so that a live list does not reshuffle with every call.
        let calls = [self.calls.forwarded, self.calls.spared()].map(|n| (n / 8).checked_ilog2());
        (self.resolved_at.map(Reverse), kind, Reverse(calls), self.opened_at)
    }

    /// Takes a rule's latest finding, which reopens a resolved incident.
    pub(super) fn refresh(&mut self, finding: Finding, now: Time) {
        let earlier = std::mem::replace(&mut self.finding, finding);
        // The cluster knows more of an owner than the tags that a rule sees.
        self.finding.owner = earlier.owner.or(self.finding.owner.take());
        self.finding.controller = self.finding.controller.or(earlier.controller);
        (self.found_at, self.last_seen) = (now, now);
        if self.resolved_at.take().is_some() {
            self.times_reopened += 1;
            self.from_object = None;
            self.opened_at = now;
            self.calls = Counts::default();
            self.announce("reopened", now);
        } else {
            self.finding.since = self.finding.since.min(earlier.since);
            if self.finding.action != earlier.action {
                self.announce("changed", now);
            }
        }
    }

    pub(super) fn set_owner(
        &mut self,
        owner: Owner,
        controller: Controller,
        from_object: Option<ObjectDiagnosis>,
        now: Time,
    ) {
        self.finding.owner = Some(owner);
        self.finding.controller = controller;
        self.from_object = from_object;
        self.found_at = now;
    }

    pub(super) fn resolve(&mut self, at: Time) {
        self.resolved_at = Some(at);
        self.announce("resolved", at);
    }

    /// Puts a change of state in the log and on the timeline.
    fn announce(&mut self, change: &str, at: Time) {
        let Finding { id, kind, resource, client, cause, action, .. } = &self.finding;
        let (calls, spared) = (self.calls.total(), self.calls.spared());
        tracing::info!(
            event = format!("incident_{change}"),
            incident = id.0.as_str(),
            kind = kind.as_str(),
            resource,
            client = client.as_str(),
            field = cause.field,
            error_code = cause.error_code.as_deref(),
            action,
            calls,
            spared,
            "incident {change}"
        );
        let text = match change {
            "resolved" => format!("Resolved. Calls: {calls}, of which spared: {spared}."),
            "opened" => format!("Opened. {action}"),
            "reopened" => format!("Reopened. {action}"),
            _ => action.clone(),
        };
        self.note(text, at);
    }

    pub(super) fn note(&mut self, text: String, at: Time) {
        unite(&mut self.timeline, &[Event { at, text }], |event| event.at);
        self.trim();
    }

    pub(super) fn remember(&mut self, mut answer: Answer) {
        answer.resource.take_if(|resource| resource.as_str() == self.finding.resource);
        unite(&mut self.answers, &[answer], |answer| answer.at);
        self.trim();
    }

    fn trim(&mut self) {
        // The first event says how it all began.
        self.timeline.drain(1..=self.timeline.len().saturating_sub(MAX_EVENTS));
        self.answers.drain(..self.answers.len().saturating_sub(MAX_ANSWERS));
    }

    /// Takes in the store's copy. `unsaved` are this copy's calls that the store has not counted.
    pub(super) fn merge(&mut self, saved: &Incident, unsaved: Counts) {
        match saved.times_reopened.cmp(&self.times_reopened) {
            Ordering::Less => {}
            Ordering::Equal => {
                self.opened_at = self.opened_at.min(saved.opened_at);
                self.resolved_at = self.resolved_at.max(saved.resolved_at);
            }
            Ordering::Greater => {
                self.times_reopened = saved.times_reopened;
                (self.opened_at, self.resolved_at) = (saved.opened_at, saved.resolved_at);
            }
        }
        if self.times_reopened == saved.times_reopened {
            self.calls = [saved.calls, unsaved].into_iter().sum();
        }
        let is_newer = self.from_object.is_none() || saved.found_at > self.found_at;
        if is_newer && saved.from_object.is_some() && self.times_reopened == saved.times_reopened {
            self.from_object.clone_from(&saved.from_object);
        }
        if saved.found_at > self.found_at {
            let earlier = std::mem::replace(&mut self.finding, saved.finding.clone());
            self.finding.owner = self.finding.owner.take().or(earlier.owner);
            self.found_at = saved.found_at;
        } else if self.finding.owner.is_none() {
            self.finding.owner.clone_from(&saved.finding.owner);
        }
        self.last_seen = self.last_seen.max(saved.last_seen);
        for (target, notified) in &saved.notified {
            let known = self.notified.entry(target.clone()).or_default();
            *known = (*known).max(*notified);
        }
        unite(&mut self.answers, &saved.answers, |answer| answer.at);
        unite(&mut self.timeline, &saved.timeline, |event| event.at);
        // Each replica notes the same change for itself.
        self.timeline.dedup_by(|later, earlier| later.text == earlier.text);
        self.trim();
    }
}

/// Keeps the order of time, though replicas' clocks differ. One time stands for one item.
fn unite<T: Clone>(ours: &mut Vec<T>, theirs: &[T], at: impl Fn(&T) -> Time) {
    for item in theirs {
        if let Err(place) = ours.binary_search_by_key(&at(item), &at) {
            ours.insert(place, item.clone());
        }
    }
}
