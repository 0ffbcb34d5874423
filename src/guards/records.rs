//! What the guards keep in the store.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Guards;
use crate::guards::rules::{Cluster, Directives, Group, Hold, Machine};
use crate::model::{Digest, IncidentId, Outline, Owner, Time};
use crate::store::{Record, StoreError};

/// Some controllers read a machine when they make it, and never again before they delete it.
const MACHINE_LASTS: Duration = Duration::from_hours(180 * 24);
/// Of a size, a pool's settings, or a machine that is on its way out.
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

/// A pool's latest whole read, which tells an update that rolls it from one that changes nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct PoolSettings {
    pub digest: Digest,
    pub fields: Outline,
    pub owner: Option<Box<Owner>>,
    pub seen: Time,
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
    /// `None` also where the store fails: to the rules, that is missing evidence.
    pub(super) async fn load<R: Record>(&self, id: &str) -> Option<R> {
        self.services.store.get(id, |record: Option<&R>| record.cloned()).await.ok().flatten()
    }

    /// The holds of each cluster that has any.
    pub(super) async fn holds(
        &self,
    ) -> Result<Vec<(String, BTreeMap<IncidentId, Hold>)>, StoreError> {
        let holds = |cluster: &Cluster| (!cluster.holds.is_empty()).then(|| cluster.holds.clone());
        self.services.store.pick("", holds).await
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
            None => self.change(id, &step).await,
        }
    }

    /// Every change to what reads have shown goes through here, so that a repeat is looked at again.
    pub(super) async fn change<R: Record, T: Send>(
        &self,
        id: &str,
        step: impl FnMut(&mut R) -> T + Send,
    ) -> Result<T, StoreError> {
        let result = self.services.store.update(id, step).await;
        self.recent.note_change();
        result
    }
}
