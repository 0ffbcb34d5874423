//! Puts one proposal to its cluster's record, and reports the ruling.

use super::rules::{Breach, Cluster, Proposal, RuleContext, Stage, Submission};
use super::{Guards, explain};
use crate::context::Services;
use crate::model::{Action, Decision, IncidentId, IncidentKind, Reason, Time, Verdict};
use crate::policy::{Mode, Policy};
use crate::report::Audit;

/// A proposal that may go on.
pub(super) struct Pass {
    /// The id of the hold that it has, or would have had.
    pub id: IncidentId,
    pub at: Time,
    pub submission: Submission,
}

impl Guards {
    /// `Ok(None)` if the store failed, which lets a change through.
    pub(super) async fn submit(
        &self,
        policy: &Policy,
        proposal: &Proposal,
        stage: Stage,
    ) -> Result<Option<Pass>, Decision> {
        let cluster = &proposal.cluster.id;
        let id = proposal.incident(&self.services.key, IncidentKind::HeldChange);
        let directives = self.directives();
        let (groups, at) = (self.groups_of(cluster), self.services.clock.now());
        let rules = RuleContext { policy, directives: &directives, now: at };
        let step = |cluster: &mut Cluster| {
            cluster.measure(&groups);
            cluster.submit(&id, proposal, rules, stage)
        };
        let submission = match self.revise(cluster, step).await {
            Ok(submission) => submission,
            Err(error) => {
                tracing::warn!(%error, cluster, "a change goes unguarded");
                return Ok(None);
            }
        };
        if stage == Stage::Observe || !submission.ruling.holds() {
            return Ok(Some(Pass { id, at, submission }));
        }

        self.held.insert(cluster.clone());
        let (reporter, breaches) = (&self.services.reporter, &submission.ruling.breaches);
        let earlier = submission.earlier.as_ref();
        let is_retry = earlier.is_some_and(|hold| hold.breaches == *breaches);
        if !(is_retry && reporter.count(&id, Verdict::Held)) {
            let since = earlier.map_or(at, |hold| hold.since);
            reporter.open(explain::finding(id.clone(), proposal, breaches, since, true));
            reporter.count(&id, Verdict::Held);
            self.audit("held", proposal, &id, &guards_of(breaches));
        }
        let message = explain::refusal(Some(&id), proposal, breaches);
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
            reporter.open(explain::finding(id.clone(), proposal, &ruling.breaches, pass.at, false));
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
            let pass = match self.submit(policy, proposal, stage).await {
                Ok(Some(pass)) => pass,
                Err(Decision { action: Action::Hold { message }, .. }) => return Err(message),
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
