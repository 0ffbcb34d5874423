//! A cluster's record, and how reads and forwarded writes move it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::deployment::Slot;
use super::pool::{LAG, Pool, Roll};
use super::{AcceptedUpdate, Change, ClusterRead, Description, Group, Hold, Phase, Proposal};
use crate::model::{Digest, IncidentId, Outcome, Progress, Time};
use crate::policy::GuardPolicy;

/// No cloud allows nearly as many in one cluster.
const MOST_POOLS: usize = 1000;
/// Deletes beyond the budget are counted only up to this number.
const MOST_EXCESS_DELETES: usize = 256;
/// The same rollout, sent again within this long, is not a new one.
const REPEATS_WITHIN: Duration = Duration::from_secs(60);
/// A cluster without holds is forgotten this long after it was last heard of.
const RETENTION: Duration = Duration::from_hours(30 * 24);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cluster {
    pub(super) pools: BTreeMap<SmolStr, Pool>,
    /// Some read has shown all of its pools.
    listed: bool,
    /// When each machine's delete was forwarded.
    pub(super) machine_deletes: BTreeMap<String, Time>,
    pub(super) slots: BTreeMap<SmolStr, Slot>,
    pub holds: BTreeMap<IncidentId, Hold>,
    expires: Time,
}

/// What became of a forwarded change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteEnd {
    Done,
    /// Accepted, and still under way.
    Started,
    /// It is certain that nothing happened.
    Refused,
    Unknown,
}

impl From<&Outcome> for WriteEnd {
    fn from(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Accepted(operation) => match operation.as_ref().map(|it| it.progress) {
                None | Some(Progress::Succeeded) => Self::Done,
                Some(Progress::Running) => Self::Started,
                Some(Progress::Failed) => Self::Refused,
            },
            Outcome::Rejected(_) | Outcome::NotSent => Self::Refused,
            Outcome::Unknown => Self::Unknown,
        }
    }
}

impl WriteEnd {
    pub fn is_accepted(self) -> bool {
        matches!(self, Self::Done | Self::Started)
    }
}

impl Cluster {
    pub fn expires_at(&self) -> Option<Time> {
        self.holds.is_empty().then_some(if self.is_blank() { Time(0) } else { self.expires })
    }

    fn is_blank(&self) -> bool {
        self.pools.is_empty() && self.machine_deletes.is_empty() && self.slots.is_empty()
    }

    pub fn weight(&self) -> usize {
        let entries = self.machine_deletes.len() + self.slots.len();
        size_of::<Self>() + 640 * self.pools.len() + 2048 * self.holds.len() + 128 * entries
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

    /// Whether [`Cluster::see`] would record nothing new.
    pub fn knows(&self, read: &ClusterRead<'_>, now: Time) -> bool {
        let is_known = |(name, shown): &(&str, Description)| {
            self.pools.get(*name).is_some_and(|pool| pool.is_unchanged_by(shown, now))
        };
        let existing = || self.pools.values().filter(|pool| pool.gone.is_none()).count();
        read.shown.iter().all(is_known)
            && read.gone.is_none()
            && (!read.complete || (self.listed && existing() == read.shown.len()))
            && self.expires.since(now) >= RETENTION / 2
    }

    pub fn see(&mut self, read: &ClusterRead<'_>, policy: &GuardPolicy, now: Time) {
        read.shown.iter().for_each(|(name, shown)| self.see_pool(name, shown, now));
        let mut missing = Vec::from_iter(read.gone.map(SmolStr::new));
        if read.complete {
            self.listed = true;
            let is_shown = |name: &str| read.shown.iter().any(|(shown, _)| *shown == name);
            missing.extend(self.pools.keys().filter(|name| !is_shown(name)).cloned());
        }
        missing.iter().for_each(|name| self.miss_pool(name, now));
        self.tidy(policy, now);
    }

    /// The pool's latest update, if it was this very request and was accepted a moment ago.
    pub fn repeated_update(
        &self,
        pool: &str,
        request: Digest,
        now: Time,
    ) -> Option<&AcceptedUpdate> {
        let last = self.pools.get(pool)?.last_update.as_ref();
        last.filter(|last| last.fingerprint == request && now.since(last.at) < REPEATS_WITHIN)
    }

    pub fn note_update(&mut self, pool: &str, update: Option<AcceptedUpdate>) {
        self.pools.get_mut(pool).into_iter().for_each(|pool| pool.last_update = update.clone());
    }

    fn see_pool(&mut self, name: &str, shown: &Description, now: Time) {
        // A pool that appears while a delete waits for capacity was made to provide it.
        let awaited = self.lacks_pool(name) && self.holds.values().any(Hold::awaits_capacity);
        let starting = shown.phase == Some(Phase::Starting);
        let siblings = if starting { self.starting_pools(now) } else { Vec::new() };
        let Some(pool) = self.pool_mut(name) else { return };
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

    fn starting_pools(&self, now: Time) -> Vec<SmolStr> {
        let pools = self.pools.iter().filter(|(_, it)| it.starting && it.made > Some(now - LAG));
        pools.map(|(name, _)| name.clone()).collect()
    }

    fn pool_mut(&mut self, name: &str) -> Option<&mut Pool> {
        let fits = self.pools.len() < MOST_POOLS || self.pools.contains_key(name);
        fits.then(|| self.pools.entry(name.into()).or_default())
    }

    /// Drops what no rule will ask for again. It changes nothing on most calls.
    pub fn tidy(&mut self, policy: &GuardPolicy, now: Time) {
        if !self.is_blank() && self.expires.since(now) < RETENTION / 2 {
            self.expires = now + RETENTION;
        }
        if !self.holds.values().any(Hold::awaits_capacity) {
            let stale = |at: Time| now.since(at) > policy.replacement.window.max(LAG);
            self.pools.retain(|_, pool| match pool.shown {
                Some(_) => !pool.gone.is_some_and(stale),
                None => {
                    pool.roll.is_some()
                        || !pool.gone.or(pool.deleted).or(pool.made).is_none_or(stale)
                }
            });
        }
        self.machine_deletes.retain(|_, at| now.since(*at) < policy.machine_deletes.per);
        self.slots.retain(|_, slot| slot.is_held(now));
    }

    /// Records a change as it is forwarded, so that a concurrent one sees it. A repeat adds nothing.
    pub(super) fn begin(&mut self, proposal: &Proposal, policy: &GuardPolicy, now: Time) {
        let name = &proposal.subject().name;
        match &proposal.change {
            Change::CreatePool { .. } if !self.pools.get(name).is_some_and(Pool::is_staying) => {
                let siblings = self.starting_pools(now);
                if let Some(pool) = self.pool_mut(name) {
                    *pool = Pool { made: Some(now), starting: true, siblings, ..Pool::default() };
                }
            }
            Change::UpdatePool { wanted, rolls: true } => {
                if let Some(pool) = self.pool_mut(name) {
                    let moves =
                        |from: &&SmolStr| wanted.version.as_ref().is_some_and(|to| to != *from);
                    let from = pool.version().filter(moves).cloned();
                    pool.roll.get_or_insert(Roll { began: now, answered: false, from });
                }
            }
            Change::DeletePool { .. } => {
                self.pool_mut(name).map(|pool| pool.deleted.get_or_insert(now));
            }
            Change::DeleteMachines => {
                let most = policy.machine_deletes.max.saturating_add(MOST_EXCESS_DELETES);
                for machine in &proposal.subjects {
                    self.machine_deletes.entry(machine.id.clone()).or_insert(now);
                    if self.machine_deletes.len() > most {
                        let oldest = self.machine_deletes.iter().min_by_key(|(_, at)| **at);
                        let oldest = oldest.map(|(id, _)| id.clone()).unwrap_or_default();
                        self.machine_deletes.remove(&oldest);
                    }
                }
            }
            Change::Edit(edit) => {
                self.slots.extend(edit.turn.iter().map(|turn| (name.clone(), turn.slot(now))));
            }
            _ => {}
        }
        self.tidy(policy, now);
    }

    /// Confirms or takes back what [`Cluster::submit`] recorded at `began`.
    pub fn end(
        &mut self,
        proposal: &Proposal,
        began: Time,
        ending: WriteEnd,
        policy: &GuardPolicy,
        now: Time,
    ) {
        if ending == WriteEnd::Refused {
            return self.take_back(proposal, began);
        }
        // An identical request may have been refused meanwhile, which took the record of it back.
        self.begin(proposal, policy, began);
        let Some(pool) = self.pools.get_mut(&proposal.subject().name) else { return };
        match &proposal.change {
            Change::CreatePool { .. } if ending == WriteEnd::Done => pool.starting = false,
            Change::UpdatePool { wanted, .. } => {
                pool.roll.iter_mut().for_each(|roll| roll.answered = true);
                if let Some(nodes) = wanted.nodes_per_zone
                    && ending.is_accepted()
                    && pool.resize(nodes, now)
                {
                    // The new nodes count only once a read shows the pool at rest again.
                    pool.shown.iter_mut().for_each(|shown| shown.phase = Some(Phase::Busy));
                }
            }
            _ => {}
        }
    }

    fn take_back(&mut self, proposal: &Proposal, began: Time) {
        self.machine_deletes.retain(|id, at| {
            *at != began || !proposal.subjects.iter().any(|machine| machine.id == *id)
        });
        if let Some(pool) = self.pools.get_mut(&proposal.subject().name) {
            pool.deleted.take_if(|at| *at == began);
            pool.roll.take_if(|roll| roll.began == began);
            if pool.made.take_if(|at| *at == began).is_some() && pool.shown.is_none() {
                self.pools.remove(&proposal.subject().name);
            }
        }
    }
}
