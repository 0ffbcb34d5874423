//! Joins the ledger's rules to the store and the reporter.
//!
//! An error of the store is not passed on. It makes `decide` forward, and the store counts it as a
//! loss, which leaves every write owed.

mod decide;
mod flight;
mod incidents;
mod memory;
mod records;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
pub use flight::Flight;
use http::Response;
use memory::Memory;

use super::{Context, Shared};
use crate::ledger::{Attempt, Condition, Ledger, Scope};
use crate::model::{IncidentId, Intent, Observation, ResourceId, Time, TraceRef};
use crate::store::Store;

pub enum LoopDecision {
    Forward {
        reason: &'static str,
    },
    Suppress {
        incident: IncidentId,
        /// How long the answer is held back or, with `polls`, how long its operation runs.
        pace: Duration,
        polls: bool,
        proved_by: Vec<TraceRef>,
    },
    Replay {
        incident: IncidentId,
        error: Arc<Response<Bytes>>,
    },
    Throttle {
        incident: IncidentId,
        retry_after: Duration,
    },
}

pub struct Loops {
    store: Store,
    memory: Memory,
    waived: OnceLock<Condition>,
}

impl Loops {
    pub fn new(shared: &Shared) -> Self {
        Self { store: shared.store.clone(), memory: Memory::new(), waived: OnceLock::new() }
    }

    /// Makes suppression unsafe, so that the simulation can show that its oracle notices.
    #[doc(hidden)]
    pub fn waive(&self, condition: Condition) {
        self.waived.get_or_init(|| condition);
    }

    /// Whether reads of this resource, or lists of this scope, are worth inspecting.
    pub fn watches(&self, id: &ResourceId) -> bool {
        self.store.contains::<Ledger>(id.as_str()) || self.store.contains::<Scope>(id.as_str())
    }

    pub async fn observe(&self, cx: &Context<'_>, began: Time, observation: &Observation) {
        let (call, now) = (cx.call, cx.shared.clock.now());
        for listing in &observation.listings {
            let step = |scope: &mut Scope| scope.observe(&call.client.name, listing, began, now);
            self.store.update(listing.scope.as_str(), step).await.ok();
        }
        for sighting in &observation.shown {
            let step = |ledger: &mut Ledger| ledger.observe(call, sighting, began, now);
            self.store.update(sighting.target.id.as_str(), step).await.ok();
        }
        for target in &observation.missed {
            if self.store.contains::<Ledger>(target.id.as_str()) {
                let step = |ledger: &mut Ledger| ledger.miss(call, observation.gone, began, now);
                self.store.update(target.id.as_str(), step).await.ok();
            }
        }
    }
}

fn attempt<'a>(cx: &'a Context<'_>, intent: &'a Intent, now: Time) -> Attempt<'a> {
    Attempt { call: cx.call, intent, policy: cx.loops, now }
}
