//! The incidents in memory, and their exchange with the store.

use std::collections::HashMap;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use serde::{Deserialize, Serialize};

use super::counts::Figures;
use super::{Incident, size};
use crate::model::{Finding, IncidentId, Time};
use crate::store::{Record, Store, StoreError};

/// Past this, the lowest in rank are dropped: the resolved ones first, from the oldest.
pub const MAX_INCIDENTS: usize = 12_000;
/// Dropping many at once spreads the cost of ranking them.
const DROPPED_AT_ONCE: usize = 500;
/// How long another replica's incident may take to arrive here.
const IN_TRANSIT: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub struct IncidentTable {
    inner: Mutex<Inner>,
    /// Two exchanges at once could each count the other's calls.
    exchanging: tokio::sync::Mutex<()>,
    pub dropped_while_open: Counter,
}

#[derive(Debug, Default)]
struct Inner {
    entries: HashMap<IncidentId, Entry>,
    /// Dropped here, and still in the store.
    dropped: Vec<IncidentId>,
    /// Lately ended by a rule, perhaps before the replica that opened them was heard from.
    ended: HashMap<IncidentId, Time>,
}

#[derive(Debug)]
struct Entry {
    incident: Arc<Incident>,
    /// `Some` while the store lacks a change, with the calls that it has yet to count.
    unsaved: Option<Figures>,
    /// Of the stored copy that was last taken in. Zero if there was none.
    revision: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Saved {
    incident: Option<Arc<Incident>>,
    revision: u64,
}

impl Record for Saved {
    const TABLE: &'static str = "incidents";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        self.incident.as_deref().map_or(0, size::weight)
    }

    fn expires_at(&self) -> Option<Time> {
        self.incident.as_ref()?.expires_at()
    }
}

impl Entry {
    fn edit(&mut self) -> &mut Incident {
        self.unsaved.get_or_insert_default();
        Arc::make_mut(&mut self.incident)
    }
}

impl Inner {
    fn merge_saved(&mut self, Saved { incident, revision }: Saved) {
        let Some(incident) = incident else { return };
        match self.entries.get_mut(&incident.finding.id) {
            Some(entry) if entry.revision >= revision => {}
            Some(entry) => {
                entry.revision = revision;
                match entry.unsaved {
                    Some(calls) => entry.edit().merge(&incident, calls),
                    None => entry.incident = incident,
                }
            }
            None => {
                let id = incident.finding.id.clone();
                self.entries.insert(id, Entry { incident, unsaved: None, revision });
            }
        }
    }

    /// Says how many of those that it dropped were open.
    fn evict_excess(&mut self) -> u64 {
        if self.entries.len() <= MAX_INCIDENTS {
            return 0;
        }
        let ranks = self.entries.iter().map(|(id, entry)| (entry.incident.rank(), id.clone()));
        let mut ranks: Vec<_> = ranks.collect();
        let kept = MAX_INCIDENTS - DROPPED_AT_ONCE;
        ranks.select_nth_unstable(kept);
        let mut open = 0;
        for (id, entry) in ranks.drain(kept..).filter_map(|(_, id)| self.entries.remove_entry(&id))
        {
            open += u64::from(entry.incident.is_open());
            self.dropped.extend((entry.revision > 0).then_some(id));
        }
        open
    }
}

impl IncidentTable {
    /// True if the incident was not open before.
    pub fn open(&self, mut finding: Finding, now: Time) -> bool {
        size::clip_finding(&mut finding);
        let mut inner = self.inner.lock();
        if let Some(entry) = inner.entries.get_mut(&finding.id) {
            let reopens = !entry.incident.is_open();
            entry.edit().refresh(finding, now);
            return reopens;
        }
        let id = finding.id.clone();
        let incident = Arc::new(Incident::new(finding, now));
        inner
            .entries
            .insert(id, Entry { incident, unsaved: Some(Figures::default()), revision: 0 });
        self.dropped_while_open.inc_by(inner.evict_excess());
        true
    }

    /// Adds to the figures of an incident, and lets `change` see it. `None` if it is not open.
    pub fn count<T>(
        &self,
        id: &IncidentId,
        figures: Figures,
        change: impl FnOnce(&mut Incident) -> T,
    ) -> Option<T> {
        let mut inner = self.inner.lock();
        let entry = inner.entries.get_mut(id).filter(|entry| entry.incident.is_open())?;
        *entry.unsaved.get_or_insert_default() += figures;
        let incident = entry.edit();
        incident.add(figures);
        Some(change(incident))
    }

    /// Changes an incident, if there is one and it is `wanted`.
    pub fn edit(
        &self,
        id: &IncidentId,
        wanted: impl FnOnce(&Incident) -> bool,
        change: impl FnOnce(&mut Incident),
    ) {
        let mut inner = self.inner.lock();
        if let Some(entry) = inner.entries.get_mut(id).filter(|entry| wanted(&entry.incident)) {
            change(entry.edit());
        }
    }

    pub fn resolve_on_arrival(&self, id: &IncidentId, now: Time) {
        let ended = &mut self.inner.lock().ended;
        if ended.len() < MAX_INCIDENTS {
            ended.insert(id.clone(), now);
        }
    }

    pub fn get(&self, id: &IncidentId) -> Option<Arc<Incident>> {
        self.inner.lock().entries.get(id).map(|entry| entry.incident.clone())
    }

    /// In no order.
    pub fn all(&self) -> Vec<Arc<Incident>> {
        self.inner.lock().entries.values().map(|entry| entry.incident.clone()).collect()
    }

    /// Resolves the incidents that have gone quiet, and forgets those that resolved long ago.
    pub fn sweep(&self, now: Time) {
        let Inner { entries, ended, .. } = &mut *self.inner.lock();
        ended.retain(|id, at| {
            let is_over = |it: &Incident| it.is_open() && it.last_seen < *at;
            if let Some(entry) = entries.get_mut(id).filter(|entry| is_over(&entry.incident)) {
                entry.edit().resolve(*at);
            }
            now.since(*at) < IN_TRANSIT
        });
        entries.retain(|_, entry| {
            if let Some(at) = entry.incident.quiet_at().filter(|at| *at <= now) {
                entry.edit().resolve(at);
            }
            entry.incident.expires_at().is_none_or(|at| now < at)
        });
    }

    /// Takes in what an earlier process or another replica has saved.
    pub async fn load(&self, store: &Store) -> Result<(), StoreError> {
        let _exclusive = self.exchanging.lock().await;
        for (_, saved) in store.list::<Saved>("").await? {
            self.inner.lock().merge_saved(saved);
        }
        self.dropped_while_open.inc_by(self.inner.lock().evict_excess());
        Ok(())
    }

    /// Stops at the store's first refusal. What is left goes the next time.
    pub async fn save(&self, store: &Store) -> Result<(), StoreError> {
        let _exclusive = self.exchanging.lock().await;
        let dropped = take(&mut self.inner.lock().dropped);
        for id in dropped {
            store.remove::<Saved>(&id.0).await?;
        }
        let changed: Vec<_> = (self.inner.lock().entries.iter())
            .filter(|(_, entry)| entry.unsaved.is_some())
            .map(|(id, _)| id.clone())
            .collect();
        for id in changed {
            self.save_one(&id, store).await?;
            // The memory store never yields, and calls share this thread.
            tokio::task::consume_budget().await;
        }
        Ok(())
    }

    async fn save_one(&self, id: &IncidentId, store: &Store) -> Result<(), StoreError> {
        let taken = (self.inner.lock().entries.get_mut(id)).and_then(|entry| {
            Some((entry.incident.clone(), entry.unsaved.take()?, entry.revision))
        });
        let Some((ours, calls, revision)) = taken else { return Ok(()) };
        let step = |saved: &mut Saved| {
            let mut merged = ours.clone();
            if let Some(theirs) = saved.incident.as_ref().filter(|_| saved.revision != revision) {
                Arc::make_mut(&mut merged).merge(theirs, calls);
            }
            *saved = Saved { incident: Some(merged), revision: saved.revision.max(revision) + 1 };
            saved.clone()
        };
        let saved = store.update(&id.0, step).await;
        let mut inner = self.inner.lock();
        match (inner.entries.get_mut(id), saved) {
            (Some(_), Ok(saved)) => inner.merge_saved(saved),
            (Some(entry), Err(error)) => {
                *entry.unsaved.get_or_insert_default() += calls;
                return Err(error);
            }
            (None, _) => inner.dropped.push(id.clone()),
        }
        Ok(())
    }
}
