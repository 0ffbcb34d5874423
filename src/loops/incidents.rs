//! Tells the reporter about loops, and works out a cause only when there is something new to say.

use std::hash::BuildHasher;
use std::mem::discriminant;
use std::time::Duration;

use foldhash::fast::FixedState;

use super::records::record_of;
use super::{Loops, attempt};
use crate::context::Context;
use crate::loops::explain::Diagnosis;
use crate::loops::rules::{Attempt, Loop, ResourceHistory};
use crate::model::{IncidentId, IncidentKind, Intent, Kind, Reason, Time, Verdict, Write};
use crate::policy::Mode;

pub(super) struct Report<'a> {
    pub attempt: Attempt<'a>,
    pub found: &'a Loop,
    /// What repeats get in `enforce` mode, and why.
    pub treatment: (Verdict, Reason),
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
            let real_try = (earlier.0, treatment.0) == (Verdict::Throttled, Verdict::Forwarded);
            same == gist && (earlier == treatment || real_try)
        });
        if told && reporter.count(&id, verdict) {
            return;
        }
        let look =
            |history: Option<&ResourceHistory>| history.map(|history| history.recorded(&attempt));
        let recorded = self.store.get(record_of(attempt.intent).as_str(), look).await;
        let recorded = recorded.ok().flatten().unwrap_or_default();
        let message = &self.cache.error_messages.get(&write.fingerprint).unwrap_or_default();
        let diagnosis = Diagnosis {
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
        let earlier = if reporter.incident(&id).is_none() { report.earlier } else { 0 };
        reporter.open(diagnosis.finding(id.clone()));
        for _ in 0..earlier {
            reporter.count(&id, Verdict::Forwarded);
        }
        reporter.count(&id, verdict);
        self.cache.descriptions.insert(id, (treatment, gist), 0);
    }

    /// The cloud has rejected the write as invalid.
    pub(super) async fn report_failing(&self, cx: &Context<'_>, write: &Write, now: Time) {
        let Some(intent) = write.intents.iter().min_by_key(|intent| &intent.target.id) else {
            return;
        };
        let attempt = attempt(cx, intent, now);
        let look = |history: Option<&ResourceHistory>| history?.failing(&attempt).cloned();
        let Ok(Some(failure)) = self.store.get(record_of(intent).as_str(), look).await else {
            return;
        };
        let replays = failure.is_identical() && matches!(cx.call.kind, Kind::Create | Kind::Update);
        let report = Report {
            attempt,
            treatment: if replays {
                (Verdict::Replayed, Reason::FailingLoop)
            } else {
                (Verdict::Forwarded, Reason::Failing)
            },
            since: failure.since,
            earlier: failure.tries - 1,
            period: failure.mean_gap(),
            insight: 0,
            found: &Loop::Failing(failure),
        };
        self.report(cx, write, report, Verdict::Forwarded).await;
    }

    pub(super) fn resolve_failing(&self, cx: &Context<'_>, intent: &Intent) {
        cx.services.reporter.resolve(&incident_id(cx, IncidentKind::FailingLoop, intent));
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
            Loop::Fight(contest) => {
                FixedState::default().hash_one((discriminant(&contest.opponent), pace))
            }
        }
    }
}

pub(super) fn incident_id(cx: &Context<'_>, kind: IncidentKind, intent: &Intent) -> IncidentId {
    let (key, record) = (&cx.services.key, record_of(intent));
    let record = record.as_str().as_bytes();
    match kind {
        IncidentKind::NoopLoop => {
            IncidentId::new(key, kind, &[&intent.fingerprint.0, cx.call.client.name.as_bytes()])
        }
        // Both sides share one.
        IncidentKind::Fight => IncidentId::new(key, kind, &[record]),
        _ => IncidentId::new(key, kind, &[record, cx.call.operation.as_bytes()]),
    }
}
