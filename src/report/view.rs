//! An incident as the API, the commands, the pages and the notifications show it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Answer, Counts, Incident, Silence, Status, Totals};
use crate::model::{
    Cause, Controller, Evidence, Finding, Fix, IncidentId, IncidentKind, Owner, ResourceId, Time,
    Verdict,
};

const HOLD_IS_OVER: &str =
    "The change was held until it was approved, became safe, or was no longer sent.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    pub id: IncidentId,
    pub kind: IncidentKind,
    pub status: Status,
    pub resource: String,
    /// The resource's own name. Empty if it is not known.
    #[serde(default)]
    pub name: String,
    pub client: SmolStr,
    #[serde(default)]
    pub controller: Controller,
    pub provider: SmolStr,
    pub service: SmolStr,
    pub operation: SmolStr,
    pub action: String,
    pub cause: Cause,
    pub evidence: Vec<Evidence>,
    pub fixes: Vec<Fix>,
    pub owner: Option<Owner>,
    #[serde(default)]
    pub team: Option<String>,
    /// Those of its calls. A batch, a storm or a fight has several.
    #[serde(default)]
    pub resources: Vec<ResourceId>,
    #[serde(default)]
    pub clients: Vec<SmolStr>,
    pub since: Timestamp,
    pub opened_at: Timestamp,
    pub last_seen: Timestamp,
    pub resolved_at: Option<Timestamp>,
    pub times_reopened: u32,
    pub calls: Counts,
    pub spared: u64,
    #[serde(default)]
    pub delayed: u64,
    #[serde(default)]
    pub spared_by_slowing: u64,
    #[serde(default)]
    pub would_spare: u64,
    /// What it would send without noopgate. It is not known until its calls span a second.
    pub calls_per_day: Option<u64>,
    pub silence: Option<Silence>,
    /// A list leaves out this and the next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<EventView>,
    /// Newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<AnswerView>,
}

/// The body of `GET /api/v1/incidents`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Views {
    pub incidents: Vec<View>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EventView {
    pub at: Timestamp,
    pub text: String,
}

/// A call that noopgate answered itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnswerView {
    /// Tells the answers of one second apart.
    #[serde(skip)]
    pub serial: u64,
    pub at: Timestamp,
    pub verdict: Verdict,
    pub status: u16,
    pub reason: SmolStr,
    pub incident: IncidentId,
    pub client: SmolStr,
    pub operation: SmolStr,
    pub resource: String,
    pub fingerprint: Option<String>,
    pub trace_id: Option<String>,
}

impl View {
    /// Shows a finding that no reporter holds, such as a scan's.
    pub fn of_finding(finding: Finding, calls: u64, last_seen: Time) -> Self {
        let mut incident = Incident::unannounced(finding, last_seen);
        incident.calls.forwarded = calls;
        Self::brief(&incident, None)
    }

    pub(super) fn brief(incident: &Incident, silence: Option<Silence>) -> Self {
        let mut finding = incident.finding.clone();
        if let Some(object) = incident.from_object.clone() {
            // Where the object gives a patch, the wire's advice on where to look is not needed.
            let has_patch =
                object.cause.field.is_some() && object.fixes.iter().any(|it| it.snippet.is_some());
            finding.fixes.retain(|fix| !has_patch || fix.snippet.is_some());
            finding.fixes.splice(..0, object.fixes);
            finding.evidence.extend(object.evidence);
            finding.cause = object.cause;
        }
        if finding.kind == IncidentKind::HeldChange
            && !incident.is_open()
            && incident.calls.held > 0
        {
            finding.action = HOLD_IS_OVER.into();
        }
        let Totals { spared, delayed, spared_by_slowing, would_spare, .. } = incident.totals();
        Self {
            id: finding.id,
            kind: finding.kind,
            status: if incident.is_open() { Status::Open } else { Status::Resolved },
            resource: finding.resource,
            name: finding.name,
            client: finding.client,
            controller: finding.controller,
            provider: finding.provider,
            service: finding.service,
            operation: finding.operation,
            action: finding.action,
            cause: finding.cause,
            evidence: finding.evidence,
            fixes: finding.fixes,
            owner: finding.owner,
            team: incident.team().map(String::from),
            resources: incident.resources.clone(),
            clients: incident.clients.clone(),
            since: finding.since.timestamp(),
            opened_at: incident.opened_at.timestamp(),
            last_seen: incident.last_seen.timestamp(),
            resolved_at: incident.resolved_at.map(|at| at.timestamp()),
            times_reopened: incident.times_reopened,
            calls: incident.calls,
            spared,
            delayed,
            spared_by_slowing,
            would_spare,
            calls_per_day: incident.calls_per_day(),
            silence,
            timeline: Vec::new(),
            answers: Vec::new(),
        }
    }

    pub(super) fn with_history(self, incident: &Incident) -> Self {
        let events = incident.timeline.iter().cloned();
        let answers = incident.answers.iter().rev();
        Self {
            timeline: events.map(|it| EventView { at: it.at.timestamp(), text: it.text }).collect(),
            answers: answers.map(|answer| AnswerView::of(answer, incident)).collect(),
            ..self
        }
    }

    pub fn is_open(&self) -> bool {
        self.resolved_at.is_none()
    }

    /// An estimate counts a loop's reads too, while `calls` has only its writes.
    pub fn has_estimate(&self) -> bool {
        self.kind != IncidentKind::Storm && self.spared_by_slowing + self.would_spare > 0
    }

    pub fn other_clients(&self) -> Vec<&str> {
        self.clients.iter().map(SmolStr::as_str).filter(|name| *name != self.client).collect()
    }

    /// The guards that a held, risky or stalled change has come up against.
    pub fn guards(&self) -> Vec<&str> {
        match self.kind {
            IncidentKind::StalledRepair => vec![self.kind.as_str()],
            IncidentKind::HeldChange | IncidentKind::RiskyChange => {
                let unmet = self.evidence.iter().filter(|evidence| !evidence.holds);
                let mut guards: Vec<_> = unmet.map(|evidence| &*evidence.condition).collect();
                guards.dedup();
                guards
            }
            _ => Vec::new(),
        }
    }

    /// Version 0.1.0 saved a guard's name in the place of the cloud's error.
    pub fn cloud_error(&self) -> Option<&str> {
        self.cause.error_code.as_deref().filter(|_| self.guards().is_empty())
    }

    /// The cause in a word or two, if it is known.
    pub fn short_cause(&self) -> Option<String> {
        let guards = Some(self.guards().join(", ")).filter(|guards| !guards.is_empty());
        guards.or(self.cause.field.as_deref().or(self.cloud_error()).map(String::from))
    }

    /// The trace of the latest answer that has one.
    pub fn trace_id(&self) -> Option<&str> {
        self.answers.iter().find_map(|answer| answer.trace_id.as_deref())
    }
}

impl AnswerView {
    pub(super) fn of(answer: &Answer, incident: &Incident) -> Self {
        let [resource, client, _] = incident.names_of(answer);
        Self {
            serial: answer.at.0,
            at: answer.at.timestamp(),
            verdict: answer.verdict,
            status: answer.status,
            reason: answer.reason.clone(),
            incident: incident.finding.id.clone(),
            client: client.into(),
            operation: answer.operation.clone(),
            resource: resource.into(),
            fingerprint: answer.fingerprint.map(|digest| digest.short().into()),
            trace_id: answer.trace.map(|at| format!("{:032x}", u128::from_be_bytes(at.trace))),
        }
    }
}
