//! Joins the guards' rules to the store and the reporter.

pub mod explain;
pub mod rules;

mod clients;
mod clusters;
mod directives;
mod machine_deletes;
mod machines;
mod metrics;
mod observe;
mod proposals;
mod records;
mod repairs;
mod review;
mod settle;
mod submit;
mod writes;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use dashmap::{DashMap, DashSet};
pub use directives::{DirectiveError, HeldChange, InForce};
use metrics::Metrics;
use parking_lot::Mutex;
pub use records::MERGERS;
use rules::Directive;
pub use rules::{DirectiveKind, MachineAlias};
pub use settle::Claim;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::context::Services;
use crate::model::ResourceId;
use crate::policy::Policy;

const TICK: Duration = Duration::from_secs(1);
const TICKS_IN_A_MINUTE: u64 = 60;
const TICKS_IN_AN_HOUR: u64 = 3600;

pub struct Guards {
    services: Services,
    metrics: Metrics,
    /// The ids of the clusters that have holds. It is filled from the store at its first use.
    held: OnceCell<DashSet<String>>,
    /// Approvals that last as long as the process.
    run_approvals: Mutex<Vec<Directive>>,
    /// Machines that reads show as off.
    dead: DashMap<ResourceId, repairs::WatchedMachine>,
    /// Machines whose nodes are unreachable or drained.
    idle: ArcSwap<HashSet<MachineAlias>>,
}

impl Guards {
    pub fn new(services: &Services) -> Self {
        let (held, run_approvals, dead, idle) = Default::default();
        let metrics = Metrics::register(services);
        Self { services: services.clone(), metrics, held, run_approvals, dead, idle }
    }

    /// Lifts the holds that have become safe and flags dead machines, until shutdown.
    pub async fn run(
        &self,
        policy: impl Fn() -> Arc<Policy> + Send + Sync,
        shutdown: CancellationToken,
    ) {
        let work = async {
            let mut previous = policy();
            for tick in 0_u64.. {
                let policy = policy();
                self.review_all(&policy).await;
                self.flag_dead_machines(&policy);
                self.update_gauges();
                if tick.is_multiple_of(TICKS_IN_A_MINUTE) {
                    self.resolve_incidents_without_holds().await;
                    self.sweep_dead_machines();
                }
                if tick.is_multiple_of(TICKS_IN_AN_HOUR) || !Arc::ptr_eq(&policy, &previous) {
                    self.find_protected_accounts(&policy).await;
                }
                previous = policy;
                tokio::time::sleep(TICK).await;
            }
        };
        shutdown.run_until_cancelled(work).await;
    }
}
