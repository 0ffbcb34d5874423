//! Tells the reporter about loops, and works out a cause only when there is something new to say.

use std::hash::BuildHasher;
use std::mem::discriminant;
use std::time::Duration;

use rustc_hash::FxBuildHasher;

use super::records::record_of;
use super::{Context, Loops, attempt};
use crate::diagnose::{Case, Treatment, kind_of};
use crate::ledger::{Attempt, Ledger, Trouble};
use crate::model::{IncidentId, IncidentKind, Intent, Kind, Time, Verdict, Write};
use crate::policy::Mode;

pub(super) struct Report<'a> {
    pub attempt: Attempt<'a>,
    pub trouble: &'a Trouble,
    pub treatment: Treatment,
    pub since: Time,
    /// The calls that were forwarded before the loop was recognised.
    pub earlier: u32,
    pub period: Duration,
    pub insight: usize,
    pub message: &'a str,
}

impl Loops {
    pub(super) async fn report(
        &self,
        cx: &Context<'_>,
        write: &Write,
        report: Report<'_>,
        verdict: Verdict,
    ) -> IncidentId {
        let Report { attempt, trouble, treatment, since, period, message, .. } = report;
        let (reporter, observing) = (&cx.shared.reporter, cx.mode != Mode::Enforce);
        let id = incident_id(cx, kind_of(trouble), attempt.intent);
        let gist = FxBuildHasher.hash_one((report.gist(), observing));
        let told = self.memory.accounts.get(&id).is_some_and(|(earlier, same)| {
            // A real try between throttles is part of the throttling.
            let real_try = earlier == Treatment::Throttle && treatment == Treatment::Flag;
            same == gist && (earlier == treatment || real_try)
        });
        if told && reporter.count(&id, verdict) {
            return id;
        }
        let look = |ledger: Option<&Ledger>| ledger.map(|ledger| ledger.dossier(&attempt));
        let dossier = self.store.get(record_of(attempt.intent).as_str(), look).await;
        let dossier = dossier.ok().flatten().unwrap_or_default();
        let case =
            Case { attempt, write, trouble, dossier, treatment, observing, since, period, message };
        let earlier = if reporter.incident(&id).is_none() { report.earlier } else { 0 };
        reporter.open(case.finding(id.clone()));
        for _ in 0..earlier {
            reporter.count(&id, Verdict::Forwarded);
        }
        reporter.count(&id, verdict);
        self.memory.accounts.insert(id.clone(), (treatment, gist));
        id
    }

    /// The cloud has rejected the write as invalid. Says whether that is part of a loop.
    pub(super) async fn report_failing(
        &self,
        cx: &Context<'_>,
        write: &Write,
        message: &str,
        now: Time,
    ) -> bool {
        let Some(intent) = write.intents.iter().min_by_key(|intent| &intent.target.id) else {
            return false;
        };
        let attempt = attempt(cx, intent, now);
        let look = |ledger: Option<&Ledger>| ledger?.failing(&attempt).cloned();
        let Ok(Some(failure)) = self.store.get(record_of(intent).as_str(), look).await else {
            return false;
        };
        let replays = failure.is_identical() && matches!(cx.call.kind, Kind::Create | Kind::Update);
        let report = Report {
            attempt,
            treatment: if replays { Treatment::Replay } else { Treatment::Flag },
            since: failure.since,
            earlier: failure.tries - 1,
            period: failure.mean_gap(),
            insight: 0,
            message,
            trouble: &Trouble::Failing(failure),
        };
        self.report(cx, write, report, Verdict::Forwarded).await;
        replays
    }

    pub(super) fn resolve_failing(&self, cx: &Context<'_>, intent: &Intent) {
        cx.shared.reporter.resolve(&incident_id(cx, IncidentKind::FailingLoop, intent));
    }
}

impl Report<'_> {
    /// Differs when the incident should be described anew.
    fn gist(&self) -> u64 {
        // A loop that slows down needs longer to resolve.
        let pace = (self.period.as_secs() / 200).checked_ilog2();
        match self.trouble {
            Trouble::Noop(proof) => FxBuildHasher.hash_one((proof, self.insight, pace)),
            Trouble::Failing(failure) => FxBuildHasher.hash_one(&failure.code),
            Trouble::Versions { identical } => FxBuildHasher.hash_one((identical, pace)),
            Trouble::Fight(contest) => {
                FxBuildHasher.hash_one((discriminant(&contest.opponent), pace))
            }
        }
    }
}

fn incident_id(cx: &Context<'_>, kind: IncidentKind, intent: &Intent) -> IncidentId {
    let (key, record) = (&cx.shared.key, record_of(intent));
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
