//! The incidents in memory, and the changes that the store has yet to hear of.

use std::collections::HashMap;
use std::mem::{discriminant, take};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::incident::{Change, Incident, RETENTION};
use crate::model::{Finding, IncidentId, Time};
use crate::store::{Record, Store, StoreError};

#[derive(Default)]
pub struct Book {
    entries: Mutex<HashMap<IncidentId, Entry>>,
}

struct Entry {
    incident: Arc<Incident>,
    unsaved: Vec<(Time, Change)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Saved(Option<Arc<Incident>>);

impl Record for Saved {
    const TABLE: &'static str = "incidents";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        2048
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.0.as_ref()?.resolved_at? + RETENTION)
    }
}

impl Entry {
    fn change(&mut self, change: Change, now: Time) {
        Arc::make_mut(&mut self.incident).apply(&change, now);
        match (self.unsaved.last_mut(), change) {
            (Some((at, Change::Calls(calls))), Change::Calls(more)) => {
                *at = now;
                *calls += more;
            }
            (Some((_, last)), change) if discriminant(last) == discriminant(&change) => {
                *last = change;
            }
            (_, change) => self.unsaved.push((now, change)),
        }
    }
}

impl Book {
    pub fn open(&self, finding: Finding, now: Time) {
        let mut entries = self.entries.lock();
        let entry = entries.entry(finding.id.clone()).or_insert_with(|| Entry {
            incident: Arc::new(Incident::new(finding.clone(), now)),
            unsaved: Vec::new(),
        });
        entry.change(Change::Found(Box::new(finding)), now);
    }

    /// False if the incident is not open.
    pub fn change(&self, id: &IncidentId, change: Change, now: Time) -> bool {
        let mut entries = self.entries.lock();
        let open = entries.get_mut(id).filter(|entry| entry.incident.is_open());
        open.map(|entry| entry.change(change, now)).is_some()
    }

    pub fn get(&self, id: &IncidentId) -> Option<Arc<Incident>> {
        self.entries.lock().get(id).map(|entry| entry.incident.clone())
    }

    pub fn ranked(&self, wanted: impl Fn(&Incident) -> bool) -> Vec<Arc<Incident>> {
        let mut all: Vec<_> =
            self.entries.lock().values().map(|entry| entry.incident.clone()).collect();
        all.retain(|incident| wanted(incident));
        all.sort_by_cached_key(|incident| incident.rank());
        all
    }

    pub fn sweep(&self, now: Time) {
        self.entries.lock().retain(|_, entry| {
            if entry.incident.is_open() && entry.incident.is_quiet(now) {
                entry.change(Change::Resolved, now);
            }
            entry.incident.resolved_at.is_none_or(|at| now.since(at) < RETENTION)
        });
    }

    pub async fn load(&self, store: &Store) -> Result<(), StoreError> {
        let saved = store.list::<Saved>("").await?;
        let incidents = saved.into_iter().filter_map(|(_, Saved(incident))| incident);
        self.entries.lock().extend(incidents.map(|incident| {
            (incident.finding.id.clone(), Entry { incident, unsaved: Vec::new() })
        }));
        Ok(())
    }

    pub async fn save(&self, store: &Store) -> Result<(), StoreError> {
        let changed: Vec<_> = (self.entries.lock().values_mut())
            .filter_map(|entry| take(&mut entry.unsaved).pop().map(|_| entry.incident.clone()))
            .collect();
        for incident in changed {
            let step = |saved: &mut Saved| saved.0 = Some(incident.clone());
            store.update(&incident.finding.id.0, step).await?;
        }
        Ok(())
    }
}
