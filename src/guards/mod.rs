//! Joins the guards' rules to the store and the reporter.

pub mod rules;

mod directives;
mod machines;
mod observe;
mod pools;
mod recent;
mod records;
mod repairs;
mod review;
mod submit;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use dashmap::{DashMap, DashSet};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub use directives::{DirectiveError, DirectiveKind};
pub use machines::MachineAlias;

use self::machines::DeletedMachines;
use self::recent::{KnownWrite, Recent};
use crate::context::{Context, Services};
use crate::guards::rules::{Change, Cluster, Directive, Proposal, Stage, WriteEnd};
use crate::model::{
    Action, Decision, IncidentId, Intent, Kind, Outcome, Progress, Reason, ResourceId, Role, Time,
    Verdict, Write,
};
use crate::policy::guards::GuardAction;
use crate::policy::{Mode, Policy};

const TICK: Duration = Duration::from_secs(1);
/// How often the holds that other replicas made are taken up.
const TICKS_BETWEEN_SURVEYS: u32 = 60;

pub struct Guards {
    services: Services,
    recent: Recent,
    /// The clusters that have holds.
    held: DashSet<String>,
    /// Approvals that last as long as the process.
    allowances: Mutex<Vec<Directive>>,
    /// Machines that reads show as off.
    dead: DashMap<ResourceId, repairs::DeadMachine>,
    /// Machines whose nodes are unreachable or drained.
    idle: ArcSwap<HashSet<MachineAlias>>,
}

/// A refusal, with a text that stays the same for as long as its reason does.
#[derive(Clone, Debug)]
pub struct Hold {
    pub incident: IncidentId,
    pub message: String,
}

impl From<Hold> for Decision {
    fn from(Hold { incident, message }: Hold) -> Self {
        Decision::new(Action::Hold { message }, Reason::Guard).in_incident(incident)
    }
}

/// What a forwarded write took, to be given back if the cloud does not carry it out.
#[derive(Default)]
pub struct Claim {
    taken: Vec<Taken>,
    /// Those that it deletes, serving or not.
    machines: Vec<ResourceId>,
}

struct Taken {
    proposal: Proposal,
    at: Time,
    /// The hold that it passed, with any approval.
    hold: Option<(IncidentId, rules::Hold)>,
    flagged: Option<IncidentId>,
}

impl Guards {
    pub fn new(services: &Services) -> Self {
        Self {
            services: services.clone(),
            recent: Recent::new(),
            held: DashSet::new(),
            allowances: Mutex::default(),
            dead: DashMap::new(),
            idle: ArcSwap::default(),
        }
    }

    /// Refuses early what [`Guards::commit`] would refuse, so that it spends no budget.
    pub async fn decide(&self, cx: &Context<'_>, write: &Write) -> Option<Decision> {
        if cx.mode != Mode::Enforce
            || !write.intents.iter().any(is_guarded)
            || self.known(cx, write).is_some()
        {
            return None;
        }
        // Boxed, here and below, so that the future of every other call stays small.
        Box::pin(self.ask(cx, write)).await.err().map(Decision::from)
    }

    async fn ask(&self, cx: &Context<'_>, write: &Write) -> Result<(), Hold> {
        let deleted_machines = self.deleted_machines(cx.call.kind, write).await;
        for proposal in self.proposals(cx, write, deleted_machines).await {
            self.submit(cx.policy, &proposal, Stage::Ask).await?;
        }
        Ok(())
    }

    /// Takes the write's slots and approvals, all or none.
    pub async fn commit(&self, cx: &Context<'_>, write: &Write) -> Result<Claim, Decision> {
        if !write.intents.iter().any(is_guarded) {
            return Ok(Claim::default());
        }
        let Some(known) = self.known(cx, write) else {
            return Ok(Box::pin(self.take(cx, write)).await?);
        };
        if let KnownWrite::Repeat { flagged: Some(incident), .. } = known {
            self.services.reporter.count(&incident, Verdict::Forwarded);
        }
        Ok(Claim::default())
    }

    /// A write that need not be judged again. One that a guard could hold always is.
    fn known(&self, cx: &Context<'_>, write: &Write) -> Option<KnownWrite> {
        let now = self.recent.stamp(self.services.clock.now());
        self.recent.write(write.fingerprint, now).filter(|known| match known {
            KnownWrite::Harmless(_) => true,
            KnownWrite::Repeat { cluster, .. } => {
                cx.policy.guards.rollouts.action != GuardAction::Hold
                    && !cx.policy.protects(cluster)
                    && !self.has_orders()
            }
        })
    }

    async fn take(&self, cx: &Context<'_>, write: &Write) -> Result<Claim, Hold> {
        let mut passed = Vec::new();
        let before = self.recent.stamp(self.services.clock.now());
        let deleted_machines = self.deleted_machines(cx.call.kind, write).await;
        let machines = deleted_machines.known.iter().map(|(id, _)| id.clone()).collect();
        let mut claim = Claim { taken: Vec::new(), machines };
        let proposals = self.proposals(cx, write, deleted_machines).await;
        if proposals.is_empty() && cx.call.kind == Kind::Update {
            self.recent.keep_write(write.fingerprint, KnownWrite::Harmless(before));
        }
        for proposal in proposals {
            match self.submit(cx.policy, &proposal, committing(cx.mode)).await {
                Ok(None) => {}
                Ok(Some(pass)) => {
                    let hold = pass.decision.earlier.clone().map(|hold| (pass.id.clone(), hold));
                    claim.taken.push(Taken { proposal, at: pass.at, hold, flagged: None });
                    passed.push(pass);
                }
                Err(hold) => {
                    self.settle(cx.policy, claim, WriteEnd::Refused).await;
                    return Err(hold);
                }
            }
        }
        for (taken, pass) in claim.taken.iter_mut().zip(&passed) {
            taken.flagged = self.report_pass(&taken.proposal, pass);
        }
        Ok(claim)
    }

    pub async fn finish(&self, cx: &Context<'_>, write: &Write, claim: Claim, outcome: &Outcome) {
        if claim.taken.is_empty() && claim.machines.is_empty() {
            return;
        }
        let ending = match outcome {
            Outcome::Accepted(operation) => match operation.as_ref().map(|it| it.progress) {
                None | Some(Progress::Succeeded) => WriteEnd::Done,
                Some(Progress::Running) => WriteEnd::Started,
                Some(Progress::Failed) => WriteEnd::Refused,
            },
            Outcome::Rejected(_) | Outcome::NotSent => WriteEnd::Refused,
            Outcome::Unknown => WriteEnd::Unknown,
        };
        // A new size is always recorded, since another may have come in between.
        if let [Taken { proposal, at, flagged, .. }] = &claim.taken[..]
            && let Change::UpdatePool { wanted, .. } = &proposal.change
            && wanted.nodes_per_zone.is_none()
            && ending.is_accepted()
        {
            let (cluster, flagged) = (proposal.cluster.name.clone(), flagged.clone());
            self.recent
                .keep_write(write.fingerprint, KnownWrite::Repeat { cluster, flagged, at: *at });
        }
        Box::pin(self.settle(cx.policy, claim, ending)).await;
    }

    async fn settle(&self, policy: &Policy, claim: Claim, ending: WriteEnd) {
        let accepted = ending.is_accepted();
        for Taken { proposal, at, hold, .. } in claim.taken {
            let now = self.services.clock.now();
            let hold = hold.filter(|_| !accepted);
            let end = |cluster: &mut Cluster| {
                cluster.end(&proposal, at, ending, &policy.guards, now);
                if let Some((id, hold)) = &hold {
                    cluster.keep(id, hold.clone());
                }
            };
            if self.revise(&proposal.cluster.id, end).await.is_ok() && hold.is_some() {
                self.held.insert(proposal.cluster.id.clone());
            }
        }
        for machine in claim.machines.iter().filter(|_| accepted) {
            self.forget_machine(machine).await;
        }
    }

    async fn proposals(
        &self,
        cx: &Context<'_>,
        write: &Write,
        deleted_machines: DeletedMachines,
    ) -> Vec<Proposal> {
        let mut proposals = self.machine_proposals(cx, write, deleted_machines).await;
        for intent in write.intents.iter().filter(|it| it.target.role == Some(Role::Pool)) {
            proposals.extend(self.pool_proposal(cx, intent).await);
        }
        proposals
    }

    /// Lifts the holds that have become safe and flags dead machines, until shutdown.
    pub async fn run(
        &self,
        policy: impl Fn() -> Arc<Policy> + Send + Sync,
        shutdown: CancellationToken,
    ) {
        let work = async {
            loop {
                self.survey().await;
                self.sweep_dead_machines();
                for _ in 0..TICKS_BETWEEN_SURVEYS {
                    let policy = policy();
                    self.review_all(&policy).await;
                    self.flag_dead_machines(&policy).await;
                    tokio::time::sleep(TICK).await;
                }
            }
        };
        shutdown.run_until_cancelled(work).await;
    }
}

fn is_guarded(intent: &Intent) -> bool {
    intent.target.role.is_some() || !intent.facts.is_empty()
}

fn committing(mode: Mode) -> Stage {
    if mode == Mode::Enforce { Stage::Commit } else { Stage::Observe }
}
