//! Joins the guards' rules to the store and the reporter.

pub mod explain;
pub mod rules;

mod directives;
mod machines;
mod observe;
mod records;
mod repairs;
mod review;
mod submit;
mod writes;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use dashmap::{DashMap, DashSet};
pub use directives::DirectiveError;
use parking_lot::Mutex;
use rules::Directive;
pub use rules::{DirectiveKind, MachineAlias};
use tokio_util::sync::CancellationToken;
pub use writes::Claim;

use crate::context::Services;
use crate::model::ResourceId;
use crate::policy::Policy;

const TICK: Duration = Duration::from_secs(1);
const TICKS_BETWEEN_SWEEPS: u32 = 60;

pub struct Guards {
    services: Services,
    /// The ids of the clusters that have holds.
    held: DashSet<String>,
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
        Self { services: services.clone(), held, run_approvals, dead, idle }
    }

    /// Lifts the holds that have become safe and flags dead machines, until shutdown.
    pub async fn run(
        &self,
        policy: impl Fn() -> Arc<Policy> + Send + Sync,
        shutdown: CancellationToken,
    ) {
        let work = async {
            for (_, hold) in self.holds().await {
                self.held.insert(hold.proposal.cluster.id);
            }
            loop {
                self.sweep_dead_machines();
                for _ in 0..TICKS_BETWEEN_SWEEPS {
                    let policy = policy();
                    self.review_all(&policy).await;
                    self.flag_dead_machines(&policy);
                    tokio::time::sleep(TICK).await;
                }
            }
        };
        shutdown.run_until_cancelled(work).await;
    }
}
