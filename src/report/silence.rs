//! Silences: an incident stays open and handled, but out of alerts and notifications.

use std::collections::HashMap;

use arc_swap::ArcSwap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{IncidentId, Time};
use crate::store::{Record, Store, StoreError};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Silence {
    pub until: Timestamp,
    pub by: String,
    pub reason: Option<String>,
}

impl Silence {
    fn ends(&self) -> Time {
        Time(self.until.as_nanosecond().try_into().unwrap_or_default())
    }
}

impl Record for Silence {
    const TABLE: &'static str = "silences";
    const DURABLE: bool = true;

    fn weight(&self) -> usize {
        size_of::<Self>() + self.by.len() + self.reason.as_ref().map_or(0, String::len)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.ends())
    }
}

/// The store's silences, for those who cannot wait for it.
#[derive(Debug, Default)]
pub struct Silences(ArcSwap<HashMap<IncidentId, Silence>>);

impl Silences {
    pub fn of(&self, id: &IncidentId, now: Time) -> Option<Silence> {
        self.0.load().get(id).filter(|silence| now < silence.ends()).cloned()
    }

    /// The first to end is first.
    pub fn all(&self, now: Time) -> Vec<(IncidentId, Silence)> {
        let mut all: Vec<_> = HashMap::clone(&self.0.load()).into_iter().collect();
        all.retain(|(_, silence)| now < silence.ends());
        all.sort_by_key(|(id, silence)| (silence.until, id.clone()));
        all
    }

    /// `None` lifts the silence.
    pub async fn set(
        &self,
        store: &Store,
        id: &IncidentId,
        silence: Option<&Silence>,
    ) -> Result<(), StoreError> {
        match silence {
            Some(new) => store.update(&id.0, |saved: &mut Silence| saved.clone_from(new)).await?,
            None => store.remove::<Silence>(&id.0).await?,
        }
        self.load(store).await
    }

    pub async fn load(&self, store: &Store) -> Result<(), StoreError> {
        let saved = store.list::<Silence>("").await?.into_iter();
        let silences: HashMap<_, _> = saved.map(|(id, it)| (IncidentId(id.into()), it)).collect();
        self.0.store(silences.into());
        Ok(())
    }
}
