//! Joins the rules, the dialects and the store, without sockets.
//!
//! [`Gate::handle`] is the way of a call. `loops`, `guards` and `budgets` each join one set of
//! pure rules to the store and the reporter.

pub mod budgets;
pub mod guards;
pub mod loops;

mod body;
mod detach;
mod made_up;
mod memo;
mod passage;
mod read;
mod site;
mod upstream;
mod write;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::body::Allowance;
pub use self::body::{Body, BoxError};
use self::budgets::Budgets;
use self::guards::Guards;
use self::loops::Loops;
use self::made_up::Kept;
use self::memo::Decoder;
pub use self::site::Site;
pub use self::upstream::{Fault, Upstream};
use crate::catalog::Catalog;
use crate::dialect::{self, HostKind};
use crate::model::{Call, Client, Clock, Key, TraceRef};
use crate::policy::{LoopPolicy, Mode, Policy};
use crate::report::Reporter;
use crate::store::Store;

/// What all large bodies may take together while they are inspected.
const READ_AHEAD_BYTES: usize = 128 << 20;

const SWEEP_EVERY: Duration = Duration::from_secs(2);

pub struct Gate {
    pub shared: Shared,
    pub loops: Loops,
    pub guards: Guards,
    pub budgets: Budgets,
    settings: ArcSwap<Settings>,
    kept: Kept,
    allowance: Allowance,
    writes: TaskTracker,
    /// A control plane has been tunnelled, so writes may have passed unseen.
    looked_away: AtomicBool,
}

/// What every part of the gate uses.
#[derive(Clone)]
pub struct Shared {
    pub clock: Clock,
    pub key: Key,
    pub store: Store,
    pub reporter: Arc<Reporter>,
}

/// One call, with the policy as it applies to that call.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub shared: &'a Shared,
    pub call: &'a Call,
    pub policy: &'a Policy,
    pub mode: Mode,
    pub loops: &'a LoopPolicy,
    pub trace: Option<TraceRef>,
}

/// What a reload replaces, in one step.
struct Settings {
    policy: Arc<Policy>,
    decoder: Arc<Decoder>,
}

impl Gate {
    pub fn new(shared: Shared, policy: Policy) -> anyhow::Result<Arc<Self>> {
        let decoder = Arc::new(Decoder::new(Catalog::new(&policy.catalog)?)?);
        Ok(Arc::new(Self {
            loops: Loops::new(&shared),
            guards: Guards::new(&shared),
            budgets: Budgets::new(&shared),
            settings: ArcSwap::from_pointee(Settings { policy: Arc::new(policy), decoder }),
            kept: Kept::default(),
            allowance: Allowance::new(READ_AHEAD_BYTES),
            writes: TaskTracker::new(),
            looked_away: AtomicBool::new(false),
            shared,
        }))
    }

    pub fn policy(&self) -> Arc<Policy> {
        Arc::clone(&self.settings.load().policy)
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&self.settings.load().decoder.catalog)
    }

    /// On an error the running policy stays.
    pub fn set_policy(&self, policy: Policy) -> anyhow::Result<()> {
        let running = self.settings.load();
        let decoder = match running.policy.catalog == policy.catalog {
            true => Arc::clone(&running.decoder),
            false => Arc::new(Decoder::new(Catalog::new(&policy.catalog)?)?),
        };
        self.settings.store(Arc::new(Settings { policy: Arc::new(policy), decoder }));
        if self.looked_away.load(Ordering::Relaxed) {
            self.shared.store.forget_now();
        }
        Ok(())
    }

    /// Takes note of a new connection. `None` means that it is to be tunnelled unread.
    pub fn admit_host(&self, client: &Client, host: &str) -> Option<Site> {
        let settings = self.settings.load();
        let (dialect, kind) = dialect::of_host(host, &settings.decoder.catalog);
        if kind == HostKind::Token && !settings.policy.bypasses(client) {
            self.budgets.token_connection(&self.shared, &settings.policy, client, host);
        }
        let intercepted = is_intercepted(&settings.policy, client, host, kind);
        if !intercepted && kind == HostKind::ControlPlane {
            self.looked_away.store(true, Ordering::Relaxed);
        }
        intercepted.then(|| Site::new(host, dialect))
    }

    /// Whether a connection would be intercepted now, without counting one.
    pub fn intercepts(&self, client: &Client, host: &str) -> bool {
        let settings = self.settings.load();
        let (_, kind) = dialect::of_host(host, &settings.decoder.catalog);
        is_intercepted(&settings.policy, client, host, kind)
    }

    /// Runs the timers of the rules until shutdown. The reporter's are its own.
    pub async fn run(&self, shutdown: CancellationToken) {
        let sweep = async {
            while shutdown.run_until_cancelled(tokio::time::sleep(SWEEP_EVERY)).await.is_some() {
                self.budgets.sweep();
            }
        };
        tokio::join!(sweep, self.guards.run(|| self.policy(), shutdown.clone()));
    }

    /// Waits for every committed write to end.
    pub async fn drain(&self) {
        self.writes.close();
        self.writes.wait().await;
        // The next run cannot know what this one let through.
        if self.policy().mode == Mode::Bypass {
            self.shared.store.forget_now();
        }
    }
}

fn is_intercepted(policy: &Policy, client: &Client, host: &str, kind: HostKind) -> bool {
    !policy.bypasses(client) && policy.intercepts(host).unwrap_or(kind == HostKind::ControlPlane)
}
