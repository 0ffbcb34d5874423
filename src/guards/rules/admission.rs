//! What the guards object to in an edit to a Shoot or a MachineDeployment.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::rollouts::{downgrade, names, scale_to_zero, too_many_rolling};
use super::{Breach, Cluster, Guard, Turn};
use crate::model::Time;
use crate::policy::guards::RolloutsPolicy;

/// The annotation that lists the pools that may disappear, with commas between them.
pub const CONFIRM_REMOVAL: &str = "noopgate/confirm-removal";

/// What an edit to a Kubernetes object does to the pools that it describes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Edit {
    pub rolled: Vec<SmolStr>,
    /// Why a Shoot's worker groups roll.
    pub trigger: RolloutTrigger,
    pub downgraded: Vec<SmolStr>,
    pub emptied: Vec<SmolStr>,
    pub removed: Vec<SmolStr>,
    /// Those of `removed` that need a confirmation and lack it.
    pub unconfirmed: Vec<SmolStr>,
    /// The object is one pool, and is itself deleted.
    pub is_delete: bool,
    /// Set if the object is one pool, which takes turns with others.
    pub turn: Option<Turn>,
}

/// Each has its own way to roll one worker group at a time. An edit with several has the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RolloutTrigger {
    #[default]
    WorkerSetting,
    /// The Shoot's version or kubelet settings, which a worker group can override.
    InheritedSetting,
    ManualRollout,
    CredentialRotation,
    NodeLocalDns,
    /// Gardener's own update, in the Shoot's maintenance window.
    Maintenance,
}

impl Edit {
    pub fn is_empty(&self) -> bool {
        [&self.rolled, &self.downgraded, &self.emptied, &self.removed]
            .iter()
            .all(|it| it.is_empty())
    }
}

/// Returns what the guards object to, and whether the edit is one that a freeze stops.
pub(super) fn judge(
    cluster: &Cluster,
    name: &str,
    edit: &Edit,
    policy: &RolloutsPolicy,
    now: Time,
) -> (Vec<Breach>, bool) {
    // The delete of the cluster itself was judged.
    if edit.is_delete && cluster.is_being_deleted(now) {
        return (Vec::new(), false);
    }
    let is_repair = edit.turn.as_ref().is_some_and(|turn| turn.is_taken(cluster, name, now));
    let too_many = match &edit.turn {
        _ if is_repair => None,
        Some(turn) => too_many_rolling(Guard::Admission, &turn.rivals(cluster, name, now), policy)
            .or_else(|| turn.others_unknown.then(unknown_siblings)),
        None => too_many_groups(edit, policy),
    };
    let breaches = [
        (!edit.unconfirmed.is_empty()).then(|| unconfirmed_removal(edit)),
        too_many,
        (!edit.downgraded.is_empty() && !is_repair).then(|| downgrade(&edit.downgraded)),
        (!edit.emptied.is_empty()).then(|| scale_to_zero(&edit.emptied)),
    ];
    // A freeze does not stand in the way of mending a broken deployment.
    let rolls = !edit.rolled.is_empty() && !edit.turn.iter().any(|turn| turn.own.broken);
    let disrupts = rolls || !edit.removed.is_empty() || !edit.emptied.is_empty();
    (breaches.into_iter().flatten().collect(), disrupts)
}

fn unconfirmed_removal(edit: &Edit) -> Breach {
    let names = names(&edit.unconfirmed);
    let annotation = format!("`{CONFIRM_REMOVAL}: {}`", edit.removed.join(",").escape_debug());
    match edit.is_delete {
        true => Breach::new(
            Guard::UndrainedDelete,
            format!("{names} still has machines, and deleting it drains them all at once"),
            format!("If you mean it, first give it the annotation {annotation}"),
        ),
        false => Breach::new(
            Guard::Admission,
            format!(
                "worker group {names} is renamed or removed, which drains all its nodes at once"
            ),
            format!("Restore the name or, if you mean it, set the annotation {annotation}"),
        ),
    }
}

fn too_many_groups(edit: &Edit, policy: &RolloutsPolicy) -> Option<Breach> {
    let advice = match edit.trigger {
        RolloutTrigger::WorkerSetting => "Change them one at a time",
        RolloutTrigger::InheritedSetting => {
            "They inherit the Shoot's version and kubelet settings. Give each group its present \
             ones under `kubernetes`, then change the groups one at a time"
        }
        RolloutTrigger::ManualRollout => "Name one group at a time in the operation",
        RolloutTrigger::CredentialRotation => {
            "Add `-without-workers-rollout` to the operation, then roll one group at a time with \
             `rotate-rollout-workers=NAME`"
        }
        RolloutTrigger::NodeLocalDns => {
            "Switching node-local DNS rolls them all, so choose a quiet time and approve it"
        }
        // The Shoot's owner chose the window, and Gardener cannot update one group at a time.
        RolloutTrigger::Maintenance => return None,
    };
    (edit.rolled.len() > policy.max.get()).then(|| {
        let (names, max) = (names(&edit.rolled), policy.max);
        let reason = format!("{names} would roll at once, and the limit is {max}");
        Breach::new(Guard::Rollouts, reason, advice)
    })
}

fn unknown_siblings() -> Breach {
    let reason = "noopgate cannot see which other MachineDeployments are rolling";
    Breach::new(Guard::Admission, reason, "Check that noopgate may list them, and try again")
        .unsure()
}
