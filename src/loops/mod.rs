//! Finds the writes that repeat, decides what to do about them, and reports them.
//!
//! An error of the store is not passed on. It makes `decide` forward, and the store counts it as a
//! loss, which leaves every write owed.

pub mod explain;
pub mod rules;

mod cache;
mod decide;
mod incidents;
mod pending;
mod records;

use std::sync::OnceLock;

use cache::LoopCache;
pub use decide::Plan;
use futures_util::future::join_all;
pub use pending::PendingWrite;

use crate::context::{Context, Services};
use crate::loops::rules::{Attempt, Condition, ListHistory, ResourceHistory};
use crate::model::{Intent, Observation, ObservedResource, ResourceId, Role, Time};
use crate::policy::Mode;
use crate::store::Store;

/// Of one list's members, since each update is a round trip to a shared store.
const UPDATES_AT_ONCE: usize = 256;

pub struct Loops {
    store: Store,
    cache: LoopCache,
    waived: OnceLock<Condition>,
}

impl Loops {
    pub fn new(services: &Services) -> Self {
        Self { store: services.store.clone(), cache: LoopCache::new(), waived: OnceLock::new() }
    }

    /// Makes suppression unsafe, so that the simulation can show that its oracle notices.
    #[doc(hidden)]
    pub fn waive(&self, condition: Condition) {
        self.waived.get_or_init(|| condition);
    }

    /// Whether reads of this resource, or lists of this scope, are worth inspecting.
    pub fn watches(&self, id: &ResourceId) -> bool {
        self.store.contains::<ResourceHistory>(id.as_str())
            || self.store.contains::<ListHistory>(id.as_str())
    }

    pub async fn observe(&self, cx: &Context<'_>, began: Time, observation: &Observation) {
        let (call, now) = (cx.call, cx.services.clock.now());
        for listing in &observation.listings {
            let step =
                |scope: &mut ListHistory| scope.observe(&call.client.name, listing, began, now);
            self.store.update(listing.scope.as_str(), step).await.ok();
        }
        // A pool is followed from its first read, so that its first write can be confirmed.
        let is_followed = |it: &&ObservedResource| {
            it.target.role == Some(Role::Pool)
                || self.store.contains::<ResourceHistory>(it.target.id.as_str())
        };
        let record = async |observed: &ObservedResource| {
            let step =
                |it: &mut ResourceHistory| it.observe(call, observed, cx.loops.settle, began, now);
            self.update_with_values(observed.target.id.as_str(), step).await.ok();
        };
        let followed: Vec<_> = observation.shown.iter().filter(is_followed).collect();
        match followed[..] {
            [only] => record(only).await,
            _ => {
                for batch in followed.chunks(UPDATES_AT_ONCE) {
                    Box::pin(join_all(batch.iter().map(|observed| record(observed)))).await;
                }
            }
        }
        for target in &observation.missed {
            if self.store.contains::<ResourceHistory>(target.id.as_str()) {
                let step = |history: &mut ResourceHistory| {
                    history.miss(call, observation.gone, began, now)
                };
                self.store.update(target.id.as_str(), step).await.ok();
            }
        }
    }
}

fn attempt<'a>(cx: &'a Context<'_>, intent: &'a Intent, now: Time) -> Attempt<'a> {
    Attempt { call: cx.call, intent, policy: cx.loops, now, enforcing: cx.mode == Mode::Enforce }
}
