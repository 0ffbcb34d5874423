//! The pipeline that every intercepted call passes through. It uses no sockets.
//!
//! [`Gate::handle`] asks loops, guards and budgets what to do. Only the gate builds answers and
//! holds them back.

mod answer;
mod body;
mod decode;
mod delay;
mod detach;
mod host;
mod large_bodies;
mod large_lists;
mod pipeline;
mod read;
mod real_answers;
mod upstream;
mod write;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use prometheus_client::metrics::counter::Counter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::body::BodyMemory;
pub use self::body::{Body, BoxError};
use self::decode::Decoder;
use self::delay::Delays;
pub use self::host::InterceptedHost;
use self::real_answers::RealAnswers;
pub use self::upstream::{Fault, Upstream};
use crate::budgets::Budgets;
use crate::catalog::Catalog;
use crate::context::Services;
use crate::dialect::{self, HostKind};
use crate::guards::Guards;
use crate::loops::Loops;
use crate::model::Client;
use crate::policy::{Mode, Policy};

/// What all large bodies may take together while they are inspected.
const READ_AHEAD_BYTES: usize = 128 << 20;

const SWEEP_EVERY: Duration = Duration::from_secs(2);

pub struct Gate {
    pub services: Services,
    pub loops: Loops,
    pub guards: Guards,
    pub budgets: Budgets,
    settings: ArcSwap<Settings>,
    real_answers: RealAnswers,
    body_memory: BodyMemory,
    delays: Delays,
    writes: TaskTracker,
    /// A control plane has been tunnelled, so writes may have passed unseen.
    has_tunnelled_control_plane: AtomicBool,
}

/// What a reload replaces, in one step.
struct Settings {
    policy: Arc<Policy>,
    decoder: Arc<Decoder>,
}

impl Gate {
    pub fn new(services: Services, policy: Policy) -> anyhow::Result<Arc<Self>> {
        let decoder = Arc::new(Decoder::new(&policy, Counter::default())?);
        let help = "Faults in a decoder. Each cost one call its inspection";
        services.reporter.metrics().register("decoder_panics", help, decoder.panics.clone());
        Ok(Arc::new(Self {
            loops: Loops::new(&services),
            guards: Guards::new(&services),
            budgets: Budgets::new(&services),
            settings: ArcSwap::from_pointee(Settings { policy: Arc::new(policy), decoder }),
            real_answers: RealAnswers::default(),
            body_memory: BodyMemory::new(READ_AHEAD_BYTES),
            delays: Delays::new(services.reporter.metrics()),
            writes: TaskTracker::new(),
            has_tunnelled_control_plane: AtomicBool::new(false),
            services,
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
        let decoder = match (&running.policy.catalog, &running.policy.teams)
            == (&policy.catalog, &policy.teams)
        {
            true => Arc::clone(&running.decoder),
            false => Arc::new(Decoder::new(&policy, running.decoder.panics.clone())?),
        };
        self.settings.store(Arc::new(Settings { policy: Arc::new(policy), decoder }));
        if self.has_tunnelled_control_plane.load(Ordering::Relaxed) {
            self.services.store.forget_now();
        }
        Ok(())
    }

    /// Takes note of a new connection. `None` means that it is to be tunnelled unread.
    pub fn admit_host(&self, client: &Client, host: &str) -> Option<InterceptedHost> {
        let settings = self.settings.load();
        let (dialect, kind) = dialect::of_host(host, &settings.decoder.catalog);
        if kind == HostKind::Token && !settings.policy.bypasses(client) {
            self.budgets.token_connection(&self.services, &settings.policy, client, host);
        }
        let intercepted = settings.intercepts(client, host, kind);
        if !intercepted && kind == HostKind::ControlPlane {
            self.has_tunnelled_control_plane.store(true, Ordering::Relaxed);
        }
        intercepted.then(|| InterceptedHost::new(client, host, dialect))
    }

    /// Whether `hosts.intercept` lists the host or its service.
    pub fn is_listed(&self, host: &str) -> bool {
        self.settings.load().lists(host) == Some(true)
    }

    /// Whether a connection would be intercepted now, without counting one.
    pub fn intercepts(&self, client: &Client, host: &str) -> bool {
        let settings = self.settings.load();
        let (_, kind) = dialect::of_host(host, &settings.decoder.catalog);
        settings.intercepts(client, host, kind)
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

    /// Lets every answer that is held back leave now, and holds back no more.
    pub fn release_answers(&self) {
        self.delays.release_all();
    }

    /// Waits for every committed write to end.
    pub async fn drain(&self) {
        self.writes.close();
        self.writes.wait().await;
        // The next run cannot know what this one let through.
        if self.policy().mode == Mode::Bypass {
            self.services.store.forget_now();
        }
    }
}

impl Settings {
    fn intercepts(&self, client: &Client, host: &str, kind: HostKind) -> bool {
        !self.policy.bypasses(client) && self.lists(host).unwrap_or(kind == HostKind::ControlPlane)
    }

    fn lists(&self, host: &str) -> Option<bool> {
        let names = dialect::names_of_host(host, &self.decoder.catalog);
        let names = names.iter().map(|name| name.as_str()).chain([host]);
        // `tunnel` wins over `intercept`, under whichever name.
        names.filter_map(|name| self.policy.intercepts(name)).min()
    }
}
