//! What kind of loop a write is part of, if any, and what to do about it.

use std::time::Duration;

use super::pace::Pass;
use super::write_history::{WriteHistory, tokens_of};
use super::{Condition, Failure, Fight, Pacing, Proof, Related, ResourceHistory, Slowing};
use crate::model::{Action, Call, Decision, IncidentKind, Intent, Kind, Reason, Time, TraceRef};
use crate::policy::{LoopPolicy, OnUnproven};

/// So many repeats are a loop however quickly they came.
const REPEATS_OF_A_BURST: u32 = 8;

/// How the names of operations begin that take something away and set no field to say so.
const REMOVING_VERBS: [&str; 8] =
    ["delete", "deregister", "detach", "disassociate", "remove", "revoke", "unassign", "untag"];

/// One member of a write, at one moment.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub call: &'a Call,
    pub intent: &'a Intent,
    pub policy: &'a LoopPolicy,
    pub now: Time,
    /// False in `observe` mode.
    pub enforcing: bool,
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

fn throttle(retry_after: Duration) -> Decision {
    Decision::new(Action::Throttle { retry_after, message: String::new() }, Reason::Repeated)
}

/// Whether each such write leaves one more revision, or one more resource, behind.
fn makes_more(attempt: &Attempt<'_>) -> bool {
    let Attempt { call, intent, .. } = *attempt;
    intent.revision.is_some() || (call.kind == Kind::Create && intent.sets.is_empty())
}

fn removes(attempt: &Attempt<'_>) -> bool {
    let (operation, sets) = (&attempt.call.operation, &attempt.intent.sets);
    let method = operation.rsplit(['.', ':']).next().unwrap_or(operation).to_ascii_lowercase();
    (!sets.is_empty() && sets.iter().all(|set| set.value.is_absent()))
        || REMOVING_VERBS.iter().any(|verb| method.starts_with(verb))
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
        let Attempt { call, intent, now, .. } = *attempt;
        let mut assessment = Assessment {
            decision: Decision::forward(Reason::New),
            pacing: Pacing::default(),
            found: None,
            since: Time(0),
            repeats: 0,
            period: Duration::ZERO,
            insight: self.insight(&call.client.name),
        };
        if self.is_new_life(attempt, related) {
            self.write_mut(intent.fingerprint).into_iter().for_each(WriteHistory::forget_repeats);
            return assessment;
        }
        let fight = self.note_round(attempt, related);
        if let Some(write) = self.write(intent.fingerprint) {
            (assessment.decision, assessment.found) =
                self.choose_remedy(write, attempt, related, waived);
            (assessment.since, assessment.period) = (write.since, now.since(write.used_at));
            // The repeats are those of all clients, and an incident counts only its own.
            let is_shared = write.paces.iter().any(|pace| pace.client != call.client.name);
            assessment.repeats = if is_shared { 0 } else { write.repeats };
            if let Some(Loop::Failing(failure)) = &assessment.found {
                (assessment.since, assessment.repeats) = (failure.since, failure.tries);
            }
        }
        if let Some(fight) = fight.filter(|_| assessment.decision.forwards()) {
            (assessment.since, assessment.period) = (fight.since, fight.cycle);
            assessment.found = Some(Loop::Fight(fight));
        } else if let (None, Some(run)) = (&assessment.found, self.piling_up(attempt)) {
            (assessment.since, assessment.period) = (run.since, now.since(run.latest));
            assessment.found = Some(Loop::Versions { identical: false });
        }
        let Some(pass) = self.pass(attempt, related, &assessment.decision) else {
            return assessment;
        };
        let Some(write) = self.write_mut(intent.fingerprint) else { return assessment };
        // Those that come while a probe is in flight are forwarded too, but widen no gap.
        write.probing =
            assessment.decision.reason == Reason::Probe && write.sent_at == write.accepted_at;
        assessment.pacing = write.pace(&call.client.name, now).arrive(attempt, pass);
        // A request that has come this often is a loop, whatever became of each one.
        if assessment.found.is_none() && assessment.pacing.slowing == Slowing::Active {
            assessment.found = self.write(intent.fingerprint).map(|write| match &write.failure {
                Some(failure) if write.repeats == 0 => Loop::Failing(Failure::clone(failure)),
                _ if makes_more(attempt) => Loop::Versions { identical: true },
                _ => Loop::Noop(self.prove(write, attempt, related)),
            });
        }
        assessment
    }

    /// Whether the client's latest answer to this write was held back, or could have been.
    pub fn slowing(&self, attempt: &Attempt<'_>) -> Slowing {
        let paces = self.write(attempt.intent.fingerprint).map_or(&[][..], |write| &write.paces);
        let own = paces.iter().find(|pace| pace.client == attempt.call.client.name);
        own.map_or(Slowing::Never, |pace| pace.slowing)
    }

    fn pass(&self, attempt: &Attempt<'_>, related: &Related, decision: &Decision) -> Option<Pass> {
        let Attempt { call, intent, policy, .. } = *attempt;
        let write = self.write(intent.fingerprint)?;
        // Waiting between the halves of a pair would make the outage between them longer.
        let others = self.activity(|other| other.fingerprint != write.fingerprint).until();
        let is_paired = others.max(related.disturbed_until) > write.used_at;
        // A heartbeat brings a new time of its own, where a loop sends back the one that it read.
        let is_heartbeat = tokens_of(intent) != write.tokens && !self.has_read_tokens(attempt);
        let is_urgent = call.kind == Kind::Delete
            || intent.renews
            || is_heartbeat
            || (is_paired && removes(attempt));
        let is_made_up = !decision.forwards();
        let is_proven = is_made_up || decision.reason == Reason::Probe;
        Some(Pass {
            may_slow: !is_urgent && (is_proven || policy.unproven != OnUnproven::Flag),
            is_made_up,
            calls: self.calls_since_write.saturating_add(1),
            work: match decision.reason {
                Reason::Proven if !is_urgent => {
                    write.activity.landed().max(self.settled_again_at).since(write.accepted_at)
                }
                _ => Duration::ZERO,
            },
        })
    }

    /// Acts on an assessment that spares the cloud. `None` if the record no longer supports it.
    pub fn spare(
        &mut self,
        attempt: &Attempt<'_>,
        related: &Related,
        assessment: &Assessment,
        waived: Option<Condition>,
    ) -> Option<Spared> {
        let Attempt { call, intent, .. } = *attempt;
        let (remedy, _) =
            self.choose_remedy(self.write(intent.fingerprint)?, attempt, related, waived);
        if remedy.reason != assessment.decision.reason {
            return None;
        }
        let renew = self.renew(attempt);
        self.use_read(&call.client.name, intent.fingerprint);
        self.calls_since_write = 0;
        let write = self.write_mut(intent.fingerprint)?;
        write.recur(attempt);
        Some(Spared { proved_by: write.proved_by(), renew })
    }

    fn choose_remedy(
        &self,
        write: &WriteHistory,
        attempt: &Attempt<'_>,
        related: &Related,
        waived: Option<Condition>,
    ) -> (Decision, Option<Loop>) {
        let Attempt { intent, policy, now, .. } = *attempt;
        if let Some(failure) = &write.failure {
            let found = failure.is_loop(policy).then(|| Loop::Failing(Failure::clone(failure)));
            if !self.may_replay(write, attempt, related) {
                return (Decision::forward(Reason::Failing), found);
            }
            let action =
                Action::Replay { credential_accepted: self.has_accepted_credential(attempt) };
            return (Decision::new(action, Reason::FailingLoop), found);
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
        if makes_more(attempt) {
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
            None => Decision::new(Action::Suppress { proved_by: Vec::new() }, Reason::Proven),
            Some(Condition::NoProbeDue) => Decision::forward(Reason::Probe),
            Some(failed) => wait().map_or(Decision::forward(failed.reason()), throttle),
        };
        let confirmed = proof.meets(Condition::Repeated) && write.repeats > 0;
        // A lease or a heartbeat is meant to repeat.
        let is_loop = (!intent.renews && (repeating || confirmed)) || !remedy.forwards();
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
