//! Counts each call: in the metrics, in the history and in its incident.

use http::HeaderMap;
use smol_str::SmolStr;

use super::counts::{Estimate, Figures};
use super::{Answer, CallSpan, Incident, Reporter};
use crate::codec::DecodeError;
use crate::model::{
    Call, Decision, Digest, Finding, IncidentId, Intent, Observation, TraceRef, Verdict,
};

/// How a call ended.
pub struct CallReport<'a> {
    pub call: &'a Call,
    pub decision: &'a Decision,
    pub status: u16,
    pub fingerprint: Option<Digest>,
    /// What a write asks of each of its resources.
    pub batch: &'a [Intent],
    /// Why the request or its answer was not understood.
    pub uninspected: Option<DecodeError>,
    /// The call is a write that the catalog knows to be declarative.
    pub suppressible: bool,
}

impl Reporter {
    /// Counts one more call of an incident. False if it is not open.
    pub fn count(&self, id: &IncidentId, verdict: Verdict) -> bool {
        let now = self.clock.now();
        self.add_to(id, Figures::of_verdict(verdict), |incident| incident.last_seen = now)
    }

    /// Counts the calls that were forwarded before the incident was recognised.
    pub fn count_earlier(&self, id: &IncidentId, calls: u64) {
        let mut figures = Figures::default();
        figures.calls.forwarded = calls;
        self.add_to(id, figures, |incident| incident.calls_before += calls);
    }

    /// Counts a call, opening its incident first if need be.
    pub fn record(&self, id: &IncidentId, verdict: Verdict, finding: impl FnOnce() -> Finding) {
        if !self.count(id, verdict) {
            self.open(finding());
            self.count(id, verdict);
        }
    }

    /// Tells an incident whose call it has just counted, where the call's decision does not name it.
    pub fn attribute(&self, id: &IncidentId, call: &Call) {
        self.add_to(id, Figures::default(), |incident| {
            incident.name(call, std::iter::empty());
            self.track(incident, Some(call));
        });
    }

    /// In `enforce` mode, a budget would have refused this call.
    pub fn would_throttle(&self, id: &IncidentId, call: &Call) {
        let mut figures = Figures::default();
        figures.effects.would_spare = Estimate::of(1.0);
        self.add_to(id, figures, |_| {});
        // A loop's own estimate already has its reads and writes.
        if !call.resource.as_ref().is_some_and(|id| self.history.is_in_open_loop(id)) {
            self.metrics.calls.amend(call, figures);
            self.history.count(call, figures, self.clock.latest());
        }
    }

    /// Learns the teams of the resources that a read showed.
    pub fn observe(&self, observation: &Observation) {
        for shown in &observation.shown {
            if let Some(team) = &shown.state.team {
                self.history.set_team(shown.target.id.as_str(), team);
            }
        }
    }

    pub fn begin(&self, headers: &HeaderMap) -> CallSpan {
        CallSpan(self.tracer.get().map(|tracer| tracer.begin(headers)))
    }

    pub fn finish(&self, span: CallSpan, report: CallReport<'_>) {
        let CallReport { call, decision, .. } = report;
        let trace = span.0.and_then(|open| self.tracer.get()?.finish(&open, &report));
        let figures = Figures::of_call(decision);
        if let Some(id) = &decision.incident {
            // The incident's rule has counted the verdict.
            let effects = Figures { effects: figures.effects, ..Figures::default() };
            self.add_to(id, effects, |incident| self.describe_call(incident, &report, trace));
        }
        if !decision.forwards() {
            log_made_up_answer(&report);
        }
        self.metrics.calls.count(&report, figures);
        // The call has just read the clock.
        self.history.count(call, figures, self.clock.latest());
    }

    fn add_to(
        &self,
        id: &IncidentId,
        figures: Figures,
        change: impl FnOnce(&mut Incident),
    ) -> bool {
        let is_open = self.table.count(id, figures, change).is_some();
        if is_open && !figures.is_empty() {
            self.history.count_for_incident(id, figures, self.clock.latest());
        }
        is_open
    }

    fn describe_call(
        &self,
        incident: &mut Incident,
        report: &CallReport<'_>,
        trace: Option<TraceRef>,
    ) {
        let CallReport { call, decision, status, fingerprint, batch, .. } = *report;
        let targets = batch.iter().map(|intent| &intent.target);
        incident.name(call, targets.filter(|it| !it.is_whole_service()).map(|it| &it.id));
        self.track(incident, Some(call));
        if !decision.forwards() {
            incident.remember(Answer {
                at: self.clock.now(),
                verdict: decision.action.verdict(),
                status,
                reason: SmolStr::new_static(decision.reason.as_str()),
                operation: call.operation.clone(),
                resource: call.resource.clone(),
                client: Some(call.client.name.clone()),
                fingerprint,
                trace,
            });
        }
    }

    /// Has the history count for the call's resource, or else the incident's, and finds its team.
    pub(super) fn track(&self, incident: &mut Incident, call: Option<&Call>) {
        let own = &*incident.finding.resource;
        let resource = call.and_then(|call| call.resource.as_ref()).map_or(own, |id| id.as_str());
        if incident.resources().any(|named| named == resource) {
            self.history.track(resource, incident.is_loop());
        }
        if let Some(team) = self.history.team_of(own) {
            incident.team_tag = Some(team);
        }
    }
}

/// The cloud never sees the call, so this line takes the place of one in its audit log.
fn log_made_up_answer(report: &CallReport<'_>) {
    let CallReport { call, decision, status, fingerprint, batch, .. } = *report;
    let others = || {
        let ids = batch.iter().map(|intent| &intent.target.id);
        let others = ids.filter(|id| call.resource.as_ref() != Some(*id));
        others.map(|id| id.as_str()).collect::<Vec<_>>().join(" ")
    };
    tracing::info!(
        target: "answers",
        event = "made_up_answer",
        verdict = decision.action.verdict().as_str(),
        reason = decision.reason.as_str(),
        status,
        client = &*call.client.name,
        provider = &*call.provider,
        account = &*call.account,
        region = &*call.region,
        service = &*call.service,
        operation = &*call.operation,
        resource = call.resource.as_ref().map(|id| id.as_str()),
        other_resources = (batch.len() > 1).then(others),
        fingerprint = fingerprint.map(|digest| digest.short()).as_deref(),
        incident = decision.incident.as_ref().map(|id| &*id.0),
        "answered a call without the cloud"
    );
}
