//! Limits that an operator sets on one client, for a time. They outlast a restart.

use serde::{Deserialize, Serialize};

use crate::model::{Client, Time};
use crate::policy::Rate;
use crate::store::{Record, Store};

/// Kept under the client's name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Throttle {
    pub rate: Rate,
    pub until: Time,
    pub by: String,
    pub reason: Option<String>,
}

impl Default for Throttle {
    fn default() -> Self {
        Self { rate: Rate::ONE_A_SECOND, until: Time::default(), by: String::new(), reason: None }
    }
}

impl Record for Throttle {
    const TABLE: &'static str = "throttles";
    const DURABLE: bool = true;

    fn weight(&self) -> usize {
        size_of::<Self>() + self.by.len() + self.reason.as_ref().map_or(0, String::len)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.until)
    }
}

impl Throttle {
    pub(super) async fn rate_for(store: &Store, client: &Client) -> Option<Rate> {
        if !store.contains::<Self>(&client.name) {
            return None;
        }
        let rate = |throttle: Option<&Self>| throttle.map(|throttle| throttle.rate);
        Box::pin(store.get(&client.name, rate)).await.ok()?
    }
}
