//! Tells the reporter about loops, and works out a cause only when there is something new to say.

use std::hash::BuildHasher;
use std::mem::discriminant;
use std::time::Duration;

use foldhash::fast::FixedState;

use super::records::record_of;
use super::{Loops, attempt};
use crate::context::Context;
use crate::loops::explain::{Diagnosis, Treatment};
use crate::loops::rules::{Attempt, Loop, ResourceHistory};
use crate::model::{
    Digest, IncidentId, IncidentKind, Intent, Kind, Reason, ResourceId, Time, Verdict, Write,
};
use crate::policy::{Mode, OnUnproven};

pub(super) struct Report<'a> {
    pub attempt: Attempt<'a>,
    pub found: &'a Loop,
    pub treatment: Treatment,
    pub since: Time,
    /// The calls that were forwarded before the loop was recognised.
    pub earlier: u32,
    pub period: Duration,
    pub insight: usize,
}

impl Loops {
    pub(super) async fn report(
        &self,
        cx: &Context<'_>,
        write: &Write,
        report: Report<'_>,
        verdict: Verdict,
    ) {
        let Report { attempt, found, treatment, since, period, .. } = report;
        let (reporter, observing) = (&cx.services.reporter, cx.mode != Mode::Enforce);
        let id = incident_id(cx, found.kind(), attempt.intent);
        let gist = FixedState::default().hash_one((report.gist(), observing));
        let told = self.cache.descriptions.get(&id).is_some_and(|(earlier, same)| {
            // A real try between throttles is part of the throttling.
            let real_try =
                (earlier.verdict, treatment.verdict) == (Verdict::Throttled, Verdict::Forwarded);
            same == gist && (earlier == treatment || real_try)
        });
        if told && reporter.count(&id, verdict) {
            return;
        }
        let record = record_of(attempt.intent);
        let history = self.store.get(record.as_str(), |it: Option<&ResourceHistory>| it.cloned());
        let mut history = history.await.ok().flatten().unwrap_or_default();
        history.restore_values(&self.kept_values(record.as_str()));
        let recorded = history.recorded(&attempt);
        let message = &self.cache.error_messages.get(&write.fingerprint).unwrap_or_default();
        let diagnosis = Diagnosis {
            key: &cx.services.key,
            attempt,
            write,
            found,
            recorded,
            treatment,
            observing,
            since,
            period,
            message,
        };
        let is_new_run = reporter.incident(&id).is_none_or(|known| known.last_seen < since);
        let earlier = if is_new_run { report.earlier } else { 0 };
        reporter.open(diagnosis.finding(id.clone()));
        reporter.count_earlier(&id, earlier.into());
        reporter.count(&id, verdict);
        self.cache.descriptions.insert(id, (treatment, gist), 0);
    }

    /// The cloud has answered the write with an error.
    pub(super) async fn report_failing(&self, cx: &Context<'_>, write: &Write, now: Time) {
        let Some(intent) = write.intents.iter().min_by_key(|intent| &intent.target.id) else {
            return;
        };
        let attempt = attempt(cx, intent, now);
        let look = |history: Option<&ResourceHistory>| {
            Some((history?.failing(&attempt)?.clone(), history?.slowing(&attempt)))
        };
        let Ok(Some((failure, slowing))) = self.store.get(record_of(intent).as_str(), look).await
        else {
            return;
        };
        let replays = cx.loops.unproven == OnUnproven::Throttle
            && failure.is_identical()
            && !failure.may_pass
            && matches!(cx.call.kind, Kind::Create | Kind::Update);
        let (verdict, reason) = match replays {
            true => (Verdict::Replayed, Reason::FailingLoop),
            false => (Verdict::Forwarded, Reason::Failing),
        };
        let report = Report {
            attempt,
            treatment: Treatment { verdict, reason, slowing },
            since: failure.since,
            earlier: failure.tries - 1,
            period: failure.mean_gap(),
            insight: 0,
            found: &Loop::Failing(failure),
        };
        self.report(cx, write, report, Verdict::Forwarded).await;
    }
}

impl Report<'_> {
    /// Differs when the incident should be described anew.
    fn gist(&self) -> u64 {
        // A loop that slows down needs longer to resolve.
        let pace = (self.period.as_secs() / 200).checked_ilog2();
        match self.found {
            Loop::Noop(proof) => FixedState::default().hash_one((proof, self.insight, pace)),
            Loop::Failing(failure) => FixedState::default().hash_one(&failure.code),
            Loop::Versions { identical } => FixedState::default().hash_one((identical, pace)),
            Loop::Fight(fight) => {
                FixedState::default().hash_one((discriminant(&fight.opponent), pace))
            }
        }
    }
}

pub(super) fn incident_id(cx: &Context<'_>, kind: IncidentKind, intent: &Intent) -> IncidentId {
    let record = || record_of(intent);
    match kind {
        IncidentKind::NoopLoop => noop_incident(cx, intent.fingerprint),
        IncidentKind::FailingLoop => failing_incident(cx, &record(), &cx.call.operation),
        // Both sides share one.
        IncidentKind::Fight => IncidentId::new(&cx.services.key, kind, &[record().0.as_bytes()]),
        _ => {
            let operation = cx.call.operation.as_bytes();
            IncidentId::new(&cx.services.key, kind, &[record().0.as_bytes(), operation])
        }
    }
}

pub(super) fn noop_incident(cx: &Context<'_>, fingerprint: Digest) -> IncidentId {
    let subject = [&fingerprint.0, cx.call.client.name.as_bytes()];
    IncidentId::new(&cx.services.key, IncidentKind::NoopLoop, &subject)
}

pub(super) fn failing_incident(cx: &Context<'_>, id: &ResourceId, operation: &str) -> IncidentId {
    let subject = [id.0.as_bytes(), operation.as_bytes()];
    IncidentId::new(&cx.services.key, IncidentKind::FailingLoop, &subject)
}
