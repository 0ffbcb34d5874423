//! A write's way through the guards: an early refusal, the commit, and the cloud's answer.

use super::Guards;
use super::rules::{
    AcceptedUpdate, Change, Cluster, Hold, PoolSettings, Proposal, Stage, WriteEnd, cluster_id,
};
use crate::context::Context;
use crate::model::{
    Decision, IncidentId, Intent, Kind, Outcome, ResourceId, Role, Time, Verdict, Write,
};
use crate::policy::guards::GuardAction;
use crate::policy::{Mode, Policy};

/// What a forwarded write took, to be given back if the cloud does not carry it out.
#[derive(Default)]
pub struct Claim {
    committed: Vec<Committed>,
    /// The machines that it deletes, serving or not.
    machines: Vec<ResourceId>,
}

struct Committed {
    proposal: Proposal,
    at: Time,
    /// The hold that it passed, with any approval.
    hold: Option<(IncidentId, Hold)>,
    flagged_in: Option<IncidentId>,
}

impl Guards {
    /// Refuses early what [`Guards::commit`] would refuse, so that it spends no budget.
    pub async fn decide(&self, cx: &Context<'_>, write: &Write) -> Option<Decision> {
        if cx.mode != Mode::Enforce || !write.intents.iter().any(|it| self.may_hold(cx, it)) {
            return None;
        }
        // This and the futures below are boxed, so that the future of every other call stays small.
        let ask = Box::pin(async {
            for proposal in self.proposals(cx, write).await.0 {
                self.submit(cx.policy, &proposal, Stage::Ask).await?;
            }
            Ok(())
        });
        ask.await.err()
    }

    /// Takes the write's slots and approvals, all or none.
    pub async fn commit(&self, cx: &Context<'_>, write: &Write) -> Result<Claim, Decision> {
        match &write.intents[..] {
            intents if !intents.iter().any(is_guarded) => Ok(Claim::default()),
            [intent] if self.passes_unrecorded(cx, intent) => Ok(Claim::default()),
            _ => Box::pin(self.claim(cx, write)).await,
        }
    }

    pub async fn finish(&self, cx: &Context<'_>, claim: Claim, outcome: &Outcome) {
        if !claim.committed.is_empty() || !claim.machines.is_empty() {
            Box::pin(self.settle(cx.policy, claim, outcome.into())).await;
        }
    }

    fn may_hold(&self, cx: &Context<'_>, intent: &Intent) -> bool {
        let holds_updates = || {
            cx.policy.guards.rollouts.action == GuardAction::Hold
                || cx.policy.protects(cluster_id(&intent.target).name())
                || self.has_directives()
        };
        if is_pool_update(cx, intent) { holds_updates() } else { is_guarded(intent) }
    }

    /// Whether it is a pool's update that changes no node, or a repeat that could only be flagged.
    fn passes_unrecorded(&self, cx: &Context<'_>, intent: &Intent) -> bool {
        if !is_pool_update(cx, intent) {
            return false;
        }
        if self.pool_change(cx, intent).is_none() {
            return true;
        }
        let (target, now) = (&intent.target, self.services.clock.now());
        let flagged_in = self.peek(cluster_id(target).as_str(), |cluster: &Cluster| {
            let last = cluster.repeated_update(target.id.name(), intent.fingerprint, now)?;
            Some(last.flagged_in.clone())
        });
        let count = |incident| self.services.reporter.count(&incident, Verdict::Forwarded);
        flagged_in.is_some_and(|it| !self.may_hold(cx, intent) && it.is_none_or(count))
    }

    async fn claim(&self, cx: &Context<'_>, write: &Write) -> Result<Claim, Decision> {
        let (proposals, machines) = self.proposals(cx, write).await;
        let (mut claim, mut passed) = (Claim { committed: Vec::new(), machines }, Vec::new());
        for proposal in proposals {
            match self.submit(cx.policy, &proposal, cx.mode.into()).await {
                Ok(None) => {}
                Ok(Some(pass)) => {
                    let hold = pass.submission.earlier.clone().map(|hold| (pass.id.clone(), hold));
                    claim.committed.push(Committed {
                        proposal,
                        at: pass.at,
                        hold,
                        flagged_in: None,
                    });
                    passed.push(pass);
                }
                Err(refusal) => {
                    self.settle(cx.policy, claim, WriteEnd::Refused).await;
                    return Err(refusal);
                }
            }
        }
        for (committed, pass) in claim.committed.iter_mut().zip(&passed) {
            committed.flagged_in = self.report_pass(&committed.proposal, pass);
        }
        Ok(claim)
    }

    async fn settle(&self, policy: &Policy, claim: Claim, ending: WriteEnd) {
        let accepted = ending.is_accepted();
        for Committed { proposal, at, hold, flagged_in } in claim.committed {
            let (hold, now) = (hold.filter(|_| !accepted), self.services.clock.now());
            // A new size is always recorded, since another may have come in between.
            let may_repeat = matches!(&proposal.change,
                Change::UpdatePool { wanted, .. } if wanted.nodes_per_zone.is_none());
            let update = AcceptedUpdate { fingerprint: proposal.fingerprint, at, flagged_in };
            let end = |cluster: &mut Cluster| {
                cluster.end(&proposal, at, ending, &policy.guards, now);
                if accepted {
                    cluster
                        .note_update(&proposal.subject().name, may_repeat.then(|| update.clone()));
                }
                hold.iter().for_each(|(id, hold)| cluster.keep(id, hold.clone()));
            };
            if self.revise(&proposal.cluster.id, end).await.is_ok() && hold.is_some() {
                self.held.insert(proposal.cluster.id.clone());
            }
        }
        for machine in claim.machines.iter().filter(|_| accepted) {
            self.forget_machine(machine).await;
        }
    }

    /// Also gives the known machines that the write deletes.
    async fn proposals(&self, cx: &Context<'_>, write: &Write) -> (Vec<Proposal>, Vec<ResourceId>) {
        self.services.store.catch_up().await;
        let deleted = self.deleted_machines(cx.call.kind, write).await;
        let machines = deleted.known.iter().map(|(id, _)| id.clone()).collect();
        let mut proposals = self.machine_proposals(cx, write, deleted).await;
        for intent in write.intents.iter().filter(|it| it.target.role == Some(Role::Pool)) {
            let owner = |it: &PoolSettings| it.owner.as_deref().cloned();
            proposals.extend(self.pool_change(cx, intent).map(|change| Proposal {
                cluster: cluster_id(&intent.target).into(),
                subjects: change.subjects_in_pool(intent),
                change,
                fingerprint: intent.fingerprint,
                sender: cx.call.into(),
                owner: self.peek(intent.target.id.as_str(), owner),
            }));
        }
        (proposals, machines)
    }

    fn pool_change(&self, cx: &Context<'_>, intent: &Intent) -> Option<Change> {
        let is_kept = |settings: &PoolSettings| Some(settings.is_kept_by(intent));
        let keeps_settings = self.peek(intent.target.id.as_str(), is_kept) == Some(true);
        let change = |it: Option<&_>| Change::of_pool(cx.call.kind, intent, it, keeps_settings);
        self.services.store.peek(cluster_id(&intent.target).as_str(), change).ok()?
    }
}

fn is_guarded(intent: &Intent) -> bool {
    intent.target.role.is_some() || !intent.facts.is_empty()
}

fn is_pool_update(cx: &Context<'_>, intent: &Intent) -> bool {
    cx.call.kind == Kind::Update && intent.target.role == Some(Role::Pool)
}
