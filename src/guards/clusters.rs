//! Finds a cluster's record under any of its names, and changes it.

use std::collections::BTreeMap;

use dashmap::DashSet;
use smol_str::SmolStr;

use super::Guards;
use super::records::{Name, QuietCluster};
use super::rules::{Cluster, Group, Hold, NumberedProject};
use crate::model::{IncidentId, ResourceId};
use crate::store::StoreError;

impl Guards {
    /// The id under the project's own name, once a read has shown which project has that number.
    pub(super) fn usual_id(&self, id: &ResourceId) -> ResourceId {
        let renamed = NumberedProject::of(id.as_str()).and_then(|numbered| {
            // A hold stays in the record in which it was made.
            let has_holds = |cluster: &Cluster| (!cluster.holds.is_empty()).then_some(());
            let project = self.load::<Name>(numbered.number)?.name;
            self.peek(id.as_str(), has_holds).is_none().then(|| numbered.id_in(&project))
        });
        renamed.map_or_else(|| id.clone(), |id| id.as_str().into())
    }

    /// A write may name a project by a number that no read has shown. It is then taken to mean the
    /// one known cluster of that name and location.
    pub(super) fn cluster_meant_by(&self, id: &ResourceId) -> ResourceId {
        let (id, store) = (self.usual_id(id), &self.services.store);
        let numbered =
            NumberedProject::of(id.as_str()).filter(|_| !store.contains::<Cluster>(id.as_str()));
        match numbered
            .map(|numbered| store.ids::<Cluster>(|other| numbered.is_like(other)))
            .as_deref()
        {
            Some([only]) => ResourceId(only.clone()),
            _ => id,
        }
    }

    /// Looks at this replica's copy.
    pub(super) fn peek_cluster<T>(&self, id: &str, look: impl Fn(&Cluster) -> T) -> Option<T> {
        let quiet = || self.peek(id, |quiet: &QuietCluster| Some(look(&quiet.0)));
        self.peek(id, |cluster: &Cluster| Some(look(cluster))).or_else(quiet)
    }

    /// The live sizes of a cluster's pools, as far as reads have shown them.
    pub(super) fn groups_of(&self, cluster: &str) -> BTreeMap<SmolStr, Group> {
        let keys = self.peek_cluster(cluster, Cluster::groups).unwrap_or_default();
        keys.into_iter().filter_map(|key| self.load(&key).map(|group| (key, group))).collect()
    }

    /// The ids of the clusters that may have holds.
    pub(super) async fn held(&self) -> &DashSet<String> {
        let store = &self.services.store;
        let changed = store.changed_elsewhere::<Cluster>();
        let find_all = || async {
            let held = store.pick("", |it: &Cluster| (!it.holds.is_empty()).then_some(())).await;
            held.into_iter().flatten().map(|(id, ())| id).collect()
        };
        let held = self.held.get_or_init(find_all).await;
        for id in changed {
            held.insert(id.to_string());
        }
        held
    }

    pub(super) async fn holds(&self) -> Vec<(IncidentId, Hold)> {
        let clusters: Vec<_> = self.held().await.iter().map(|id| id.clone()).collect();
        let holds = |id: &String| self.peek(id, |cluster: &Cluster| Some(cluster.holds.clone()));
        clusters.iter().filter_map(holds).flatten().collect()
    }

    /// Applies `step` to a cluster, and writes to disk only if that changes it.
    pub(super) async fn revise<T: Send>(
        &self,
        id: &str,
        step: impl Fn(&mut Cluster) -> T + Send + Sync,
    ) -> Result<T, StoreError> {
        let store = &self.services.store;
        store.catch_up().await;
        let quiet = self.load::<QuietCluster>(id);
        let first = quiet.clone().unwrap_or_default().0;
        let rehearse = |cluster: Option<&Cluster>| {
            let cluster = cluster.unwrap_or(&first);
            let mut copy = cluster.clone();
            let result = step(&mut copy);
            (copy == *cluster).then_some(result)
        };
        if let Some(result) = store.peek(id, rehearse)? {
            return Ok(result);
        }
        let apply = |cluster: &mut Cluster| {
            let before = cluster.clone();
            if before == Cluster::default() {
                cluster.clone_from(&first);
            }
            let result = step(cluster);
            if store.is_shared() {
                cluster.stamp_changes(&before, self.services.clock.now());
            }
            (result, !cluster.holds.is_empty())
        };
        let (result, has_holds) = store.update(id, apply).await?;
        if has_holds {
            self.held().await.insert(id.into());
        }
        if quiet.is_some() {
            self.save(id, QuietCluster::default()).await;
        }
        Ok(result)
    }

    /// As [`Guards::revise`], and reports the holds that `step` lifts. Says whether any remain.
    pub(super) async fn revise_and_report(
        &self,
        id: &str,
        step: impl Fn(&mut Cluster) + Send + Sync,
    ) -> bool {
        let lift = |cluster: &mut Cluster| {
            let mut lifted = cluster.holds.clone();
            step(cluster);
            lifted.retain(|incident, _| !cluster.holds.contains_key(incident));
            (lifted, !cluster.holds.is_empty())
        };
        let (lifted, has_holds) = self.revise(id, lift).await.unwrap_or_default();
        for (incident, hold) in lifted {
            self.audit("lifted", &hold.proposal, &incident, "it is safe, or no longer asked for");
            self.services.reporter.resolve(&incident);
        }
        has_holds
    }
}
