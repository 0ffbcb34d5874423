//! A week of counts for each client and service, each incident, and each resource of an incident.
//!
//! A process counts in memory, and every few seconds adds its counts to the store's rows. So the
//! store holds the sum over all replicas and restarts.

mod plot;
mod series;
mod undivided;
mod unsaved;
mod window;

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

pub(super) use self::plot::Plotter;
pub use self::plot::{Plot, Step};
pub(super) use self::series::Series;
use self::unsaved::{Unsaved, digest};
pub use self::window::Window;
use super::counts::Figures;
use super::{Incident, words};
use crate::model::{BoundedCache, Call, IncidentId, ResourceId, Time};
use crate::store::{Record, Store, StoreError};

/// Past this, the rows of resources and incidents with the fewest calls are dropped.
pub const MAX_HISTORY_BYTES: usize = 32 << 20;
/// Past this, new pairs of a client and a service share one row.
const MAX_CLIENT_ROWS: usize = 2000;
const MAX_NAME_BYTES: usize = 256;
/// What the store takes for a row, beside the row itself.
const BESIDE_A_ROW: usize = 200;
const TEAM_BYTES: u64 = 4 << 20;

/// The name in reports for all that has no row of its own.
pub(super) const OTHER: &str = "(other)";

/// How the ids of each kind of row begin.
pub(super) const CLIENTS: &str = "calls/client/";
pub(super) const CLIENTS_AND_RESOURCES: &str = "calls/";

pub(super) struct History {
    store: Store,
    unsaved: Mutex<Unsaved>,
    /// Held while a row is on its way to the store, when a reader would find it nowhere.
    moving: tokio::sync::Mutex<()>,
    /// By the resource's digest, from its tags.
    teams: BoundedCache<u64, SmolStr>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum RowKey {
    Client(u64),
    Resource(u64),
    Incident(IncidentId),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Row {
    pub subject: Subject,
    pub series: Series,
}

/// Whose calls a row counts. It is empty for an incident.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Subject {
    pub client: SmolStr,
    /// With its provider: `aws/ec2`.
    pub service: SmolStr,
    /// Where it is given, the calls are also in the row of the client and the service.
    pub resource: Option<ResourceId>,
    pub team: Option<SmolStr>,
}

impl RowKey {
    const OTHER_CLIENTS: Self = Self::Client(0);

    fn id(&self) -> String {
        match self {
            Self::Client(digest) => format!("{CLIENTS}{digest:x}"),
            Self::Resource(digest) => format!("{CLIENTS_AND_RESOURCES}resource/{digest:x}"),
            Self::Incident(id) => format!("incident/{id}"),
        }
    }
}

impl Subject {
    fn of(call: &Call, resource: Option<&ResourceId>) -> Self {
        let bounded = |name: SmolStr| if name.len() > MAX_NAME_BYTES { OTHER.into() } else { name };
        Self {
            client: bounded(call.client.name.clone()),
            service: bounded(words::service(&call.provider, &call.service)),
            resource: resource.cloned(),
            team: None,
        }
    }

    fn other() -> Self {
        Self { client: OTHER.into(), service: OTHER.into(), ..Self::default() }
    }
}

impl Record for Row {
    const TABLE: &'static str = "history";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        let Subject { client, service, resource, .. } = &self.subject;
        let names = client.len() + service.len() + resource.as_ref().map_or(0, |id| id.0.len());
        size_of::<Self>() + names + self.series.bytes()
    }

    fn expires_at(&self) -> Option<Time> {
        let newest = self.series.steps().next().map(|(start, _)| start);
        Some(newest.unwrap_or_default() + Window::Week.length())
    }
}

impl History {
    pub fn new(store: Store) -> Self {
        let teams = BoundedCache::new(TEAM_BYTES);
        Self { store, unsaved: Mutex::default(), moving: Default::default(), teams }
    }

    pub fn count(&self, call: &Call, figures: Figures, now: Time) {
        self.unsaved.lock().count(call, figures, now);
    }

    pub fn count_for_incident(&self, id: &IncidentId, figures: Figures, now: Time) {
        self.unsaved.lock().add(RowKey::Incident(id.clone()), Subject::default, figures, now);
    }

    /// Gives a resource that an incident names rows of its own.
    pub fn track(&self, resource: &str, is_in_open_loop: bool) {
        *self.unsaved.lock().tracked.entry(digest(resource)).or_default() |= is_in_open_loop;
    }

    /// Tracks the resources that these incidents name, and no others.
    pub fn track_only(&self, incidents: impl FnOnce() -> Vec<Arc<Incident>>) {
        let before = self.unsaved.lock().tracked.clone();
        let mut named = foldhash::HashMap::<u64, bool>::default();
        for incident in incidents() {
            for resource in incident.resources() {
                *named.entry(digest(resource)).or_default() |=
                    incident.is_open() && incident.is_loop();
            }
        }
        let tracked = &mut self.unsaved.lock().tracked;
        // A call may have added one meanwhile.
        tracked.retain(|resource, _| !before.contains_key(resource));
        tracked.extend(named);
    }

    pub fn is_in_open_loop(&self, resource: &ResourceId) -> bool {
        self.unsaved.lock().tracked.get(&digest(resource.as_str())) == Some(&true)
    }

    pub fn set_team(&self, resource: &str, team: &SmolStr) {
        let resource = digest(resource);
        if self.teams.get(&resource).as_ref() != Some(team) {
            self.teams.insert(resource, team.clone(), team.len());
        }
    }

    pub fn team_of(&self, resource: &str) -> Option<SmolStr> {
        self.teams.get(&digest(resource))
    }

    /// Stops at the store's first refusal. What is left goes the next time.
    pub async fn save(&self, now: Time) -> Result<(), StoreError> {
        let keys: Vec<_> = self.unsaved.lock().rows.keys().cloned().collect();
        let mut client_rows = None;
        for mut key in keys {
            let _moving = self.moving.lock().await;
            let Some(pending) = self.unsaved.lock().rows.remove(&key) else { continue };
            let mut row = pending.into_row(now);
            if matches!(key, RowKey::Client(_)) && !self.store.contains::<Row>(&key.id()) {
                let count = client_rows.insert(match client_rows {
                    Some(count) => count + 1,
                    None => self.count_client_rows().await,
                });
                if *count >= MAX_CLIENT_ROWS {
                    (key, row.subject) = (RowKey::OTHER_CLIENTS, Subject::other());
                }
            }
            self.add_team(&mut row.subject);
            let add = |saved: &mut Row| {
                let team = row.subject.team.clone().or(saved.subject.team.take());
                saved.subject = Subject { team, ..row.subject.clone() };
                saved.series.add(row.series.steps(), now);
            };
            if let Err(error) = self.store.update(&key.id(), add).await {
                self.unsaved.lock().restore(key, row, now);
                return Err(error);
            }
        }
        Ok(())
    }

    async fn count_client_rows(&self) -> usize {
        self.store.pick(CLIENTS, |_: &Row| Some(())).await.map_or(0, |rows| rows.len())
    }

    fn add_team(&self, subject: &mut Subject) {
        subject.team = subject.resource.as_ref().and_then(|id| self.team_of(id.as_str()));
    }

    /// Keeps the rows within [`MAX_HISTORY_BYTES`]. Clients' rows stay, so totals stay whole.
    pub async fn drop_excess(&self) -> Result<(), StoreError> {
        let sizes = self.store.pick("", |row: &Row| Some(row.weight() + BESIDE_A_ROW)).await?;
        let bytes: usize = sizes.iter().map(|(_, bytes)| bytes).sum();
        if bytes <= MAX_HISTORY_BYTES {
            return Ok(());
        }
        let measure = |row: &Row| {
            Some((row.series.total_since(Time(0)).calls.total(), row.weight() + BESIDE_A_ROW))
        };
        let mut rows = self.store.pick("", measure).await?;
        rows.retain(|(id, _)| !id.starts_with(CLIENTS));
        rows.sort_by_key(|(_, (calls, _))| *calls);
        let mut excess = bytes - MAX_HISTORY_BYTES;
        for (id, (_, bytes)) in rows {
            self.store.remove::<Row>(&id).await?;
            excess = excess.saturating_sub(bytes);
            if excess == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Shows `visit` the rows whose ids start with `prefix`. A subject may come in several parts.
    pub async fn each(&self, prefix: &str, now: Time, mut visit: impl FnMut(&Row) + Send) {
        let _moving = self.moving.lock().await;
        visit(&Row { subject: Subject::other(), series: undivided::series(&self.store, now) });
        let look = |row: &Row| {
            visit(row);
            None::<()>
        };
        // Unlike `get`, `pick` still answers while a shared store is out of reach.
        _ = self.store.pick(prefix, look).await;
        let is_wanted = |key: &RowKey| match key {
            RowKey::Client(_) => true,
            RowKey::Resource(_) => prefix == CLIENTS_AND_RESOURCES,
            RowKey::Incident(_) => false,
        };
        let unsaved: Vec<_> = (self.unsaved.lock().rows.iter())
            .filter(|(key, _)| is_wanted(key))
            .map(|(_, pending)| pending.clone())
            .collect();
        for pending in unsaved {
            let mut row = pending.into_row(now);
            self.add_team(&mut row.subject);
            visit(&row);
        }
    }

    pub async fn of_incident(&self, id: &IncidentId, now: Time) -> Series {
        let _moving = self.moving.lock().await;
        let key = RowKey::Incident(id.clone());
        let saved = self.store.peek(&key.id(), |row: Option<&Row>| row.cloned());
        let mut series = saved.ok().flatten().unwrap_or_default().series;
        let unsaved = self.unsaved.lock().rows.get(&key).cloned().unwrap_or_default();
        series.add(unsaved.into_row(now).series.steps(), now);
        series
    }
}
