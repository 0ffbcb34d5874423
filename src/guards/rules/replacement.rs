//! `replacement`: a pool goes only once the pools made to replace it can carry its load.

use smol_str::SmolStr;

use super::pool::Pool;
use super::safe_text::{listed, quoted};
use super::{Breach, Cluster, Guard, Phase};
use crate::model::Time;
use crate::policy::guards::ReplacementPolicy;

/// A pool that is to be deleted, and those that may replace it.
pub(super) struct Replacement<'c> {
    cluster: &'c Cluster,
    name: &'c str,
    pub old: &'c Pool,
    pub new: Vec<(&'c SmolStr, &'c Pool)>,
    since: Time,
}

impl<'c> Replacement<'c> {
    /// Pools made before `since` replace nothing.
    pub fn of(cluster: &'c Cluster, name: &'c str, old: &'c Pool, since: Time) -> Self {
        let succeeds =
            |(_, pool): &(_, &Pool)| pool.is_staying() && pool.succeeds(name, old, since);
        Self { cluster, name, old, new: cluster.pools.iter().filter(succeeds).collect(), since }
    }

    /// Whether the pool is itself a new one that never came up.
    pub fn is_rollback(&self) -> bool {
        let is_recent = self.old.made >= Some(self.since);
        !self.old.was_ready
            && match self.old.phase() {
                Some(Phase::Failed) => self.old.made.is_some(),
                Some(Phase::Starting | Phase::Degraded) => is_recent,
                None => is_recent && self.new.is_empty(),
                _ => false,
            }
    }

    /// If `is_held`, this guard holds the delete already, and only evidence may lift that.
    pub fn judge(&self, policy: &ReplacementPolicy, is_held: bool) -> Option<Breach> {
        if self.old.nodes() == Some(0) {
            return None;
        }
        let breach = |reason, advice: &str| Breach::new(Guard::Replacement, reason, advice);
        if self.new.is_empty() {
            let reason = "the pool that was to replace it has been removed".to_owned();
            return is_held.then(|| breach(reason, "Create a new pool of the same capacity"));
        }
        if let Some((name, _)) = self.new.iter().find(|(_, pool)| !pool.is_ready()) {
            let reason = format!("its replacement {} is not ready", quoted(name));
            let breach = breach(reason, "Wait until a read shows the new pool running");
            return Some(breach.with_detail(format!("No read shows {name} running.")));
        }
        let names = listed(self.new.iter().map(|(name, _)| name.as_str()));
        let Some((new, old, unit)) = self.capacities() else {
            let reason =
                format!("no read has shown the capacity of it and its replacement {names}");
            let breach = breach(reason, "Let the controller read both pools");
            return Some(Breach { unsure: !is_held, ..breach });
        };
        let share = policy.min_capacity;
        ((new as f64) < share.of(old as f64)).then(|| {
            let reason = format!("its replacement {names} has under {share} of its capacity");
            let pools: Vec<_> = self.new.iter().map(|(name, _)| name.as_str()).collect();
            let detail = format!("{} has {new} {unit} to replace {old}.", pools.join(" + "));
            breach(reason, "Scale the new pool up").with_detail(detail)
        })
    }

    /// New and old, in one unit.
    fn capacities(&self) -> Option<(u64, u64, &'static str)> {
        let new: Vec<_> = self.new.iter().map(|(_, pool)| *pool).collect();
        let old = self.replaced();
        let in_vcpus = new.iter().chain(&old).all(|pool| pool.vcpus().is_some());
        let total = |pools: &[&Pool]| {
            pools.iter().try_fold(0u64, |sum, pool| {
                let each = pool.vcpus().filter(|_| in_vcpus).unwrap_or(1);
                Some(sum.saturating_add(pool.nodes()?.saturating_mul(each)))
            })
        };
        Some((total(&new)?, total(&old)?, if in_vcpus { "vCPUs" } else { "nodes" }))
    }

    /// The pool, and those that the same new pools have just replaced, so that capacity is not
    /// counted twice. Once an old pool is gone for each new one, that replacement is over.
    fn replaced(&self) -> Vec<&'c Pool> {
        let was_replaced = |name: &str, pool: &Pool| {
            let replaces =
                |new: &Pool| new.succeeds(name, pool, self.since) && new.made < pool.deleted;
            name != self.name
                && pool.was_ready
                && pool.nodes().is_some()
                && self.new.iter().any(|(_, new)| replaces(new))
        };
        let pools = self.cluster.pools.iter().filter(|(name, pool)| was_replaced(name, pool));
        let mut replaced: Vec<_> = pools.map(|(_, pool)| pool).collect();
        if replaced.len() >= self.new.len() {
            replaced.retain(|pool| pool.gone.is_none());
        }
        replaced.push(self.old);
        replaced
    }
}
