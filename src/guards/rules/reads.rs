//! What a read shows of each cluster and its pools, and how that moves the cluster's record.

use std::borrow::Cow;

use smol_str::SmolStr;

use super::cluster::Identity;
use super::names::project_in;
use super::pool::{LAG, Pool};
use super::{Cluster, Hold, cluster_id};
use crate::model::{
    Coverage, Description, Facts, Listing, Observation, ObservedResource, Phase, ResourceId, Role,
    Target, Time, scalar_text,
};
use crate::policy::GuardPolicy;

pub struct ClusterRead<'o> {
    pub id: &'o ResourceId,
    /// Set if the cluster itself was read.
    identity: Option<Identity>,
    /// The pools, by the ends of their ids.
    pub(super) shown: Vec<(SmolStr, Cow<'o, Description>)>,
    /// The cloud said that this pool does not exist.
    gone_pool: Option<&'o str>,
    /// The cloud said that the cluster does not exist.
    is_gone: bool,
    /// The cluster has no pools but those that are shown.
    complete: bool,
    /// The facts of one of its pools.
    sample: Option<&'o Facts>,
}

impl<'o> ClusterRead<'o> {
    pub fn all_in(observation: &'o Observation) -> Vec<Self> {
        let missed = |pool: &'o Target| Self {
            gone_pool: Some(pool.id.name()),
            ..Self::of(cluster_id(pool))
        };
        let mut reads = Vec::from_iter(gone(observation, Role::Pool).map(missed));
        let gone_whole = gone(observation, Role::Cluster).or(gone(observation, Role::Data));
        reads.extend(gone_whole.map(|it| Self { is_gone: true, ..Self::of(&it.id) }));
        for observed in observation.shown.iter().filter(|it| is_whole(it)) {
            let ObservedResource { target, state, listed_in } = observed;
            match target.role {
                Some(Role::Cluster) => reads.push(Self::of_cluster(&target.id, &state.facts)),
                Some(Role::Pool) => {
                    // An answer shows the pools of one cluster together.
                    let id = cluster_id(target);
                    let mut read = reads.pop_if(|it| it.id == id).unwrap_or_else(|| Self::of(id));
                    read.shown.push((target.id.name().into(), Cow::Borrowed(state.description())));
                    read.sample = Some(&state.facts);
                    let mut lists = complete_lists(observation);
                    read.complete = lists.any(|it| Some(&it.scope) == listed_in.as_ref());
                    reads.push(read);
                }
                _ => {}
            }
        }
        reads
    }

    fn of(id: &'o ResourceId) -> Self {
        Self {
            id,
            identity: None,
            shown: Vec::new(),
            gone_pool: None,
            is_gone: false,
            complete: false,
            sample: None,
        }
    }

    fn of_cluster(id: &'o ResourceId, facts: &Facts) -> Self {
        let uid = facts.get("uid").map(|uid| scalar_text(uid).into());
        let identity = Some(Identity { name: Description::text(facts, "name"), uid });
        let pools = Description::each(facts, "pools").into_iter();
        let shown: Vec<_> =
            pools.filter_map(|mut pool| Some((pool.name.take()?, Cow::Owned(pool)))).collect();
        Self { identity, complete: !shown.is_empty(), shown, ..Self::of(id) }
    }

    /// False if it shows only that something is missing.
    pub fn shows_any(&self) -> bool {
        !self.shown.is_empty()
            || self.identity.as_ref().is_some_and(|it| *it != Identity::default())
    }

    /// The id of the Google project, as the pools' links name it.
    pub fn project(&self) -> Option<&str> {
        let groups = self.shown.iter().flat_map(|(_, pool)| &pool.groups).map(SmolStr::as_str);
        let own_link = self.sample.and_then(|facts| facts.get("link")?.as_str());
        groups
            .chain(own_link)
            .filter_map(project_in)
            .find(|project| project.parse::<u64>().is_err())
    }
}

impl Cluster {
    /// Whether [`Cluster::see`] would record nothing new.
    pub fn knows(&self, read: &ClusterRead<'_>, now: Time) -> bool {
        let is_known = |(name, shown): &(SmolStr, Cow<'_, Description>)| {
            self.pools.get(name).is_some_and(|pool| pool.is_unchanged_by(shown, now))
        };
        let existing = || self.pools.values().filter(|pool| pool.gone.is_none()).count();
        read.shown.iter().all(is_known)
            && read.identity.as_ref().is_none_or(|identity| *identity == self.identity)
            && (read.gone_pool.is_none() && !read.is_gone)
            && (!read.complete || (self.listed && existing() == read.shown.len()))
            && !self.needs_renewal(now)
    }

    pub fn see(&mut self, read: &ClusterRead<'_>, policy: &GuardPolicy, now: Time) {
        let uids =
            read.identity.as_ref().and_then(|it| it.uid.as_ref()).zip(self.identity.uid.as_ref());
        if read.is_gone || uids.is_some_and(|(shown, known)| shown != known) {
            self.forget();
        }
        read.identity.iter().for_each(|identity| self.identity = identity.clone());
        read.shown.iter().for_each(|(name, shown)| self.see_pool(name, shown, now));
        let mut missing = Vec::from_iter(read.gone_pool.map(SmolStr::new));
        if read.complete {
            self.listed = true;
            let is_shown = |name: &SmolStr| read.shown.iter().any(|(shown, _)| shown == name);
            missing.extend(self.pools.keys().filter(|name| !is_shown(name)).cloned());
        }
        missing.iter().for_each(|name| self.miss_pool(name, now));
        self.tidy(policy, now);
    }

    fn see_pool(&mut self, key: &SmolStr, shown: &Description, now: Time) {
        // A create that gives only a name is recorded under that, until a read shows the pool's id.
        if let Some(name) = shown.name.as_ref().filter(|_| !self.pools.contains_key(key))
            && self.pools.get(name).is_some_and(|asked_for| asked_for.shown.is_none())
        {
            let asked_for = self.pools.remove(name).unwrap_or_default();
            self.pools.insert(key.clone(), asked_for);
        }
        // A pool that appears while a delete waits for capacity was made to provide it.
        let awaited = self.lacks_pool(key) && self.holds.values().any(Hold::awaits_capacity);
        let starting = shown.phase == Some(Phase::Starting);
        let siblings = if starting { self.starting_pools(now) } else { Vec::new() };
        let Some(pool) = self.pool_mut(key) else { return };
        if pool.gone.is_some_and(|gone| now.since(gone) > LAG) && pool.shown.is_some() {
            *pool = Pool::default();
        }
        if pool.made.is_none() && (starting || (awaited && pool.shown.is_none())) {
            (pool.made, pool.siblings) = (Some(now), siblings);
        }
        pool.see(shown, now);
    }

    fn miss_pool(&mut self, name: &str, now: Time) {
        // One whose create is under way may not show yet. It counts as unready all the same.
        if let Some(pool) = self.pool_mut(name).filter(|it| it.shown.is_some() || it.made.is_none())
        {
            pool.gone.get_or_insert(now);
        }
    }
}

/// An error about several resources does not say which of them is gone.
pub fn gone(observation: &Observation, role: Role) -> Option<&Target> {
    let [target] = &observation.missed[..] else { return None };
    (observation.gone && target.role == Some(role)).then_some(target)
}

/// In a masked read, a missing field is not a zero.
pub fn is_whole(observed: &ObservedResource) -> bool {
    match &observed.state.view.coverage {
        Coverage::Whole => true,
        // No mask: the request only had a parameter that the catalog does not know.
        Coverage::Only(fields) => fields.is_empty(),
    }
}

pub fn complete_lists(observation: &Observation) -> impl Iterator<Item = &Listing> {
    observation.listings.iter().filter(|it| it.finished && !it.continued && !it.filtered)
}
