//! A write's way through the guards: an early refusal, and then the commit.

use super::clients::{counted_deletes, counts_deletes};
use super::rules::{Stage, WriteEnd, cluster_id};
use super::settle::Committed;
use super::{Claim, Guards};
use crate::context::Context;
use crate::model::{Decision, Intent, Kind, Role, Verdict, Write};
use crate::policy::Mode;
use crate::policy::guards::GuardAction;

impl Guards {
    /// Refuses early what [`Guards::commit`] would refuse, so that it spends no budget.
    pub async fn decide(&self, cx: &Context<'_>, write: &Write) -> Option<Decision> {
        let may_hold = || {
            self.is_frozen(&cx.call.client.name)
                || write.intents.iter().any(|it| self.may_hold(cx, it))
        };
        if cx.mode != Mode::Enforce || !may_hold() {
            return None;
        }
        // This and the futures below are boxed, so that the future of every other call stays small.
        let ask = Box::pin(async {
            self.services.store.catch_up().await;
            let machines = self.deleted_machines(cx.call.kind, write).await;
            let others = self.proposals(cx, write, machines).await;
            for proposal in self.frozen_write(cx, write).into_iter().chain(others) {
                self.judge(cx.policy, &proposal, Stage::Ask).await?;
            }
            Ok(())
        });
        ask.await.err()
    }

    /// Takes the write's slots and approvals, all or none.
    pub async fn commit(&self, cx: &Context<'_>, write: &Write) -> Result<Claim, Decision> {
        let needs_no_record = !counts_deletes(cx)
            && !self.is_frozen(&cx.call.client.name)
            && match &write.intents[..] {
                [intent] if is_pool_update(cx, intent) => self.passes_unrecorded(cx, intent),
                intents => !intents.iter().any(|intent| is_guarded(cx, intent)),
            };
        if needs_no_record { Ok(Claim::default()) } else { Box::pin(self.claim(cx, write)).await }
    }

    fn may_hold(&self, cx: &Context<'_>, intent: &Intent) -> bool {
        let cluster = || self.cluster_ref(&self.usual_id(cluster_id(&intent.target)));
        let holds_updates = || {
            cx.policy.guards.rollouts.action == GuardAction::Hold
                || (cx.policy.protects_any() && cx.policy.protects(&cluster().name))
                || self.has_directives()
        };
        if is_pool_update(cx, intent) { holds_updates() } else { is_guarded(cx, intent) }
    }

    /// Whether a pool's update changes no node, or is a repeat that could only be flagged.
    fn passes_unrecorded(&self, cx: &Context<'_>, intent: &Intent) -> bool {
        if self.pool_change(cx, intent).is_none() {
            return true;
        }
        let (target, now) = (&intent.target, self.services.clock.now());
        let cluster = self.usual_id(cluster_id(target));
        let flagged_in = self.peek_cluster(cluster.as_str(), |cluster| {
            let last = cluster.repeated_update(target.id.name(), intent.fingerprint, now)?;
            Some(last.flagged_in.clone())
        });
        let count = |incident| self.services.reporter.count(&incident, Verdict::Forwarded);
        flagged_in.flatten().is_some_and(|it| !self.may_hold(cx, intent) && it.is_none_or(count))
    }

    async fn claim(&self, cx: &Context<'_>, write: &Write) -> Result<Claim, Decision> {
        self.services.store.catch_up().await;
        let machines = self.deleted_machines(cx.call.kind, write).await;
        let deletes = counted_deletes(cx, write, &machines);
        let mut claim = Claim {
            committed: Vec::new(),
            machines: machines.known.iter().map(|(id, _)| id.clone()).collect(),
            counted_at: (!deletes.is_empty()).then(|| self.services.clock.now()),
        };
        let mut proposals = Vec::from_iter(self.frozen_write(cx, write));
        proposals.extend(self.proposals(cx, write, machines).await);
        if let Some(at) = claim.counted_at {
            proposals.extend(self.count_deletes(cx, deletes, at).await);
        }
        let mut passed = Vec::new();
        for proposal in proposals {
            match self.judge(cx.policy, &proposal, cx.mode.into()).await {
                Ok(None) => {}
                Ok(Some(pass)) => {
                    let hold = pass
                        .submission
                        .earlier
                        .clone()
                        .filter(|_| !proposal.change.is_about_client());
                    let hold = hold.map(|hold| (pass.id.clone(), hold));
                    claim.committed.push(Committed {
                        proposal,
                        at: pass.at,
                        hold,
                        flagged_in: None,
                    });
                    passed.push(pass);
                }
                Err(refusal) => {
                    self.settle(cx, &claim, WriteEnd::Refused).await;
                    return Err(refusal);
                }
            }
        }
        for (committed, pass) in claim.committed.iter_mut().zip(&passed) {
            committed.flagged_in = self.report_pass(&committed.proposal, pass);
        }
        Ok(claim)
    }
}

fn is_guarded(cx: &Context<'_>, intent: &Intent) -> bool {
    !intent.facts.is_empty()
        || match intent.target.role {
            Some(Role::Pool) => true,
            Some(Role::Machine) => cx.call.kind == Kind::Delete,
            Some(Role::Cluster | Role::Data) => matches!(cx.call.kind, Kind::Create | Kind::Delete),
            Some(Role::Capacity | Role::MachineGroup) | None => false,
        }
}

fn is_pool_update(cx: &Context<'_>, intent: &Intent) -> bool {
    cx.call.kind == Kind::Update && intent.target.role == Some(Role::Pool)
}
