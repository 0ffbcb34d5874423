//! A cluster's record. A resource that keeps data, and a client, have one too once they are held.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::deployment::Slot;
use super::pool::{LAG, Pool};
use super::{Group, Hold};
use crate::model::{Description, IncidentId, Time};
use crate::policy::GuardPolicy;

/// No cloud allows nearly as many in one cluster.
const MOST_POOLS: usize = 1000;
/// A cluster without holds is forgotten this long after it was last heard of.
const RETENTION: Duration = Duration::from_hours(30 * 24);
/// A delete that was forwarded may be sent again for this long.
const DELETE_REPEATS_FOR: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cluster {
    pub(super) identity: Identity,
    pub(super) pools: BTreeMap<SmolStr, Pool>,
    /// Some read has shown all of its pools.
    pub(super) listed: bool,
    /// When each machine's delete was forwarded.
    pub(super) machine_deletes: BTreeMap<String, Time>,
    pub(super) slots: BTreeMap<SmolStr, Slot>,
    pub holds: BTreeMap<IncidentId, Hold>,
    /// When the delete of the whole was forwarded.
    pub(super) deleted: Option<Time>,
    pub(super) expires: Time,
    /// When each part last changed or was removed. Only replicas keep this.
    pub(super) changed: BTreeMap<String, Time>,
}

/// What a read of the cluster itself showed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Identity {
    /// Set where the id does not end in the name.
    pub name: Option<SmolStr>,
    /// A later cluster of the same name has another.
    pub uid: Option<SmolStr>,
}

impl Cluster {
    pub fn expires_at(&self) -> Option<Time> {
        let contents = if self.is_blank() { Time(0) } else { self.expires };
        let delete = self.deleted.map(|at| at + DELETE_REPEATS_FOR).unwrap_or_default();
        self.holds.is_empty().then(|| contents.max(delete).max(self.removals_kept_until()))
    }

    fn is_blank(&self) -> bool {
        self.pools.is_empty()
            && self.machine_deletes.is_empty()
            && self.slots.is_empty()
            && self.identity == Identity::default()
    }

    pub fn weight(&self) -> usize {
        let entries = self.machine_deletes.len() + self.slots.len() + self.changed.len();
        size_of::<Self>() + 768 * self.pools.len() + 2048 * self.holds.len() + 128 * entries
    }

    /// The name that a read has shown, or under which a change is held.
    pub fn name(&self) -> Option<&SmolStr> {
        let held_as = || self.holds.values().next().map(|hold| &hold.proposal.cluster.name);
        self.identity.name.as_ref().or_else(held_as)
    }

    pub(super) fn is_being_deleted(&self, now: Time) -> bool {
        self.deleted.is_some_and(|at| now.since(at) < DELETE_REPEATS_FOR)
    }

    pub fn has_pool(&self, name: &str) -> bool {
        self.pools.get(name).is_some_and(|pool| pool.gone.is_none())
    }

    /// Whether a read has shown that there is no such pool.
    pub fn lacks_pool(&self, name: &str) -> bool {
        self.pools.get(name).map_or(self.listed, |pool| pool.gone.is_some())
    }

    pub fn description(&self, pool: &str) -> Option<&Description> {
        self.pools.get(pool)?.shown.as_ref()
    }

    /// The groups whose sizes [`Cluster::measure`] wants.
    pub fn groups(&self) -> Vec<SmolStr> {
        self.pools.values().flat_map(Pool::groups).map(SmolStr::new).collect()
    }

    pub fn measure(&mut self, groups: &BTreeMap<SmolStr, Group>) {
        self.pools.values_mut().for_each(|pool| pool.measure(groups));
    }

    /// The cluster is gone, so nothing that is known of it applies to a later one of its name.
    pub(super) fn forget(&mut self) {
        let (deleted, changed) = (self.deleted, std::mem::take(&mut self.changed));
        *self = Self { deleted, changed, ..Self::default() };
    }

    pub(super) fn starting_pools(&self, now: Time) -> Vec<SmolStr> {
        let pools = self.pools.iter().filter(|(_, it)| it.starting && it.made > Some(now - LAG));
        pools.map(|(key, pool)| pool.name(key).into()).collect()
    }

    pub(super) fn pool_mut(&mut self, name: &str) -> Option<&mut Pool> {
        let fits = self.pools.len() < MOST_POOLS || self.pools.contains_key(name);
        fits.then(|| self.pools.entry(name.into()).or_default())
    }

    pub(super) fn needs_renewal(&self, now: Time) -> bool {
        self.expires.since(now) < RETENTION / 2 && !self.is_blank()
    }

    /// Drops what no rule will ask for again. It changes nothing on most calls.
    pub(super) fn tidy(&mut self, policy: &GuardPolicy, now: Time) {
        if self.needs_renewal(now) {
            self.expires = now + RETENTION;
        }
        if !self.holds.values().any(Hold::awaits_capacity) {
            let stale = |at: Time| now.since(at) > policy.replacement.window.max(LAG);
            self.pools.retain(|_, pool| match pool.shown {
                Some(_) => !pool.gone.is_some_and(stale),
                None => {
                    let resized = pool
                        .resizing
                        .as_ref()
                        .map(|it| it.at)
                        .or(pool.resized.as_ref().map(|it| it.at));
                    let latest = pool.gone.or(pool.deleted).or(pool.made).or(resized);
                    pool.roll.is_some() || !latest.is_none_or(stale)
                }
            });
        }
        self.machine_deletes.retain(|_, at| now.since(*at) < policy.machine_deletes.per);
        self.slots.retain(|_, slot| slot.is_held(now));
    }
}
