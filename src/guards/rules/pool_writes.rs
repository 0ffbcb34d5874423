//! From a write to a pool to the change that it proposes.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Change, Cluster, Subject};
use crate::model::{
    Description, Digest, Facts, Hazard, Intent, Kind, Outline, Owner, ResourceId, Target, Time,
};

/// A pool's cluster is its parent.
pub fn cluster_id(pool: &Target) -> &ResourceId {
    pool.ancestors.last().unwrap_or(&pool.root)
}

/// A pool's latest whole read, which tells an update that rolls it from one that changes nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PoolSettings {
    pub digest: Digest,
    pub fields: Outline,
    pub owner: Option<Box<Owner>>,
    pub seen: Time,
}

impl PoolSettings {
    /// Controllers send a pool's version and image with updates that change neither.
    pub fn is_kept_by(&self, intent: &Intent) -> bool {
        let hazard = intent.obstacle.as_ref().map(|obstacle| obstacle.hazard);
        let mut rolling = intent.sets.iter().filter(|set| intent.rolling.contains(&set.field));
        !intent.rolling.is_empty()
            && !matches!(hazard, Some(Hazard::SideEffect | Hazard::Force))
            && rolling.all(|set| self.fields.satisfies(set))
    }
}

impl Change {
    /// `None` if no guard could object. `keeps_settings` is [`PoolSettings::is_kept_by`].
    pub fn of_pool(
        kind: Kind,
        intent: &Intent,
        cluster: Option<&Cluster>,
        keeps_settings: bool,
    ) -> Option<Self> {
        let (name, facts) = (intent.target.id.name(), &intent.facts);
        let (wanted, cluster) = (Description::from(facts), cluster.filter(|it| it.has_pool(name)));
        let undecoded = intent.obstacle.as_ref().is_some_and(|it| it.hazard == Hazard::Undecoded);
        Some(match kind {
            _ if Description::flag(facts, "deletes_machines") => {
                match Description::texts(facts, "machines").is_empty() {
                    true => Self::DeleteUnknown,
                    false => Self::DeleteMachines,
                }
            }
            Kind::Delete => {
                let drain_advice = Description::text(facts, "drain_advice");
                Self::DeletePool { drain: wanted.drain, drain_advice }
            }
            Kind::Create => Self::CreatePool { may_update: false },
            _ if undecoded => Self::UnreadableUpdate,
            _ if Description::flag(facts, "creates") && cluster.is_none() => {
                Self::CreatePool { may_update: true }
            }
            _ => {
                let known = cluster.and_then(|it| it.description(name));
                // A whole pool never equals its read, so only the facts can be compared.
                let changes_nodes = match intent.sets.iter().any(|set| set.field.is_root()) {
                    true => wanted.replaces_nodes_of(known),
                    false => !keeps_settings,
                };
                return Self::of_update(wanted, known, intent.rolls && changes_nodes);
            }
        })
    }

    /// The changes to the known pools that a write to their cluster lists. The cloud leaves the
    /// others as they are.
    pub fn of_listed_pools(facts: &Facts, cluster: &Cluster) -> Vec<(SmolStr, Self)> {
        let change = |mut wanted: Description| {
            let name = wanted.name.take()?;
            let known = cluster.description(&name).filter(|_| cluster.has_pool(&name))?;
            let rolls = wanted.replaces_nodes_of(Some(known));
            Some((name, Self::of_update(wanted, Some(known), rolls)?))
        };
        Description::each(facts, "pools").into_iter().filter_map(change).collect()
    }

    fn of_update(wanted: Description, known: Option<&Description>, rolls: bool) -> Option<Self> {
        let differs =
            wanted.nodes.is_some() && known.is_none_or(|known| known.nodes != wanted.nodes);
        let resizes = wanted.nodes_per_zone.is_some() || differs;
        (rolls || resizes || wanted.empties()).then_some(Self::UpdatePool { wanted, rolls })
    }

    /// The pool, or those of its machines that the write deletes.
    pub fn subjects_in_pool(&self, pool: Subject, facts: &Facts) -> Vec<Subject> {
        if *self != Self::DeleteMachines {
            return vec![pool];
        }
        let mut names = Description::texts(facts, "machines");
        names.sort_unstable();
        names.dedup();
        names
            .into_iter()
            .map(|name: SmolStr| Subject { id: format!("{}/{name}", pool.id), name })
            .collect()
    }
}
