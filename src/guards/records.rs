//! What the guards keep in the store.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Guards;
use super::rules::{Cluster, ClusterRef, Directives, Group, Machine, PoolSettings, RecentDeletes};
use super::settle::Committed;
use crate::model::Time;
use crate::store::{Merge, Merger, Record};

/// The tables in which a replica must not replace what another has recorded.
pub const MERGERS: &[Merger] = &[Merger::of::<Cluster>(), Merger::of::<Directives>()];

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

impl Merge for Cluster {
    fn merge(&mut self, stored: &Self) {
        Cluster::merge(self, stored);
    }
}

/// A cluster that has only been read, past the number of those that are never evicted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct QuietCluster(pub Cluster);

impl Record for QuietCluster {
    const TABLE: &'static str = "quiet_clusters";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        self.0.weight()
    }

    fn expires_at(&self) -> Option<Time> {
        self.0.expires_at()
    }
}

impl Merge for Directives {
    fn merge(&mut self, stored: &Self) {
        Directives::merge(self, stored);
    }
}

impl Record for Directives {
    const TABLE: &'static str = "orders";
    const DURABLE: bool = true;

    fn weight(&self) -> usize {
        size_of::<Self>() + 512 * self.count()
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

/// The name of a resource whose id does not give it, or the id of a project that has this number.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Name {
    pub name: SmolStr,
    pub seen: Time,
}

impl Record for Name {
    const TABLE: &'static str = "names";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        size_of::<Self>() + self.name.len()
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.seen + MACHINE_LASTS)
    }
}

/// One of the protected clusters that an account's machines belong to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ProtectedAccount {
    pub cluster: Option<ClusterRef>,
    pub seen: Time,
}

impl Record for ProtectedAccount {
    const TABLE: &'static str = "protected_accounts";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        size_of::<Self>() + 128
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.seen + READ_LASTS)
    }
}

impl Record for RecentDeletes {
    const TABLE: &'static str = "client_deletes";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        RecentDeletes::weight(self)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.expires)
    }
}

/// The changes of a write whose operation is still running, by the id of that operation.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct RunningOperation(pub Vec<Committed>);

impl Record for RunningOperation {
    const TABLE: &'static str = "guarded_operations";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        2048 * self.0.len()
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.0.first().map(|committed| committed.at + RENEW_AFTER).unwrap_or_default())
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

    /// A store that fails leaves the evidence missing, which the rules allow for.
    pub(super) async fn save<R: Record>(&self, id: &str, record: R) {
        let replace = |kept: &mut R| kept.clone_from(&record);
        self.services.store.update_here_at_least(id, replace).await.ok();
    }
}
