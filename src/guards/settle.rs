//! Records what the cloud made of a forwarded write: its answer, and the end of its operation.

use serde::{Deserialize, Serialize};

use super::Guards;
use super::directives::RECORD_ID;
use super::records::RunningOperation;
use super::rules::{AcceptedUpdate, Change, Cluster, Directives, Hold, Proposal, WriteEnd};
use crate::context::Context;
use crate::model::{IncidentId, OperationStatus, Outcome, Progress, ResourceId, Time};

/// What a forwarded write took, to be given back if the cloud does not carry it out.
#[derive(Default)]
pub struct Claim {
    pub(super) committed: Vec<Committed>,
    /// The machines that it deletes, serving or not.
    pub(super) machines: Vec<ResourceId>,
    /// When it was counted towards `mass_deletes`.
    pub(super) counted_at: Option<Time>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Committed {
    pub proposal: Proposal,
    pub at: Time,
    /// The hold that it passed, with any approval.
    pub hold: Option<(IncidentId, Hold)>,
    pub flagged_in: Option<IncidentId>,
}

impl Guards {
    pub async fn finish(&self, cx: &Context<'_>, claim: Claim, outcome: &Outcome) {
        if claim.committed.is_empty() && claim.machines.is_empty() && claim.counted_at.is_none() {
            return;
        }
        Box::pin(self.settle(cx, &claim, outcome.into())).await;
        let mut committed = claim.committed;
        committed.retain(|it| it.hold.is_some() || it.proposal.change.follows_operation());
        if let Outcome::Accepted(Some(operation)) = outcome
            && operation.progress == Progress::Running
            && !operation.id.is_empty()
            && !committed.is_empty()
        {
            Box::pin(self.save(&operation_key(cx, operation), RunningOperation(committed))).await;
        }
    }

    /// The cloud has answered a poll of one of its operations.
    pub async fn polled(&self, cx: &Context<'_>, operation: &OperationStatus) {
        let key = (operation.progress != Progress::Running).then(|| operation_key(cx, operation));
        if let Some(key) = key.filter(|key| self.services.store.contains::<RunningOperation>(key)) {
            Box::pin(self.end_operation(cx, &key, operation.progress == Progress::Succeeded)).await;
        }
    }

    async fn end_operation(&self, cx: &Context<'_>, key: &str, succeeded: bool) {
        let taken = self.services.store.update_here_at_least(key, std::mem::take).await;
        let RunningOperation(all) = taken.unwrap_or_default();
        for Committed { proposal, at, hold, .. } in all {
            let now = self.services.clock.now();
            let end = |cluster: &mut Cluster| {
                cluster.end_operation(&proposal, at, succeeded, now);
                // Its approval has been used, since the change did go through.
                for (id, hold) in hold.iter().filter(|_| !succeeded) {
                    cluster
                        .holds
                        .entry(id.clone())
                        .or_insert(Hold { approval: None, ..hold.clone() });
                }
            };
            if self.revise_and_report(&proposal.cluster.id, end).await {
                self.review(&proposal.cluster.id, cx.policy).await;
            }
        }
    }

    pub(super) async fn settle(&self, cx: &Context<'_>, claim: &Claim, ending: WriteEnd) {
        let accepted = ending.is_accepted();
        for Committed { proposal, at, hold, flagged_in } in &claim.committed {
            // A new size is always recorded, since another may have come in between.
            let may_repeat = matches!(&proposal.change,
                Change::UpdatePool { wanted, .. } if wanted.nodes_per_zone.is_none());
            let (fingerprint, flagged_in) = (proposal.fingerprint, flagged_in.clone());
            let update = may_repeat.then_some(AcceptedUpdate { fingerprint, at: *at, flagged_in });
            let now = self.services.clock.now();
            let end = |cluster: &mut Cluster| {
                cluster.end(proposal, *at, ending, &cx.policy.guards, now);
                match hold {
                    _ if accepted => cluster.note_update(proposal.pool(), update.clone()),
                    Some((id, hold)) => cluster.keep(id, hold.clone()),
                    None => {}
                }
            };
            self.revise_and_report(&proposal.cluster.id, end).await;
            // The mark keeps a replica that was cut off from giving its own copy back.
            let approval = hold.as_ref().and_then(|(_, hold)| hold.approval.as_ref());
            if let Some(used) = approval.filter(|_| accepted) {
                let mark = |all: &mut Directives| all.end(used);
                self.services.store.update(RECORD_ID, mark).await.ok();
            }
        }
        for machine in claim.machines.iter().filter(|_| accepted) {
            self.forget_machine(machine).await;
        }
        if let Some(at) = claim.counted_at.filter(|_| ending == WriteEnd::Refused) {
            self.uncount_deletes(&cx.call.client.name, at).await;
        }
    }
}

fn operation_key(cx: &Context<'_>, operation: &OperationStatus) -> String {
    format!("{}/{}", cx.call.provider, operation.id)
}
