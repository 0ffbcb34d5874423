//! Keeps what reads show of pools, their groups and machines.

use std::collections::BTreeMap;
use std::mem::replace;

use futures_util::{StreamExt, stream};

use super::Guards;
use super::pools::cluster_of;
use super::records::{PoolSettings, RENEW_AFTER};
use crate::context::Context;
use crate::guards::rules::{Cluster, Description, Group, Machine, group_key};
use crate::model::{
    Coverage, Listing, Observation, ObservedResource, Outline, ResourceId, Role, Target, Time,
};

/// Of one list's members, in a store that is a round trip away.
const LOOKUPS_AT_ONCE: usize = 32;

/// Beyond so many, a cluster is remembered only from its first guarded write on.
const MOST_CLUSTERS_READ: usize = 1000;

/// What one read says about one cluster.
#[derive(Default)]
struct PoolNews<'o> {
    shown: BTreeMap<&'o str, Description>,
    gone: Option<&'o str>,
    complete: bool,
}

impl Guards {
    pub async fn observe(&self, cx: &Context<'_>, observation: &Observation) {
        let shown = observation.shown.iter().map(|observed| &*observed.target);
        let has_role = shown.chain(&observation.missed).any(|target| target.role.is_some());
        // An empty list matters only where it could end a stalled repair.
        let is_empty_list = observation.shown.is_empty() && !observation.listings.is_empty();
        if has_role || (is_empty_list && !self.dead.is_empty()) {
            let stamp = self.recent.stamp(self.services.clock.now());
            if !self.recent.knows_read(observation, stamp) {
                Box::pin(self.take_in(cx, observation)).await;
                self.recent.keep_read(observation, stamp);
            }
        }
    }

    async fn take_in(&self, cx: &Context<'_>, observation: &Observation) {
        let began = self.services.clock.now();
        let see = |observed| self.see(cx, observed, began);
        let observed = stream::iter(&observation.shown);
        match self.services.store.is_shared() {
            true => observed.for_each_concurrent(LOOKUPS_AT_ONCE, see).await,
            false => observed.for_each(see).await,
        }
        for (id, news) in pool_news(observation) {
            // Its record is never evicted, so a mistyped name must leave none.
            let store = &self.services.store;
            let deserves_one =
                || !news.shown.is_empty() && store.count::<Cluster>() < MOST_CLUSTERS_READ;
            if !store.contains::<Cluster>(&id) && !deserves_one() {
                continue;
            }
            let now = self.services.clock.now();
            let step = |cluster: &mut Cluster| {
                for (name, shown) in &news.shown {
                    cluster.see_pool(name, shown, now);
                }
                news.gone.into_iter().for_each(|name| cluster.miss_pool(name, now));
                if news.complete {
                    cluster.see_only(|name| news.shown.contains_key(name), now);
                }
                cluster.tidy(&cx.policy.guards, now);
                !cluster.holds.is_empty()
            };
            if self.revise(&id, step).await.is_ok_and(|has_holds| has_holds) {
                self.review(&id, cx.policy).await;
            }
        }
        let mut vanished = self.unlisted_dead_machines(&cx.call.account, observation);
        vanished.extend(gone(observation, Role::Machine).map(|machine| machine.id.clone()));
        for id in vanished {
            self.forget_machine(&id).await;
        }
    }

    async fn see(&self, cx: &Context<'_>, observed: &ObservedResource, now: Time) {
        let store = &self.services.store;
        let (id, state) = (observed.target.id.as_str(), &observed.state);
        // A store that fails leaves the evidence missing, which the rules allow for.
        match observed.target.role {
            Some(Role::Capacity) => {
                if let Some(nodes) = Description::from(&state.facts).nodes {
                    let seen = |group: &mut Group| replace(group, Group { nodes, seen: now }).nodes;
                    if store.update(group_key(id), seen).await.is_ok_and(|before| before != nodes) {
                        self.recent.note_change();
                    }
                }
            }
            Some(Role::Pool) if is_whole(observed) => {
                let is_current = |kept: Option<&PoolSettings>| {
                    let kept = kept.filter(|kept| now.since(kept.seen) < RENEW_AFTER);
                    kept.is_some_and(|it| it.digest == state.digest)
                };
                if store.get(id, is_current).await.is_ok_and(|current| !current) {
                    let settings = PoolSettings {
                        digest: state.digest,
                        fields: Outline::of(&state.tree),
                        owner: state.owner.clone().map(Box::new),
                        seen: now,
                    };
                    self.change(id, |kept: &mut PoolSettings| *kept = settings.clone()).await.ok();
                }
            }
            Some(Role::Machine) if is_whole(observed) => self.see_machine(cx, observed).await,
            _ => {}
        }
    }

    async fn see_machine(
        &self,
        cx: &Context<'_>,
        ObservedResource { target, state, .. }: &ObservedResource,
    ) {
        let (store, id, now) =
            (&self.services.store, target.id.as_str(), self.services.clock.now());
        let look = |kept: Option<&Machine>| {
            let mut machine = kept.cloned().unwrap_or_default();
            let renewed = machine.seen;
            machine.see(target, &state.facts, now);
            machine.seen = if now.since(renewed) < RENEW_AFTER { renewed } else { now };
            (kept != Some(&machine), machine)
        };
        let Ok((changed, machine)) = store.get(id, look).await else { return };
        if changed {
            self.change(id, |kept: &mut Machine| *kept = machine.clone()).await.ok();
        }
        if machine.dead_since.is_some() {
            let always_on = Description::flag(&state.facts, "always_on");
            self.see_dead_machine(cx, target, machine, always_on);
        } else if changed {
            self.close_repair(&target.id);
        }
    }

    pub(super) async fn forget_machine(&self, id: &ResourceId) {
        if self.services.store.contains::<Machine>(id.as_str()) {
            self.change(id.as_str(), Machine::leave).await.ok();
        }
        self.close_repair(id);
    }
}

fn pool_news(observation: &Observation) -> BTreeMap<String, PoolNews<'_>> {
    let mut news = BTreeMap::<String, PoolNews>::new();
    let complete = |scope: Option<&ResourceId>| {
        complete_lists(observation).any(|listing| Some(&listing.scope) == scope)
    };
    let pools = observation.shown.iter().filter(|it| it.target.role == Some(Role::Pool));
    for observed in pools.filter(|observed| is_whole(observed)) {
        let cluster = news.entry(cluster_of(&observed.target).id).or_default();
        cluster.shown.insert(observed.target.id.name(), (&observed.state.facts).into());
        cluster.complete = complete(observed.listed_in.as_ref());
    }
    if let Some(pool) = gone(observation, Role::Pool) {
        news.entry(cluster_of(pool).id).or_default().gone = Some(pool.id.name());
    }
    news
}

/// An error about several resources does not say which of them is gone.
fn gone(observation: &Observation, role: Role) -> Option<&Target> {
    let [target] = &observation.missed[..] else { return None };
    (observation.gone && target.role == Some(role)).then_some(target)
}

/// In a masked read, a missing field is not a zero.
fn is_whole(observed: &ObservedResource) -> bool {
    match &observed.state.view.coverage {
        Coverage::Whole => true,
        // No mask: the request only had a parameter that the catalog does not know.
        Coverage::Only(fields) => fields.is_empty(),
    }
}

pub(super) fn complete_lists(observation: &Observation) -> impl Iterator<Item = &Listing> {
    observation.listings.iter().filter(|it| it.finished && !it.continued && !it.filtered)
}
