//! Whose turn it is among the MachineDeployments of one cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Cluster;
use crate::model::Time;

/// The API server gives up on a request after this long, so an admitted update that has not shown
/// by then was turned down by someone else.
const SLOT_LASTS: Duration = Duration::from_secs(60);

/// A deployment's progress, as the Kubernetes API shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Deployment {
    pub generation: i64,
    /// Its controller has yet to act on a change.
    pub unobserved: bool,
    /// It still has machines of an earlier template.
    pub outdated: bool,
    /// It has fewer available machines than it should.
    pub short: bool,
    /// It is short in the middle of a rollout, or has lost half of its machines.
    pub broken: bool,
}

/// The deployments of one cluster, by name.
pub type Siblings = BTreeMap<SmolStr, Deployment>;

/// A deployment's request to roll.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// Before the update.
    pub own: Deployment,
    pub others: Siblings,
    /// The others could not be listed.
    pub others_unknown: bool,
}

/// An admitted update. It covers the time until the API shows the rollout itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Slot {
    at: Time,
    /// The deployment's generation before the update.
    after: i64,
}

impl Deployment {
    pub fn is_idle(&self) -> bool {
        !(self.unobserved || self.outdated || self.short)
    }
}

impl Slot {
    pub fn is_held(&self, now: Time) -> bool {
        now.since(self.at) < SLOT_LASTS
    }
}

impl Turn {
    pub(super) fn slot(&self, now: Time) -> Slot {
        Slot { at: now, after: self.own.generation }
    }

    /// Whether the deployment is rolling already or is broken, so that an update is a repair.
    pub(super) fn is_taken(&self, cluster: &Cluster, name: &str, now: Time) -> bool {
        let just_admitted = cluster.slots.get(name).is_some_and(|slot| {
            slot.is_held(now) && (self.own.unobserved || self.own.generation <= slot.after)
        });
        self.own.outdated || self.own.broken || just_admitted
    }

    /// The other deployments that are rolling, or were admitted to.
    pub(super) fn rivals<'a>(
        &'a self,
        cluster: &'a Cluster,
        own: &str,
        now: Time,
    ) -> Vec<&'a SmolStr> {
        // Two that each lack a machine must not wait for one another.
        let rolls = |it: &Deployment| it.unobserved || it.outdated || (it.short && !self.own.short);
        let rolling = self.others.iter().filter(|(_, other)| rolls(other)).map(|(name, _)| name);
        // A slot is never given up early: another request's list may be older than this one's.
        let admitted = cluster.slots.iter().filter(|(name, slot)| {
            slot.is_held(now) && self.others.get(*name).is_none_or(|it| it.generation <= slot.after)
        });
        let rivals: BTreeSet<_> = rolling.chain(admitted.map(|(name, _)| name)).collect();
        rivals.into_iter().filter(|name| *name != own).collect()
    }
}
