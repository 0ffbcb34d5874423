//! What kind of loop a write is part of, if any, and what to do about it.

use std::time::Duration;

use super::activity::Activity;
use super::write_history::WriteHistory;
use super::{
    ClientListing, Condition, Failure, Fight, IndirectWrites, Pacing, Proof, ResourceHistory,
};
use crate::model::{
    Action, Call, Decision, IncidentKind, Intent, Kind, Reach, Reason, Time, TraceRef, Write,
};
use crate::policy::LoopPolicy;

/// So many repeats are a loop however quickly they came.
const REPEATS_OF_A_BURST: u32 = 8;

/// One member of a write, at one moment.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub call: &'a Call,
    pub intent: &'a Intent,
    pub policy: &'a LoopPolicy,
    pub now: Time,
}

/// What other records say that bears on a write.
#[derive(Clone, Debug, Default)]
pub struct Related {
    pub listed: Vec<ClientListing>,
    /// Until when a write to a relative, or a loss of records, may have changed what it sets.
    pub(super) disturbed_until: Time,
    /// The same, without the writes that were rejected.
    pub(super) landed_at: Time,
    pub(super) removed_at: Time,
}

#[derive(Clone, Debug)]
pub struct Assessment {
    pub decision: Decision,
    pub pacing: Pacing,
    pub found: Option<Loop>,
    pub since: Time,
    /// The writes that the cloud has accepted since then.
    pub repeats: u32,
    /// The time that the loop took to come round.
    pub period: Duration,
    /// Differs once the record has more to say about the cause.
    pub insight: usize,
}

#[derive(Clone, Debug)]
pub enum Loop {
    Noop(Proof),
    Failing(Failure),
    /// Each write makes a new revision, or a new resource.
    Versions {
        identical: bool,
    },
    Fight(Fight),
}

impl Loop {
    pub fn kind(&self) -> IncidentKind {
        match self {
            Self::Noop(_) => IncidentKind::NoopLoop,
            Self::Failing(_) => IncidentKind::FailingLoop,
            Self::Versions { .. } => IncidentKind::VersionLoop,
            Self::Fight(_) => IncidentKind::Fight,
        }
    }
}

impl Related {
    pub fn add_loss(&mut self, forgotten_at: Time) {
        self.disturbed_until = self.disturbed_until.max(forgotten_at);
        self.landed_at = self.landed_at.max(forgotten_at);
    }

    pub fn add_own_indirect(&mut self, indirect: &IndirectWrites, whole: &Write, intent: &Intent) {
        self.add_inherited_indirect(indirect, whole);
        self.add(indirect.below(whole.fingerprint, intent.reach));
        self.removed_at = indirect.removed_at();
    }

    pub fn add_inherited_indirect(&mut self, indirect: &IndirectWrites, whole: &Write) {
        self.add(indirect.linked(whole.fingerprint));
    }

    pub fn add_ancestor(&mut self, ancestor: &ResourceHistory, whole: &Write, intent: &Intent) {
        self.add(ancestor.activity(|write| {
            // Its descendants came into being with it or after it.
            !write.has_created_resource()
                && (write.spreads || intent.reach == Reach::Everything)
                && whole.intents.iter().all(|member| member.fingerprint != write.fingerprint)
        }));
    }

    fn add(&mut self, activity: Activity) {
        self.disturbed_until = self.disturbed_until.max(activity.until());
        self.landed_at = self.landed_at.max(activity.landed());
    }
}

fn throttle(retry_after: Duration) -> Decision {
    Decision::new(Action::Throttle { retry_after, message: String::new() }, Reason::Repeated)
}

impl ResourceHistory {
    /// Whether [`ResourceHistory::assess`] could have anything to say. Most writes stop here.
    pub fn knows(&self, intent: &Intent) -> bool {
        intent.revision.is_some() || self.write(intent.fingerprint).is_some()
    }

    /// `waived` is a condition to leave out, so that tests can show that it is needed.
    pub fn assess(
        &mut self,
        attempt: &Attempt<'_>,
        related: &Related,
        waived: Option<Condition>,
    ) -> Assessment {
        let Attempt { call, intent, policy, now } = *attempt;
        let fight = self.note_round(attempt, related);
        let mut assessment = Assessment {
            decision: Decision::forward(Reason::New),
            pacing: Pacing::NONE,
            found: None,
            since: Time(0),
            repeats: 0,
            period: Duration::ZERO,
            insight: self.insight(&call.client.name),
        };
        if let Some(write) = self.write(intent.fingerprint) {
            (assessment.decision, assessment.found) =
                self.choose_remedy(write, attempt, related, waived);
            (assessment.since, assessment.period) = (write.since, now.since(write.used_at));
            assessment.repeats = write.repeats;
        }
        if let Some(fight) = fight.filter(|_| assessment.decision.forwards()) {
            (assessment.since, assessment.period) = (fight.since, fight.cycle);
            assessment.found = Some(Loop::Fight(fight));
        } else if let (None, Some(run)) = (&assessment.found, self.piling_up(attempt)) {
            (assessment.since, assessment.period) = (run.since, now.since(run.latest));
            assessment.found = Some(Loop::Versions { identical: false });
        }
        let calls = self.calls;
        let Some(write) = self.write_mut(intent.fingerprint) else { return assessment };
        // Those that come while a probe is in flight are forwarded too, but widen no gap.
        write.probing =
            assessment.decision.reason == Reason::Probe && write.sent_at == write.accepted_at;
        if !assessment.decision.forwards() {
            let success = assessment.decision.reason == Reason::Proven;
            let pace = write.pace(&call.client.name);
            assessment.pacing = pace.plan(success, policy.pace.max_delay, now, calls);
        }
        assessment
    }

    /// Acts on a assessment that spares the cloud. `None` if the record no longer supports it.
    pub fn spare(
        &mut self,
        attempt: &Attempt<'_>,
        related: &Related,
        assessment: &Assessment,
        waived: Option<Condition>,
    ) -> Option<Spared> {
        let Attempt { call, intent, now, .. } = *attempt;
        let (remedy, _) =
            self.choose_remedy(self.write(intent.fingerprint)?, attempt, related, waived);
        if remedy.reason != assessment.decision.reason {
            return None;
        }
        let renew = self.renew(attempt);
        self.use_read(&call.client.name, intent.fingerprint);
        let calls = self.calls;
        let write = self.write_mut(intent.fingerprint)?;
        write.recur(attempt);
        write.pace(&call.client.name).answered(assessment.pacing, now, calls);
        Some(Spared { proved_by: write.proved_by(), renew })
    }

    fn choose_remedy(
        &self,
        write: &WriteHistory,
        attempt: &Attempt<'_>,
        related: &Related,
        waived: Option<Condition>,
    ) -> (Decision, Option<Loop>) {
        let Attempt { call, intent, policy, now } = *attempt;
        if let Some(failure) = &write.failure {
            // A real try is reported when it has failed again.
            if !self.may_replay(write, attempt, related) {
                return (Decision::forward(Reason::Failing), None);
            }
            let remedy = Decision::new(
                Action::Replay { credential_accepted: self.has_accepted_credential(attempt) },
                Reason::FailingLoop,
            );
            return (remedy, Some(Loop::Failing(Failure::clone(failure))));
        }
        let looped = now.since(write.since);
        let repeating = write.repeats > policy.confirmations
            && (looped >= policy.settle || write.repeats >= REPEATS_OF_A_BURST);
        let versions = Loop::Versions { identical: true };
        if intent.revision.is_some() {
            let wait = self.revision_wait(write, attempt, related).filter(|_| repeating);
            let remedy = wait.map_or(Decision::forward(Reason::NewRevision), throttle);
            return (remedy, repeating.then_some(versions));
        }
        if call.kind == Kind::Create && intent.sets.is_empty() {
            // Each may make one more of many like resources, which takes a while.
            let leaking = write.repeats >= REPEATS_OF_A_BURST && looped >= policy.backoff.after;
            return (
                Decision::forward(Condition::Declarative.reason()),
                leaking.then_some(versions),
            );
        }

        let proof = self.prove(write, attempt, related);
        let wait = || self.unproven_wait(write, &proof, attempt, related).filter(|_| repeating);
        let remedy = match proof.failed().find(|&condition| Some(condition) != waived) {
            None => Decision::new(
                Action::Suppress { proved_by: Vec::new(), runs_for: Duration::ZERO },
                Reason::Proven,
            ),
            Some(Condition::NoProbeDue) => Decision::forward(Reason::Probe),
            Some(failed) => wait().map_or(Decision::forward(failed.reason()), throttle),
        };
        let confirmed = proof.meets(Condition::Repeated) && write.repeats > 0;
        let is_loop = repeating || confirmed || !remedy.forwards();
        (remedy, is_loop.then_some(Loop::Noop(proof)))
    }

    fn insight(&self, client: &str) -> usize {
        self.view_for(client)
            .map_or(0, |view| view.moving.len() + view.state.iter().chain(&view.respelled).count())
    }
}

/// What follows from answering a write without the cloud.
pub struct Spared {
    pub proved_by: Vec<TraceRef>,
    /// The resource's scopes are due to be renewed.
    pub renew: bool,
}
