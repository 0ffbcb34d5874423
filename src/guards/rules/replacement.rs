//! `replacement`: a pool goes only once the pools made to replace it can carry its load.

use std::net::IpAddr;
use std::time::Duration;

use super::names::are_versions;
use super::pool::Pool;
use super::safe_text::{listed, quoted};
use super::{Breach, Cluster, Guard, Hold, Proposal};
use crate::model::{Phase, Time};
use crate::policy::guards::ReplacementPolicy;

/// A pool that is to be deleted, and those that replace it.
pub(super) struct Replacement<'c> {
    cluster: &'c Cluster,
    name: &'c str,
    pub old: &'c Pool,
    pub new: Vec<(&'c str, &'c Pool)>,
    /// Pools made before this replace nothing.
    since: Time,
    /// This guard holds the delete already, and only evidence may lift that.
    is_held: bool,
}

impl<'c> Replacement<'c> {
    /// A later pool replaces the old one if its name is a version of the old name. With another
    /// name, it has to take the same pods, be the deleting client's, and be part of neither the old
    /// pool's set-up nor a third pool's replacement. Once there is a replacement, each later pool
    /// that takes the pods and is promised to no other helps.
    pub fn of(
        cluster: &'c Cluster,
        old: &'c Pool,
        delete: &'c Proposal,
        hold: Option<&Hold>,
        window: Duration,
        now: Time,
    ) -> Self {
        let (name, since) = (old.name(delete.pool()), hold.map_or(now, |it| it.since) - window);
        let is_held = hold.is_some_and(Hold::awaits_capacity);
        let mut replacement = Self { cluster, name, old, new: Vec::new(), since, is_held };
        let takes_pods = |new: &Pool| {
            new.shown
                .as_ref()
                .zip(old.shown.as_ref())
                .is_none_or(|(new, old)| new.has_purpose_of(old))
        };
        let earlier_versions = |new_name: &'c str, new: &'c Pool| {
            let earlier = cluster.pools.iter().filter(move |(_, pool)| pool.made < new.made);
            earlier.filter(move |(key, pool)| are_versions(pool.name(key), new_name)).map(|it| it.1)
        };
        let replaces = |&(new_name, new): &(&'c str, &'c Pool)| {
            let is_set_up_together = old.made.is_some_and(|made| new.made <= Some(made + window));
            let is_own =
                new.made_by.as_ref().is_none_or(|by| may_be_same(by, &delete.sender.client));
            are_versions(name, new_name)
                || (takes_pods(new)
                    && !earlier_versions(new_name, new).any(Pool::is_staying)
                    && (is_held || (is_own && !is_set_up_together)))
        };
        let later: Vec<_> = replacement.later().filter(|(_, pool)| pool.is_staying()).collect();
        if later.iter().any(replaces) {
            let is_free = |name, new| !earlier_versions(name, new).any(|pool| pool.was_ready);
            let helps = |&(name, new): &(&'c str, &'c Pool)| {
                replaces(&(name, new)) || (takes_pods(new) && new.is_ready() && is_free(name, new))
            };
            replacement.new = later.into_iter().filter(helps).collect();
        }
        replacement
    }

    fn later(&self) -> impl Iterator<Item = (&'c str, &'c Pool)> {
        let pools = self.cluster.pools.iter().map(|(key, pool)| (pool.name(key), pool));
        pools.filter(|(_, pool)| pool.succeeds(self.name, self.old, self.since))
    }

    fn is_recent(&self) -> bool {
        self.old.made >= Some(self.since)
    }

    /// Whether the pool is itself a new one that never came up.
    pub fn is_rollback(&self) -> bool {
        !self.old.was_ready
            && match self.old.phase() {
                Some(Phase::Failed) => self.old.made.is_some(),
                Some(Phase::Starting | Phase::Degraded) => self.is_recent(),
                None => self.is_recent() && self.new.is_empty(),
                _ => false,
            }
    }

    pub fn judge(&self, policy: &ReplacementPolicy) -> Option<Breach> {
        if self.old.most_nodes() == Some(0) {
            return None;
        }
        let breach = |reason, advice: &str| Breach::new(Guard::Replacement, reason, advice);
        if self.new.is_empty() {
            // A read may have shown that the pool that seemed to replace it has another purpose.
            let was_mistaken =
                self.later().next().is_some() && self.later().all(|it| it.1.is_staying());
            // A pool that is as recent as the one that was removed is part of a teardown.
            let is_held = self.is_held && !was_mistaken && !self.is_recent();
            let reason = "the pool that was to replace it has been removed".to_owned();
            return is_held.then(|| breach(reason, "Create a new pool of the same capacity"));
        }
        if let Some((name, _)) = self.new.iter().find(|(_, pool)| !pool.is_ready()) {
            let reason = format!("its replacement {} is not ready", quoted(name));
            let breach = breach(reason, "Wait until a read shows the new pool running");
            return Some(breach.with_detail(format!("No read shows {name} running.")));
        }
        let pools: Vec<_> = self.new.iter().map(|(name, _)| *name).collect();
        let names = listed(pools.iter().copied());
        let Some((new, old, unit)) = self.capacities() else {
            let reason = format!(
                "no read has shown the capacity of the pool and of its replacement {names}"
            );
            let breach = breach(reason, "Let the controller read both pools");
            return Some(Breach { unsure: !self.is_held, ..breach });
        };
        let share = policy.min_capacity;
        ((new as f64) < share.of(old as f64)).then(|| {
            let reason = format!("its replacement {names} has under {share} of its capacity");
            let mut detail = format!("{} has {new} {unit} to replace {old}.", pools.join(" + "));
            if self.new.iter().any(|(_, pool)| pool.resizing.is_some()) {
                detail += " A resize counts once a read or its operation shows that it succeeded.";
            }
            breach(reason, "Scale the new pool up").with_detail(detail)
        })
    }

    /// The new capacity and the old one, in one unit.
    fn capacities(&self) -> Option<(u64, u64, &'static str)> {
        let new: Vec<_> = self.new.iter().map(|(_, pool)| *pool).collect();
        let old = self.replaced();
        let in_vcpus = new.iter().chain(&old).all(|pool| pool.vcpus().is_some());
        let total = |pools: &[&Pool], nodes: fn(&Pool) -> Option<u64>| {
            pools.iter().try_fold(0u64, |sum, pool| {
                let each = pool.vcpus().filter(|_| in_vcpus).unwrap_or(1);
                Some(sum.saturating_add(nodes(pool)?.saturating_mul(each)))
            })
        };
        let unit = if in_vcpus { "vCPUs" } else { "nodes" };
        Some((total(&new, Pool::fewest_nodes)?, total(&old, Pool::most_nodes)?, unit))
    }

    /// The pool, and those that the same new pools have just replaced, so that capacity is not
    /// counted twice. Once an old pool is gone for each new one, that replacement is over.
    fn replaced(&self) -> Vec<&'c Pool> {
        let was_replaced = |name: &str, pool: &Pool| {
            let replaces =
                |new: &Pool| new.succeeds(name, pool, self.since) && new.made < pool.deleted;
            // A pool with a successor of its own name shares that only with its own versions.
            let has_own = self.new.iter().any(|(new, _)| are_versions(self.name, new));
            name != self.name
                && (!has_own || are_versions(self.name, name))
                && pool.was_ready
                && pool.nodes().is_some()
                && self.new.iter().any(|(_, new)| replaces(new))
        };
        let pools =
            self.cluster.pools.iter().filter(|(key, pool)| was_replaced(pool.name(key), pool));
        let mut replaced: Vec<_> = pools.map(|(_, pool)| pool).collect();
        if replaced.len() >= self.new.len() {
            replaced.retain(|pool| pool.gone.is_none());
        }
        replaced.push(self.old);
        replaced
    }
}

/// A client without a name goes by its address, which changes when its pod does.
fn may_be_same(one: &str, other: &str) -> bool {
    one == other || [one, other].iter().any(|client| client.parse::<IpAddr>().is_ok())
}
