//! Joins two replicas' copies of a cluster's record, part by part. The later change of a part wins.
//!
//! The parts are small, so that a read of one pool undoes no hold, and a hold undoes no approval.

use std::collections::BTreeMap;
use std::mem::{swap, take};
use std::time::Duration;

use smol_str::SmolStr;

use super::cluster::Identity;
use super::deployment::Slot;
use super::pool::Pool;
use super::{Cluster, ClusterRead, Directive, Hold};
use crate::model::{IncidentId, Time};

/// A part's removal is remembered this long, so that no older copy brings the part back.
const REMOVAL_KEPT: Duration = Duration::from_hours(48);
/// Machines are deleted all day, and one whose delete comes back only counts until its time is up.
const MACHINE_REMOVAL_KEPT: Duration = Duration::from_secs(600);

/// Moves some fields from one pool to another.
type MoveFields = fn(&mut Pool, &mut Pool);

/// The groups of a pool's fields that change apart from each other.
const POOL_PARTS: [(&str, MoveFields); 6] = [
    ("read", |a, b| {
        swap(&mut a.shown, &mut b.shown);
        swap(&mut a.starting, &mut b.starting);
        swap(&mut a.was_ready, &mut b.was_ready);
        swap(&mut a.gone, &mut b.gone);
        swap(&mut a.resized, &mut b.resized);
    }),
    ("made", |a, b| {
        swap(&mut a.made, &mut b.made);
        swap(&mut a.made_by, &mut b.made_by);
        swap(&mut a.siblings, &mut b.siblings);
    }),
    ("roll", |a, b| {
        swap(&mut a.roll, &mut b.roll);
        swap(&mut a.last_update, &mut b.last_update);
    }),
    ("live", |a, b| swap(&mut a.live, &mut b.live)),
    ("resizing", |a, b| swap(&mut a.resizing, &mut b.resizing)),
    ("deleted", |a, b| swap(&mut a.deleted, &mut b.deleted)),
];

#[derive(PartialEq)]
enum Part {
    Identity(Identity),
    Listed,
    Deleted(Time),
    /// With its place in [`POOL_PARTS`].
    Pool(SmolStr, usize, Box<Pool>),
    MachineDelete(String, Time),
    Slot(SmolStr, Slot),
    Hold(IncidentId, Box<Hold>),
    Approval(IncidentId, Directive),
}

impl Cluster {
    /// Notes the time of each change since `before`.
    pub fn stamp_changes(&mut self, before: &Self, now: Time) {
        let (old, new) = (before.parts(), self.parts());
        let changed = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key));
        self.stamp(changed.cloned(), now);
    }

    /// What a read confirms is news too, if another replica may have seen something else meanwhile.
    pub fn stamp_read(&mut self, read: &ClusterRead<'_>, now: Time) {
        self.stamp(read.shown.iter().map(|(name, _)| format!("read/{name}")), now);
    }

    /// The same goes for a hold that has refused its change again.
    pub fn stamp_hold(&mut self, id: &IncidentId, now: Time) {
        self.stamp(self.holds.contains_key(id).then(|| format!("hold/{id}")), now);
    }

    fn stamp(&mut self, keys: impl IntoIterator<Item = String>, now: Time) {
        // A change is later than all that it was made on, even if this replica's clock is behind.
        let at = now.max(Time(self.latest_change().0 + 1));
        self.changed.extend(keys.into_iter().map(|key| (key, at)));
        self.forget_old_removals();
    }

    pub fn merge(&mut self, stored: &Self) {
        let (mut parts, mut theirs) = (self.parts(), stored.parts());
        let is_theirs = |key: &String| stored.changed.get(key) >= self.changed.get(key);
        parts.retain(|key, _| !(stored.changed.contains_key(key) && is_theirs(key)));
        theirs.retain(|key, _| is_theirs(key));
        parts.extend(theirs);
        let mut changed = take(&mut self.changed);
        for (key, at) in &stored.changed {
            changed.entry(key.clone()).and_modify(|own| *own = *at.max(own)).or_insert(*at);
        }
        // A cluster that was forgotten has no expiry of its own any more.
        let expires =
            if parts == stored.parts() { stored.expires } else { self.expires.max(stored.expires) };
        *self = Self { changed, expires, ..Self::from_parts(parts.into_values()) };
        self.forget_old_removals();
    }

    pub(super) fn removals_kept_until(&self) -> Time {
        if self.changed.is_empty() { Time(0) } else { self.latest_change() + REMOVAL_KEPT }
    }

    fn latest_change(&self) -> Time {
        self.changed.values().copied().max().unwrap_or_default()
    }

    /// It goes by the latest change and not by a clock, so that all replicas agree.
    fn forget_old_removals(&mut self) {
        let (latest, parts) = (self.latest_change(), self.parts());
        self.changed.retain(|key, at| {
            let kept =
                if key.starts_with("machine/") { MACHINE_REMOVAL_KEPT } else { REMOVAL_KEPT };
            parts.contains_key(key) || latest.since(*at) < kept
        });
    }

    fn parts(&self) -> BTreeMap<String, Part> {
        let Self {
            identity,
            pools,
            listed,
            machine_deletes,
            slots,
            holds,
            deleted,
            expires: _,
            changed: _,
        } = self.clone();
        let mut parts = BTreeMap::new();
        parts.extend(
            (identity != Identity::default())
                .then(|| ("identity".into(), Part::Identity(identity))),
        );
        parts.extend(listed.then(|| ("listed".into(), Part::Listed)));
        parts.extend(deleted.map(|at| ("deleted".into(), Part::Deleted(at))));
        for (name, mut pool) in pools {
            for (index, (label, move_fields)) in POOL_PARTS.iter().enumerate() {
                let mut part = Box::<Pool>::default();
                move_fields(&mut pool, &mut part);
                if *part != Pool::default() {
                    parts.insert(format!("{label}/{name}"), Part::Pool(name.clone(), index, part));
                }
            }
            debug_assert_eq!(pool, Pool::default(), "each field of a pool belongs to a part");
        }
        for (id, at) in machine_deletes {
            parts.insert(format!("machine/{id}"), Part::MachineDelete(id, at));
        }
        for (name, slot) in slots {
            parts.insert(format!("slot/{name}"), Part::Slot(name, slot));
        }
        for (id, mut hold) in holds {
            if let Some(approval) = hold.approval.take() {
                parts.insert(format!("approval/{id}"), Part::Approval(id.clone(), approval));
            }
            parts.insert(format!("hold/{id}"), Part::Hold(id, Box::new(hold)));
        }
        parts
    }

    fn from_parts(parts: impl Iterator<Item = Part>) -> Self {
        let (mut cluster, mut approvals) = (Self::default(), BTreeMap::new());
        for part in parts {
            match part {
                Part::Identity(identity) => cluster.identity = identity,
                Part::Listed => cluster.listed = true,
                Part::Deleted(at) => cluster.deleted = Some(at),
                Part::Pool(name, index, mut part) => {
                    POOL_PARTS[index].1(cluster.pools.entry(name).or_default(), &mut part)
                }
                Part::MachineDelete(id, at) => cluster.machine_deletes.extend([(id, at)]),
                Part::Slot(name, slot) => drop(cluster.slots.insert(name, slot)),
                Part::Hold(id, hold) => drop(cluster.holds.insert(id, *hold)),
                Part::Approval(id, approval) => drop(approvals.insert(id, approval)),
            }
        }
        cluster.holds.iter_mut().for_each(|(id, hold)| hold.approval = approvals.remove(id));
        cluster
    }
}
