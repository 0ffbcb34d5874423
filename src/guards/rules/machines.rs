//! `machine_deletes`: a budget for deleting one cluster's running machines.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Breach, Cluster, ClusterRef, Description, Guard, Phase, Subject};
use crate::model::{Facts, Target, Time};
use crate::policy::guards::MachineDeletesPolicy;
use crate::policy::{Policy, duration};

/// How a Kubernetes node names its machine.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MachineAlias {
    /// The provider, and the last segment of the machine's id.
    Id(SmolStr, SmolStr),
    Name(SmolStr),
}

/// What the latest read showed of a machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub name: SmolStr,
    /// The root of its id, which keeps clusters of the same name apart.
    pub account: SmolStr,
    /// By its tags or labels.
    pub cluster: Option<SmolStr>,
    /// The plain names that a delete by tag can match.
    pub tags: Vec<SmolStr>,
    pub phase: Option<Phase>,
    pub dead_since: Option<Time>,
    pub seen: Time,
}

impl Machine {
    pub fn after_read(&self, target: &Target, facts: &Facts, now: Time) -> Self {
        let phase = Description::from(facts).phase;
        let is_dead = matches!(phase, Some(Phase::Stopped | Phase::Failed));
        Self {
            name: Description::text(facts, "name").unwrap_or_else(|| target.id.name().into()),
            account: target.root.as_str().into(),
            cluster: Description::text(facts, "cluster"),
            tags: Description::texts(facts, "tags"),
            phase,
            dead_since: is_dead.then(|| self.dead_since.unwrap_or(now)),
            seen: now,
        }
    }

    pub fn leave(&mut self) {
        (self.phase, self.dead_since) = (Some(Phase::Leaving), None);
    }

    pub fn is_leaving(&self) -> bool {
        self.phase == Some(Phase::Leaving)
    }

    /// Deleting any other machine costs its cluster nothing.
    pub fn may_serve(&self) -> bool {
        !matches!(self.phase, Some(Phase::Stopped | Phase::Failed | Phase::Leaving))
    }

    /// Without a tag, the machines that match one `protect` pattern are one cluster, wherever
    /// they run.
    pub fn cluster(&self, policy: &Policy) -> Option<ClusterRef> {
        let account = &self.account;
        Some(match &self.cluster {
            Some(tag) => ClusterRef { id: format!("{account}/machines/{tag}"), name: tag.clone() },
            None => {
                let pattern = policy.protecting(&self.name)?;
                ClusterRef { id: format!("machines/{pattern}"), name: pattern.into() }
            }
        })
    }
}

pub(super) fn judge(
    cluster: &Cluster,
    machines: &[Subject],
    policy: &MachineDeletesPolicy,
    now: Time,
) -> Option<Breach> {
    let recent = |at: &Time| now.since(*at) < policy.per;
    let spent = cluster.machine_deletes.values().filter(|at| recent(at)).count();
    let is_repeat =
        |machine: &&Subject| cluster.machine_deletes.get(&machine.id).is_some_and(recent);
    let asked = machines.iter().filter(|machine| !is_repeat(machine)).count();
    (asked > 0 && spent + asked > policy.max).then(|| {
        let (max, per) = (policy.max, duration::format(policy.per));
        let reason = format!("at most {max} of the cluster's running machines may go within {per}");
        let advice = match asked > max {
            true => "Delete fewer machines in one call, or stop them first",
            false => "Wait for the budget to refill",
        };
        Breach::new(Guard::MachineDeletes, reason, advice)
            .with_detail(format!("Deleted within {per}: {spent}. In this request: {asked}."))
    })
}

pub(super) fn unknown() -> Breach {
    let reason = "no read has shown which machines these are, or whether they are running";
    Breach::new(Guard::MachineDeletes, reason, "Let the controller read them first").unsure()
}
