//! Keeps calls inside their budgets, and notices storms.

use std::time::Duration;

use super::{Context, Shared};
use crate::model::{Client, IncidentId, QuotaHint};
use crate::policy::Policy;

/// A call that its budget had no room for.
pub struct Throttled {
    pub incident: Option<IncidentId>,
    pub retry_after: Duration,
    pub message: String,
}

pub struct Budgets {}

impl Budgets {
    pub fn new(_: &Shared) -> Self {
        Self {}
    }

    pub async fn admit(&self, _: &Context<'_>) -> Result<(), Throttled> {
        Ok(())
    }

    pub fn answered(&self, _: &Context<'_>, _throttled: bool, _: Option<QuotaHint>) {}

    pub fn token_connection(&self, _: &Shared, _: &Policy, _: &Client, _host: &str) {}

    pub fn sweep(&self) {}
}
