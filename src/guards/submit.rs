//! Puts one proposal to its cluster's record, and reports the decision.

use super::{Guards, Hold, committing};
use crate::guards::rules::{self, Breach, Change, Cluster, Proposal, Rules, Stage, Submission};
use crate::model::{IncidentId, IncidentKind, Time, Verdict};
use crate::policy::{Mode, Policy};
use crate::report::Audit;

/// A proposal that may go on.
pub(super) struct Pass {
    /// Of the hold that it has, or would have had.
    pub id: IncidentId,
    pub at: Time,
    pub decision: Submission,
}

impl Guards {
    /// `Ok(None)` if the store failed, which lets a change through.
    pub(super) async fn submit(
        &self,
        policy: &Policy,
        proposal: &Proposal,
        stage: Stage,
    ) -> Result<Option<Pass>, Hold> {
        let cluster = &proposal.cluster.id;
        let id = proposal.incident(&self.services.key, IncidentKind::HeldChange);
        let orders = self.orders_in_force().await;
        let groups = match proposal.change {
            Change::DeletePool { .. } | Change::UpdatePool { .. } => self.groups_of(cluster).await,
            _ => Default::default(),
        };
        let at = self.services.clock.now();
        let step = |cluster: &mut Cluster| {
            cluster.measure(&groups);
            cluster.submit(&id, proposal, Rules { policy, orders: &orders, now: at }, stage)
        };
        let decision = match self.revise(cluster, step).await {
            Ok(decision) => decision,
            Err(error) => {
                tracing::warn!(%error, cluster, "a change goes unguarded");
                return Ok(None);
            }
        };
        if stage == Stage::Observe || !decision.ruling.holds() {
            return Ok(Some(Pass { id, at, decision }));
        }

        self.held.insert(cluster.clone());
        let (reporter, breaches) = (&self.services.reporter, &decision.ruling.breaches);
        let earlier = decision.earlier.as_ref();
        let is_retry = earlier.is_some_and(|hold| hold.breaches == *breaches);
        if !(is_retry && reporter.count(&id, Verdict::Held)) {
            let since = earlier.map_or(at, |hold| hold.since);
            reporter.open(rules::finding(id.clone(), proposal, breaches, since, true));
            reporter.count(&id, Verdict::Held);
            self.audit("held", proposal, &id, &guards_of(breaches));
        }
        Err(Hold { message: rules::refusal(Some(&id), proposal, breaches), incident: id })
    }

    /// Gives the incident that flags it.
    pub(super) fn report_pass(&self, proposal: &Proposal, pass: &Pass) -> Option<IncidentId> {
        let (reporter, Submission { ruling, earlier }) = (&self.services.reporter, &pass.decision);
        if let Some(signature) = &ruling.excused_by {
            let reason = format!("approved by {}", signature.by);
            self.audit("let through", proposal, &pass.id, &reason);
        } else if earlier.is_some() && !ruling.holds() {
            self.audit("let through", proposal, &pass.id, "it has become safe");
        }
        if earlier.is_some() && !ruling.holds() {
            reporter.resolve(&pass.id);
        }
        (!ruling.breaches.is_empty()).then(|| {
            let (id, action) = match ruling.holds() {
                true => (pass.id.clone(), "would have held"),
                false => {
                    (proposal.incident(&self.services.key, IncidentKind::RiskyChange), "flagged")
                }
            };
            reporter.open(rules::finding(id.clone(), proposal, &ruling.breaches, pass.at, false));
            reporter.count(&id, Verdict::Forwarded);
            self.audit(action, proposal, &id, &guards_of(&ruling.breaches));
            id
        })
    }

    /// Judges a change that does not pass through the proxy. It gives the warnings for one that
    /// may go on. A dry run leaves no trace.
    pub async fn admit(
        &self,
        policy: &Policy,
        mode: Mode,
        proposal: &Proposal,
        dry_run: bool,
    ) -> Result<Vec<String>, String> {
        let ruling = if dry_run {
            let id = proposal.incident(&self.services.key, IncidentKind::HeldChange);
            let orders = self.orders_in_force().await;
            let cluster = self.load::<Cluster>(&proposal.cluster.id).await.unwrap_or_default();
            let rules = Rules { policy, orders: &orders, now: self.services.clock.now() };
            let ruling = cluster.rule(&id, proposal, rules);
            if ruling.holds() && mode == Mode::Enforce {
                return Err(rules::refusal(None, proposal, &ruling.breaches));
            }
            ruling
        } else {
            let submitted = self.submit(policy, proposal, committing(mode)).await;
            let Some(pass) = submitted.map_err(|hold| hold.message)? else { return Ok(Vec::new()) };
            self.report_pass(proposal, &pass);
            pass.decision.ruling
        };
        Ok(ruling.breaches.iter().map(rules::warning).collect())
    }

    pub(super) fn audit(&self, action: &str, proposal: &Proposal, id: &IncidentId, reason: &str) {
        self.services.reporter.audit(Audit {
            by: "noopgate",
            action,
            subject: &proposal.subject().id,
            reason: Some(reason),
            incident: Some(id),
        });
    }
}

fn guards_of(breaches: &[Breach]) -> String {
    breaches.iter().map(|breach| breach.guard.as_str()).collect::<Vec<_>>().join(", ")
}
