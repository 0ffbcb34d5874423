//! What the guards keep in the store.

use std::collections::BTreeMap;
use std::time::Duration;

use smol_str::SmolStr;

use super::Guards;
use super::rules::{Cluster, Directives, Group, Hold, Machine, PoolSettings};
use crate::model::{IncidentId, Time};
use crate::store::{Record, StoreError};

/// Some controllers read a machine when they make it, and never again before they delete it.
const MACHINE_LASTS: Duration = Duration::from_hours(180 * 24);
/// A size, a pool's settings and a machine that is on its way out are kept this long.
const READ_LASTS: Duration = Duration::from_hours(48);
/// A read that changes nothing renews its record only this often.
pub(super) const RENEW_AFTER: Duration = Duration::from_hours(12);

impl Record for Cluster {
    const TABLE: &'static str = "clusters";
    const DURABLE: bool = true;

    fn weight(&self) -> usize {
        Cluster::weight(self)
    }

    fn expires_at(&self) -> Option<Time> {
        Cluster::expires_at(self)
    }
}

impl Record for Directives {
    const TABLE: &'static str = "orders";
    const DURABLE: bool = true;

    fn weight(&self) -> usize {
        size_of::<Self>() + 512 * (self.approvals.len() + self.freezes.len())
    }

    fn expires_at(&self) -> Option<Time> {
        Some(Directives::expires_at(self))
    }
}

impl Record for Machine {
    const TABLE: &'static str = "machines";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        size_of::<Self>() + self.name.len() + self.account.len() + 48 * self.tags.len()
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.seen + if self.is_leaving() { READ_LASTS } else { MACHINE_LASTS })
    }
}

impl Record for Group {
    const TABLE: &'static str = "groups";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        size_of::<Self>()
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.seen + READ_LASTS)
    }
}

impl Record for PoolSettings {
    const TABLE: &'static str = "pool_settings";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        size_of::<Self>() + self.fields.weight() + self.owner.as_deref().map_or(0, size_of_val)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.seen + READ_LASTS)
    }
}

impl Guards {
    /// Looks at this replica's copy. A store that fails gives `None`, which is missing evidence.
    pub(super) fn peek<R: Record, T>(
        &self,
        id: &str,
        look: impl FnOnce(&R) -> Option<T>,
    ) -> Option<T> {
        self.services.store.peek(id, |record| record.and_then(look)).ok()?
    }

    pub(super) fn load<R: Record>(&self, id: &str) -> Option<R> {
        self.peek(id, |record: &R| Some(record.clone()))
    }

    /// The live sizes of a cluster's pools, as far as reads have shown them.
    pub(super) fn groups_of(&self, cluster: &str) -> BTreeMap<SmolStr, Group> {
        let keys = self.peek(cluster, |it: &Cluster| Some(it.groups())).unwrap_or_default();
        keys.into_iter().filter_map(|key| self.load(&key).map(|group| (key, group))).collect()
    }

    pub(super) async fn holds(&self) -> Vec<(IncidentId, Hold)> {
        let all = self.services.store.pick("", |it: &Cluster| Some(it.holds.clone())).await;
        all.into_iter().flatten().flat_map(|(_, holds)| holds).collect()
    }

    /// Applies `step` to a cluster, and writes to disk only if that changes it.
    pub(super) async fn revise<T: Send>(
        &self,
        id: &str,
        step: impl Fn(&mut Cluster) -> T + Send + Sync,
    ) -> Result<T, StoreError> {
        let rehearse = |cluster: Option<&Cluster>| {
            let blank = Cluster::default();
            let cluster = cluster.unwrap_or(&blank);
            let mut copy = cluster.clone();
            let result = step(&mut copy);
            (copy == *cluster).then_some(result)
        };
        match self.services.store.get(id, rehearse).await? {
            Some(result) => Ok(result),
            None => self.services.store.update(id, &step).await,
        }
    }
}
