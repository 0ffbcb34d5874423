//! Joins the guards' rules to the store and the reporter.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Context, Shared};
use crate::model::{IncidentId, Observation, Outcome, Write};
use crate::policy::Policy;

pub struct Guards;

/// A refusal, with a text that stays the same for as long as its reason does.
#[derive(Clone, Debug)]
pub struct Hold {
    pub incident: IncidentId,
    pub message: String,
}

/// What a forwarded write took, to be given back if the cloud does not carry it out.
#[derive(Default)]
pub struct Claim;

impl Guards {
    pub fn new(_: &Shared) -> Self {
        Self
    }

    pub async fn decide(&self, _: &Context<'_>, _: &Write) -> Option<Hold> {
        None
    }

    pub async fn commit(&self, _: &Context<'_>, _: &Write) -> Result<Claim, Hold> {
        Ok(Claim)
    }

    pub async fn finish(&self, _: &Context<'_>, _: &Write, _: Claim, _: &Outcome) {}

    pub async fn observe(&self, _: &Context<'_>, _: &Observation) {}

    pub async fn run(
        &self,
        _: impl Fn() -> Arc<Policy> + Send + Sync,
        shutdown: CancellationToken,
    ) {
        shutdown.cancelled().await;
    }
}
