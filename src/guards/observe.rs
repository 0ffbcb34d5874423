//! Keeps what reads show of pools, their groups and machines.

use futures_util::{StreamExt, stream};

use super::Guards;
use super::records::RENEW_AFTER;
use super::rules::{
    Cluster, ClusterRead, Description, Group, Machine, PoolSettings, gone, group_key, is_whole,
};
use crate::context::Context;
use crate::model::{Observation, ObservedResource, Outline, ResourceId, Role, Time};

/// Replicas save this many of a list's members in one round trip.
const SAVED_AT_ONCE: usize = 256;

/// Beyond so many, a cluster is remembered only from its first guarded write on.
const MOST_CLUSTERS_READ: usize = 1000;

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
            if self.peek(read.id.as_str(), |it: &Cluster| Some(it.knows(&read, now))) != Some(true)
            {
                Box::pin(self.see_cluster(cx, &read)).await;
            }
        }
        let mut vanished = self.unlisted_dead_machines(&cx.call.account, observation);
        vanished.extend(gone(observation, Role::Machine).map(|machine| machine.id.clone()));
        for id in vanished {
            Box::pin(self.forget_machine(&id)).await;
        }
    }

    async fn see_cluster(&self, cx: &Context<'_>, read: &ClusterRead<'_>) {
        let (store, id) = (&self.services.store, read.id.as_str());
        // Its record is never evicted, so a mistyped name must leave none.
        let deserves_one = || read.shows_a_pool() && store.count::<Cluster>() < MOST_CLUSTERS_READ;
        if !store.contains::<Cluster>(id) && !deserves_one() {
            return;
        }
        let now = self.services.clock.now();
        let step = |cluster: &mut Cluster| {
            cluster.see(read, &cx.policy.guards, now);
            !cluster.holds.is_empty()
        };
        if self.revise(id, step).await.is_ok_and(|has_holds| has_holds) {
            self.review(id, cx.policy).await;
        }
    }

    fn is_new(&self, observed: &ObservedResource, now: Time) -> bool {
        let ObservedResource { target, state, .. } = observed;
        let current_since = match target.role {
            Some(Role::Capacity) => None,
            Some(Role::Pool) if is_whole(observed) => {
                let seen = |kept: &PoolSettings| (kept.digest == state.digest).then_some(kept.seen);
                self.peek(target.id.as_str(), seen)
            }
            Some(Role::Machine) if is_whole(observed) => {
                self.peek(target.id.as_str(), |kept: &Machine| {
                    let is_same = kept.after_read(target, &state.facts, kept.seen) == *kept;
                    (is_same && kept.dead_since.is_none()).then_some(kept.seen)
                })
            }
            _ => return false,
        };
        current_since.is_none_or(|seen| now.since(seen) >= RENEW_AFTER)
    }

    /// A store that fails leaves the evidence missing, which the rules allow for.
    async fn see(&self, cx: &Context<'_>, observed: &ObservedResource, now: Time) {
        let (store, ObservedResource { target, state, .. }) = (&self.services.store, observed);
        let id = target.id.as_str();
        match target.role {
            Some(Role::Capacity) if let Some(nodes) = Description::from(&state.facts).nodes => {
                store.update(group_key(id), |it| *it = Group { nodes, seen: now }).await.ok();
            }
            Some(Role::Pool) => {
                let (fields, owner) = (Outline::of(&state.tree), state.owner.clone().map(Box::new));
                let settings = PoolSettings { digest: state.digest, fields, owner, seen: now };
                store.update(id, |kept: &mut PoolSettings| kept.clone_from(&settings)).await.ok();
            }
            Some(Role::Machine) => {
                let see = |kept: &mut Machine| {
                    *kept = kept.after_read(target, &state.facts, now);
                    kept.clone()
                };
                match store.update(id, see).await {
                    Ok(machine) if machine.dead_since.is_some() => {
                        let always_on = Description::flag(&state.facts, "always_on");
                        self.see_dead_machine(cx, target, machine, always_on);
                    }
                    _ => self.close_repair(&target.id),
                }
            }
            _ => {}
        }
    }

    pub(super) async fn forget_machine(&self, id: &ResourceId) {
        if self.services.store.contains::<Machine>(id.as_str()) {
            self.services.store.update(id.as_str(), Machine::leave).await.ok();
        }
        self.close_repair(id);
    }
}
