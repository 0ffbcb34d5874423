//! An incident's life: what can happen to it, and how two replicas' copies become one.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::counts::{Effects, Figures};
use super::{Counts, Totals, size};
use crate::model::{
    Call, Cause, Controller, Digest, Evidence, Finding, Fix, IncidentKind, Owner, ResourceId, Time,
    TraceRef, Verdict,
};

/// How long a resolved incident is kept.
pub const RETENTION: Duration = Duration::from_hours(7 * 24);
/// How many made-up answers an incident remembers.
pub const MAX_ANSWERS: usize = 20;
const MAX_EVENTS: usize = 32;
/// How many resources an incident names, and how many clients.
pub const MAX_NAMED: usize = 100;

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
    /// Since it first opened, as are the effects.
    pub calls: Counts,
    #[serde(default)]
    effects: Effects,
    /// The calls from before it last opened, with the writes that slowing spared.
    #[serde(default)]
    pub(super) calls_before: u64,
    /// Those of its calls, in the order of their first ones.
    #[serde(default)]
    pub(super) resources: Vec<ResourceId>,
    #[serde(default)]
    pub(super) clients: Vec<SmolStr>,
    /// From its resource's tags.
    #[serde(default)]
    pub(super) team_tag: Option<SmolStr>,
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
    /// Where this or the client is missing, it is the incident's.
    pub resource: Option<ResourceId>,
    #[serde(default)]
    pub client: Option<SmolStr>,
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
            effects: Effects::default(),
            calls_before: 0,
            resources: Vec::new(),
            clients: Vec::new(),
            team_tag: None,
            timeline: Vec::new(),
            answers: Vec::new(),
            notified: BTreeMap::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.resolved_at.is_none()
    }

    pub fn is_loop(&self) -> bool {
        use IncidentKind::{FailingLoop, Fight, NoopLoop, VersionLoop};
        matches!(self.finding.kind, NoopLoop | FailingLoop | VersionLoop | Fight)
    }

    /// The finding's resource, and then the others that its calls were about.
    pub fn resources(&self) -> impl Iterator<Item = &str> + Clone {
        first_and_others(&self.finding.resource, self.resources.iter().map(ResourceId::as_str))
    }

    /// The finding's client, and then the others that its calls came from.
    pub fn clients(&self) -> impl Iterator<Item = &str> + Clone {
        first_and_others(&self.finding.client, self.clients.iter().map(SmolStr::as_str))
    }

    /// An answer's resource, client and operation.
    pub(super) fn names_of<'a>(&'a self, answer: &'a Answer) -> [&'a str; 3] {
        let resource = answer.resource.as_ref().map_or(&*self.finding.resource, |id| id.as_str());
        [resource, answer.client.as_ref().unwrap_or(&self.finding.client), &answer.operation]
    }

    /// The owner, and then each object that it is part of.
    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        std::iter::successors(self.finding.owner.as_ref(), |owner| owner.composite.as_deref())
    }

    pub fn namespace(&self) -> Option<&str> {
        self.owners().find_map(|owner| owner.namespace.as_deref())
    }

    pub fn team(&self) -> Option<&str> {
        self.team_tag.as_deref().or(self.namespace())
    }

    pub fn totals(&self) -> Totals {
        self.figures().into()
    }

    fn figures(&self) -> Figures {
        Figures { calls: self.calls, effects: self.effects }
    }

    pub(super) fn add(&mut self, more: Figures) {
        Figures { calls: self.calls, effects: self.effects } =
            [self.figures(), more].into_iter().sum();
    }

    fn unslowed_calls(&self) -> u64 {
        self.calls.total() + self.effects.writes_by_slowing.calls()
    }

    /// What it would send without noopgate, at its pace since it last opened.
    pub(super) fn calls_per_day(&self) -> Option<u64> {
        let gaps = self.unslowed_calls().checked_sub(self.calls_before + 1)?;
        (gaps * 86_400).checked_div(self.last_seen.since(self.opened_at).as_secs())
    }

    /// Takes note of a call's client and resources.
    pub(super) fn name<'a>(&mut self, call: &'a Call, batch: impl Iterator<Item = &'a ResourceId>) {
        let resources = call.resource.iter().chain(batch.take(MAX_NAMED));
        include(&mut self.resources, resources.filter(|id| size::fits(id.as_str())));
        include(&mut self.clients, [&call.client.name].into_iter().filter(|it| size::fits(it)));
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
        self.finding.since = self.finding.since.min(earlier.since);
        (self.found_at, self.last_seen) = (now, now);
        if self.resolved_at.take().is_some() {
            self.times_reopened += 1;
            self.from_object = None;
            self.opened_at = now;
            self.calls_before = self.unslowed_calls();
            self.announce("reopened", now);
        } else if self.finding.action != earlier.action {
            self.announce("changed", now);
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
            "resolved" => format!("Resolved. Calls so far: {calls}, of which spared: {spared}."),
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

    pub(super) fn remember(&mut self, answer: Answer) {
        unite(&mut self.answers, &[answer], |answer| answer.at);
        self.trim();
    }

    fn trim(&mut self) {
        // The first event says how it all began.
        self.timeline.drain(1..=self.timeline.len().saturating_sub(MAX_EVENTS));
        self.answers.drain(..self.answers.len().saturating_sub(MAX_ANSWERS));
    }

    /// Takes in the store's copy. `unsaved` are this copy's calls that the store has not counted.
    pub(super) fn merge(&mut self, saved: &Incident, unsaved: Figures) {
        match saved.times_reopened.cmp(&self.times_reopened) {
            Ordering::Less => {}
            Ordering::Equal => {
                self.opened_at = self.opened_at.min(saved.opened_at);
                self.resolved_at = self.resolved_at.max(saved.resolved_at);
            }
            Ordering::Greater => {
                (self.times_reopened, self.calls_before) =
                    (saved.times_reopened, saved.calls_before);
                (self.opened_at, self.resolved_at) = (saved.opened_at, saved.resolved_at);
            }
        }
        let is_newer = self.from_object.is_none() || saved.found_at > self.found_at;
        if is_newer && saved.from_object.is_some() && self.times_reopened == saved.times_reopened {
            self.from_object.clone_from(&saved.from_object);
        }
        (self.calls, self.effects) = (saved.calls, saved.effects);
        self.add(unsaved);
        include(&mut self.resources, &saved.resources);
        include(&mut self.clients, &saved.clients);
        self.team_tag = self.team_tag.take().or_else(|| saved.team_tag.clone());
        let since = self.finding.since.min(saved.finding.since);
        if saved.found_at > self.found_at {
            let earlier = std::mem::replace(&mut self.finding, saved.finding.clone());
            self.finding.owner = self.finding.owner.take().or(earlier.owner);
            self.found_at = saved.found_at;
        } else if self.finding.owner.is_none() {
            self.finding.owner.clone_from(&saved.finding.owner);
        }
        self.finding.since = since;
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

fn first_and_others<'a>(
    first: &'a str,
    all: impl Iterator<Item = &'a str> + Clone,
) -> impl Iterator<Item = &'a str> + Clone {
    let others = all.filter(move |name| *name != first);
    [first].into_iter().filter(|first| !first.is_empty()).chain(others)
}

fn include<'a, T: Clone + PartialEq + 'a>(
    names: &mut Vec<T>,
    more: impl IntoIterator<Item = &'a T>,
) {
    for name in more {
        if names.len() < MAX_NAMED && !names.contains(name) {
            names.push(name.clone());
        }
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
