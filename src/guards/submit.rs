//! Puts one proposal to its cluster's record, and reports the ruling.

use std::time::Duration;

use super::rules::{Breach, Change, Cluster, Proposal, RuleContext, Stage, Submission};
use super::{Guards, explain};
use crate::context::Services;
use crate::model::{Action, Decision, IncidentId, IncidentKind, Reason, Time, Verdict};
use crate::policy::guards::GuardAction;
use crate::policy::{Mode, Policy};
use crate::report::Audit;

/// A delete that waits for the shared store is to be sent again after this long.
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// A proposal that may go on.
pub(super) struct Pass {
    /// The id of the hold that it has, or would have had.
    pub id: IncidentId,
    pub at: Time,
    pub submission: Submission,
}

impl Guards {
    /// As [`Guards::submit`], but a delete waits while this replica may not know of its hold.
    pub(super) async fn judge(
        &self,
        policy: &Policy,
        proposal: &Proposal,
        stage: Stage,
    ) -> Result<Option<Pass>, Decision> {
        let store = &self.services.store;
        let may_lack_its_hold = match proposal.change {
            _ if stage == Stage::Observe || !proposal.change.is_delete() => false,
            Change::MassDelete => false,
            // Another replica may have seen its replacement being made.
            Change::DeletePool { .. }
                if policy.guards.replacement.action == GuardAction::Hold
                    || policy.protects(&proposal.cluster.name) =>
            {
                store.is_partitioned()
            }
            _ => !store.is_loaded(),
        };
        if may_lack_its_hold {
            let asked = self.submit(policy, proposal, Stage::Ask).await?;
            let is_approved = asked.is_some_and(|pass| pass.submission.ruling.excused_by.is_some())
                || self.directives().approves(proposal, self.services.clock.now());
            if !is_approved {
                return Err(self.ask_to_wait(proposal));
            }
        }
        self.submit(policy, proposal, stage).await
    }

    fn ask_to_wait(&self, proposal: &Proposal) -> Decision {
        let Services { reporter, key, clock, .. } = &self.services;
        let id = IncidentId::new(
            key,
            IncidentKind::HeldChange,
            &[b"store", proposal.cluster.id.as_bytes()],
        );
        reporter.record(&id, Verdict::Throttled, || {
            explain::waiting(id.clone(), proposal, clock.now())
        });
        let action =
            Action::Throttle { retry_after: RETRY_AFTER, message: explain::WAITING.into() };
        Decision::new(action, Reason::StoreUnavailable).in_incident(id)
    }

    /// The id of the hold that the change has, or would have.
    fn hold_id(&self, proposal: &Proposal) -> IncidentId {
        let held_as =
            self.peek(&proposal.cluster.id, |it: &Cluster| it.hold_of_delete(proposal).cloned());
        held_as.unwrap_or_else(|| proposal.incident(&self.services.key, IncidentKind::HeldChange))
    }

    /// `Ok(None)` if the store failed, which lets a change through.
    async fn submit(
        &self,
        policy: &Policy,
        proposal: &Proposal,
        stage: Stage,
    ) -> Result<Option<Pass>, Decision> {
        let (cluster, id) = (&proposal.cluster.id, self.hold_id(proposal));
        let (directives, groups) = (self.directives(), self.groups_of(cluster));
        let at = self.services.clock.now();
        let rules = RuleContext { policy, directives: &directives, now: at };
        let step = |cluster: &mut Cluster| {
            cluster.measure(&groups);
            let submission = cluster.submit(&id, proposal, rules, stage);
            if self.services.store.is_partitioned() && submission.ruling.holds() {
                cluster.stamp_hold(&id, at);
            }
            submission
        };
        let submission = match self.revise(cluster, step).await {
            Ok(submission) => submission,
            Err(error) => {
                tracing::warn!(%error, cluster, "a change goes unguarded");
                return Ok(None);
            }
        };
        let refuses = stage != Stage::Observe && submission.ruling.holds();
        let Some(hold) = submission.hold.as_ref().filter(|_| refuses) else {
            return Ok(Some(Pass { id, at, submission }));
        };

        let reporter = &self.services.reporter;
        let is_retry = submission.earlier.as_ref().is_some_and(|earlier| {
            earlier.breaches == hold.breaches && earlier.proposal.subjects == hold.proposal.subjects
        });
        if !(is_retry && reporter.count(&id, Verdict::Held)) {
            reporter.open(explain::held(&id, hold));
            reporter.count(&id, Verdict::Held);
            self.metrics.count(&hold.breaches, true);
            self.audit("held", proposal, &id, &guards_of(&hold.breaches));
        }
        let message = explain::refusal(Some(&id), proposal, &hold.breaches);
        Err(Decision::new(Action::Hold { message }, Reason::Guard).in_incident(id))
    }

    /// Gives the incident that flags it.
    pub(super) fn report_pass(&self, proposal: &Proposal, pass: &Pass) -> Option<IncidentId> {
        let (Services { reporter, key, .. }, ruling) = (&self.services, &pass.submission.ruling);
        let is_lifted = pass.submission.earlier.is_some() && !ruling.holds();
        if let Some(given) = &ruling.excused_by {
            let reason = format!("approved by {}", given.by);
            self.audit("let through", proposal, &pass.id, &reason);
        } else if is_lifted {
            self.audit("let through", proposal, &pass.id, "it has become safe");
        }
        if is_lifted {
            reporter.resolve(&pass.id);
        }
        (!ruling.breaches.is_empty()).then(|| {
            let (id, action) = match ruling.holds() {
                true => (pass.id.clone(), "would have held"),
                false => (proposal.incident(key, IncidentKind::RiskyChange), "flagged"),
            };
            reporter.open(explain::let_through(&id, proposal, &ruling.breaches, pass.at));
            self.metrics.count(&ruling.breaches, false);
            reporter.count(&id, Verdict::Forwarded);
            self.audit(action, proposal, &id, &guards_of(&ruling.breaches));
            id
        })
    }

    /// Judges a change that does not pass through the proxy. It gives the warnings for one that
    /// may go on. A dry run leaves a trace only if it is held, since its sender may never send
    /// the change itself.
    pub async fn admit(
        &self,
        policy: &Policy,
        mode: Mode,
        proposal: &Proposal,
        dry_run: bool,
    ) -> Result<Vec<String>, String> {
        self.services.store.catch_up().await;
        let stage = if dry_run && mode == Mode::Enforce { Stage::Ask } else { mode.into() };
        let ruling = if dry_run && stage == Stage::Observe {
            let id = proposal.incident(&self.services.key, IncidentKind::HeldChange);
            let (directives, now) = (&self.directives(), self.services.clock.now());
            let cluster = self.load::<Cluster>(&proposal.cluster.id).unwrap_or_default();
            cluster.rule(&id, proposal, RuleContext { policy, directives, now })
        } else {
            let pass = match self.judge(policy, proposal, stage).await {
                Ok(Some(pass)) => pass,
                Err(Decision {
                    action: Action::Hold { message } | Action::Throttle { message, .. },
                    ..
                }) => return Err(message),
                _ => return Ok(Vec::new()),
            };
            if !dry_run {
                self.report_pass(proposal, &pass);
            }
            pass.submission.ruling
        };
        Ok(ruling.breaches.iter().map(explain::warning).collect())
    }

    pub(super) fn audit(&self, action: &str, proposal: &Proposal, id: &IncidentId, reason: &str) {
        let (subject, reason, incident) = (&proposal.subject().id, Some(reason), Some(id));
        self.services.reporter.audit(Audit { by: "noopgate", action, subject, reason, incident });
    }
}

fn guards_of(breaches: &[Breach]) -> String {
    breaches.iter().map(|breach| breach.guard.as_str()).collect::<Vec<_>>().join(", ")
}
