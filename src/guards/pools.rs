//! From a write to a pool to what it proposes.

use std::collections::BTreeMap;

use smol_str::SmolStr;

use super::Guards;
use super::records::PoolSettings;
use crate::context::Context;
use crate::guards::rules::{Change, Cluster, ClusterRef, Description, Group, Proposal, Subject};
use crate::model::{Hazard, Intent, Kind, Obstacle, Target};

/// A pool's cluster is its parent.
pub(super) fn cluster_of(pool: &Target) -> ClusterRef {
    let parent = pool.ancestors.last().unwrap_or(&pool.root);
    ClusterRef { id: parent.to_string(), name: parent.name().into() }
}

impl Guards {
    pub(super) async fn pool_proposal(
        &self,
        cx: &Context<'_>,
        intent: &Intent,
    ) -> Option<Proposal> {
        let (target, facts) = (&intent.target, &intent.facts);
        let (cluster, name) = (cluster_of(target), target.id.name());
        let mut subjects = vec![Subject { id: target.id.to_string(), name: name.into() }];
        let settings = self.load::<PoolSettings>(target.id.as_str()).await;
        let look = |cluster: Option<&Cluster>| {
            let cluster = cluster.filter(|cluster| cluster.has_pool(name))?;
            Some(cluster.description(name).cloned().unwrap_or_default())
        };
        let known = self.services.store.get(&cluster.id, look).await.ok().flatten();
        let wanted = Description::from(facts);
        let undecoded = intent.obstacle.as_ref().is_some_and(|it| it.hazard == Hazard::Undecoded);

        let change = match cx.call.kind {
            _ if Description::flag(facts, "deletes_machines") => {
                let machine = |name: SmolStr| Subject { id: format!("{}/{name}", target.id), name };
                let mut machines = Description::texts(facts, "machines");
                machines.sort_unstable();
                machines.dedup();
                if machines.is_empty() {
                    Change::DeleteUnknown
                } else {
                    subjects = machines.into_iter().map(machine).collect();
                    Change::DeleteMachines
                }
            }
            Kind::Delete => Change::DeletePool {
                drain: wanted.drain,
                drain_advice: Description::text(facts, "drain_advice"),
            },
            Kind::Create => Change::CreatePool { may_update: false },
            _ if undecoded => Change::UnreadableUpdate,
            _ if Description::flag(facts, "creates") && known.is_none() => {
                Change::CreatePool { may_update: true }
            }
            _ => {
                let rolls =
                    intent.rolls && changes_nodes(intent, &wanted, known, settings.as_ref());
                if !rolls && !wanted.empties() && wanted.nodes_per_zone.is_none() {
                    return None;
                }
                Change::UpdatePool { wanted, rolls }
            }
        };
        Some(Proposal {
            cluster,
            subjects,
            change,
            fingerprint: intent.fingerprint,
            sender: cx.call.into(),
            owner: settings.and_then(|settings| settings.owner).map(|owner| *owner),
        })
    }

    /// The live sizes of a cluster's pools, as far as reads have shown them.
    pub(super) async fn groups_of(&self, cluster: &str) -> BTreeMap<SmolStr, Group> {
        let keys = self.services.store.get(cluster, |it: Option<&Cluster>| it.map(Cluster::groups));
        let mut groups = BTreeMap::new();
        for key in keys.await.ok().flatten().unwrap_or_default() {
            groups.extend(self.load::<Group>(&key).await.map(|group| (key, group)));
        }
        groups
    }
}

/// Controllers send a pool's version and image with updates that change neither.
fn changes_nodes(
    intent: &Intent,
    wanted: &Description,
    known: Option<Description>,
    settings: Option<&PoolSettings>,
) -> bool {
    if intent.sets.iter().any(|set| set.field.is_root()) {
        // A whole pool never equals its read, so only the facts can be compared.
        let Some(known) = known else { return true };
        return wanted.version.is_some() && wanted.version != known.version
            || wanted.machine_type.is_some() && wanted.machine_type != known.machine_type;
    }
    let forced = |it: &Obstacle| matches!(it.hazard, Hazard::SideEffect | Hazard::Force);
    let mut rolling = intent.sets.iter().filter(|set| intent.rolling.contains(&set.field));
    intent.rolling.is_empty()
        || intent.obstacle.as_ref().is_some_and(forced)
        || rolling.any(|set| !settings.is_some_and(|settings| settings.fields.satisfies(set)))
}
