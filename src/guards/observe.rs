//! Keeps what reads show of clusters, pools, their groups and machines.

use futures_util::{StreamExt, stream};

use super::Guards;
use super::records::{Name, QuietCluster, RENEW_AFTER};
use super::rules::{
    Cluster, ClusterRead, Group, Machine, NumberedProject, PoolSettings, gone, group_key, is_whole,
};
use crate::context::Context;
use crate::model::{Description, Observation, ObservedResource, Outline, Role, Time};

/// Replicas save this many of a list's members in one round trip.
const SAVED_AT_ONCE: usize = 256;

/// Beyond so many, the record of a cluster that has only been read can be evicted.
const MOST_DURABLE_CLUSTERS: usize = 1000;

impl Guards {
    /// A read that shows nothing new copies no record and writes none.
    pub async fn observe(&self, cx: &Context<'_>, observation: &Observation) {
        let shown = observation.shown.iter().map(|observed| &*observed.target);
        let has_role = shown.chain(&observation.missed).any(|target| target.role.is_some());
        // An empty list matters only where it could end a stalled repair.
        let is_empty_list = observation.shown.is_empty() && !observation.listings.is_empty();
        if !has_role && (!is_empty_list || self.dead.is_empty()) {
            return;
        }
        let now = self.services.clock.now();
        let changed: Vec<_> = observation.shown.iter().filter(|it| self.is_new(it, now)).collect();
        if !changed.is_empty() {
            let see = |observed| self.see(cx, observed, now);
            Box::pin(stream::iter(changed).for_each_concurrent(SAVED_AT_ONCE, see)).await;
        }
        for read in ClusterRead::all_in(observation) {
            let is_known =
                self.peek_cluster(self.usual_id(read.id).as_str(), |it| it.knows(&read, now));
            if is_known != Some(true) || self.services.store.is_partitioned() {
                Box::pin(self.see_cluster(cx, &read)).await;
            }
        }
        let mut vanished = self.unlisted_dead_machines(&cx.call.account, observation);
        vanished.extend(gone(observation, Role::Machine).map(|machine| machine.id.clone()));
        for id in vanished {
            Box::pin(self.forget_machine(&id)).await;
        }
    }

    /// Whether anything follows from this resource's absence from a complete list.
    pub fn is_checked_against_lists(&self, observed: &ObservedResource) -> bool {
        observed.target.role == Some(Role::Pool) || self.dead.contains_key(&observed.target.id)
    }

    async fn see_cluster(&self, cx: &Context<'_>, read: &ClusterRead<'_>) {
        let (store, now) = (&self.services.store, self.services.clock.now());
        if let Some((numbered, project)) = NumberedProject::of(read.id.as_str()).zip(read.project())
        {
            self.save(numbered.number, Name { name: project.into(), seen: now }).await;
        }
        let id = self.usual_id(read.id);
        let id = id.as_str();
        // A durable record is never evicted, so a mistyped name must leave none.
        let has_room = || read.shows_any() && store.count::<Cluster>() < MOST_DURABLE_CLUSTERS;
        if store.contains::<Cluster>(id) || has_room() {
            let step = |cluster: &mut Cluster| {
                cluster.see(read, &cx.policy.guards, now);
                if store.is_partitioned() {
                    cluster.stamp_read(read, now);
                }
            };
            if self.revise_and_report(id, step).await {
                self.review(id, cx.policy).await;
            }
        } else if read.shows_any() || store.contains::<QuietCluster>(id) {
            let step = |quiet: &mut QuietCluster| quiet.0.see(read, &cx.policy.guards, now);
            store.update_here_at_least(id, step).await.ok();
        }
    }

    fn is_new(&self, observed: &ObservedResource, now: Time) -> bool {
        let ObservedResource { target, state, .. } = observed;
        let id = target.id.as_str();
        let current_since = match target.role {
            Some(Role::Capacity) => None,
            _ if !is_whole(observed) => return false,
            Some(Role::Pool) => self
                .peek(id, |kept: &PoolSettings| (kept.digest == state.digest).then_some(kept.seen)),
            Some(Role::Machine) => self.peek(id, |kept: &Machine| {
                let is_same = kept.after_read(target, &state.facts, kept.seen) == *kept;
                (is_same && kept.dead_since.is_none()).then_some(kept.seen)
            }),
            Some(Role::MachineGroup) => None,
            Some(Role::Data) if let Some(name) = Description::text(&state.facts, "name") => {
                self.peek(id, |kept: &Name| (kept.name == name).then_some(kept.seen))
            }
            _ => return false,
        };
        current_since.is_none_or(|seen| now.since(seen) >= RENEW_AFTER)
    }

    async fn see(&self, cx: &Context<'_>, observed: &ObservedResource, now: Time) {
        // The memory store never yields, and other calls share this thread.
        tokio::task::consume_budget().await;
        let ObservedResource { target, state, .. } = observed;
        let id = target.id.as_str();
        match target.role {
            Some(Role::Capacity) if let Some(nodes) = state.description().nodes => {
                self.save(group_key(id), Group { nodes, seen: now }).await;
            }
            Some(Role::Pool) => {
                let (fields, owner) = (Outline::of(&state.tree), state.owner.clone().map(Box::new));
                self.save(id, PoolSettings { digest: state.digest, fields, owner, seen: now })
                    .await;
            }
            Some(Role::Machine) => self.see_machine(cx, target, &state.facts, now).await,
            Some(Role::MachineGroup) => self.see_machine_group(cx, target, &state.facts, now).await,
            Some(Role::Data) if let Some(name) = Description::text(&state.facts, "name") => {
                self.save(id, Name { name, seen: now }).await;
            }
            _ => {}
        }
    }
}
