//! `machine_deletes`: a budget for deleting one cluster's running machines.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Breach, Cluster, ClusterRef, Guard, Subject};
use crate::model::{Description, Facts, Phase, ResourceId, Target, Time};
use crate::policy::guards::DeleteBudget;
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
    /// When it was made, or was first seen starting.
    pub born: Option<Time>,
    /// Only its group's reads have shown it.
    pub by_group: bool,
    pub seen: Time,
}

impl Machine {
    pub fn after_read(&self, target: &Target, facts: &Facts, now: Time) -> Self {
        let phase = Description::from(facts).phase;
        let is_starting = phase == Some(Phase::Starting);
        let is_dead = matches!(phase, Some(Phase::Stopped | Phase::Failed));
        Self {
            name: Description::text(facts, "name").unwrap_or_else(|| target.id.name().into()),
            account: target.root.as_str().into(),
            cluster: Description::text(facts, "cluster"),
            tags: Description::texts(facts, "tags"),
            phase,
            dead_since: is_dead.then(|| self.dead_since.unwrap_or(now)),
            born: self.born.or_else(|| created(facts)).or(is_starting.then_some(now)),
            by_group: false,
            seen: now,
        }
    }

    /// The machines that a group lists, by id. Each goes by the group's name and cluster.
    pub fn listed_by(group: &Target, facts: &Facts, now: Time) -> Vec<(ResourceId, Self)> {
        // The machines belong to another service of the same account.
        let account = group.root.as_str().splitn(3, '/').nth(2).unwrap_or_default();
        let template = Description::text(facts, "member_ids").unwrap_or_default();
        let Some((service, collection)) = template.split_once("/*/") else { return Vec::new() };
        let like = Self {
            name: group.id.name().into(),
            account: format!("{service}/{account}").into(),
            cluster: Description::text(facts, "cluster"),
            by_group: true,
            seen: now,
            ..Self::default()
        };
        let member = |member: Description| {
            let id = format!("{}/{collection}/{}", like.account, member.name?);
            Some((id.as_str().into(), Self { phase: member.phase, ..like.clone() }))
        };
        Description::each(facts, "members").into_iter().filter_map(member).collect()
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

    /// It is protected if its tag or its name matches `protect`, since some tags are only ids.
    /// Without a tag, the machines that match one pattern are one cluster, wherever they run.
    pub fn cluster(&self, policy: &Policy) -> Option<ClusterRef> {
        // GKE puts this before the name of the cluster.
        let unprefixed = || policy.protecting(self.name.strip_prefix("gke-")?);
        let pattern = || policy.protecting(&self.name).or_else(unprefixed);
        let Some(tag) = &self.cluster else {
            return pattern()
                .map(|it| ClusterRef { id: format!("machines/{it}"), name: it.into() });
        };
        let name = if policy.protects(tag) { tag } else { pattern().unwrap_or(tag) };
        Some(ClusterRef { id: format!("{}/machines/{tag}", self.account), name: name.into() })
    }
}

/// Clouds give whole seconds, so this is the end of that second.
fn created(facts: &Facts) -> Option<Time> {
    let at: jiff::Timestamp = facts.get("created")?.as_str()?.parse().ok()?;
    Some(Time(at.as_nanosecond().try_into().ok()?) + Duration::from_millis(999))
}

pub(super) fn judge(
    cluster: &Cluster,
    machines: &[Subject],
    policy: &DeleteBudget,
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
            false => "Wait until a new machine runs, or until the earlier deletes no longer count",
        };
        Breach::new(Guard::MachineDeletes, reason, advice).with_detail(format!(
            "Deleted within {per} and not replaced: {spent}. In this request: {asked}."
        ))
    })
}

pub(super) fn unknown() -> Breach {
    let reason = "no read has shown which machines these are, or whether they are running";
    Breach::new(Guard::MachineDeletes, reason, "Let the controller read them first").unsure()
}
