//! The sockets around the gate: listeners, certificates, tunnels and connections to the clouds.

mod cloud_domains;
mod connection_limit;
mod destination;
mod expired_ca;
mod hop;
mod inbound;
mod io;
mod listener;
mod metrics;
mod outbound;
mod slow_readers;
pub mod tls;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use destination::Destination;
pub use inbound::{AccessControl, ROUTE, ROUTES_PATH, Routes};
pub use io::Link;
pub use listener::{is_loopback, serve_router, serve_router_to};
pub use outbound::{ConnectTo, DialError, DialOptions, Dialer, ParentProxy, exchange};
pub use tls::{Authority, ListenerTls, Live, Trust};

use crate::dialect::{self, HostKind};
use crate::gate::Gate;
use crate::policy::Policy;
use cloud_domains::provider_of;
use connection_limit::ConnectionLimit;
use destination::Purpose;
use expired_ca::Guarded;
use inbound::{RecentTunnels, SilentConnections};
use metrics::Metrics;
use outbound::UpstreamPools;
use slow_readers::SlowReaders;

/// The largest head that a request or an answer may have.
const MAX_HEAD_BYTES: usize = 64 * 1024;
/// What is buffered of one answer on each side. A slow reader keeps these buffers full.
const BUFFER_BYTES: usize = 128 * 1024;
const CHECK_SETTINGS_EVERY: Duration = Duration::from_millis(500);
/// A pooled connection whose packets vanish would swallow calls for the 15 minutes that TCP tries.
const ACK_TIMEOUT: Duration = Duration::from_secs(45);

pub struct Settings {
    pub access_control: AccessControl,
    pub dialer: Dialer,
    pub trust: Live<Trust>,
    pub listener_tls: Option<ListenerTls>,
    /// How long a cloud may take to begin its answer, or stay silent within it.
    pub upstream_timeout: Duration,
    pub drain_timeout: Duration,
    pub max_connections: usize,
}

pub struct Proxy {
    gate: Arc<Gate>,
    settings: Settings,
    metrics: Metrics,
    upstreams: UpstreamPools,
    client_limit: ConnectionLimit,
    slow_readers: Arc<SlowReaders>,
    recent_tunnels: RecentTunnels,
    /// It is kept up to date only while the CA is expired.
    guarded: ArcSwapOption<Guarded>,
    /// Whether the proxy is draining. Any change also has connections check their route again.
    draining: watch::Sender<bool>,
}

impl Proxy {
    pub fn new(gate: Arc<Gate>, settings: Settings) -> anyhow::Result<Arc<Self>> {
        settings.access_control.load(&gate.policy().access)?;
        let metrics = Metrics::register(&gate.services.reporter);
        metrics.show_expiry(&settings.trust.load());
        Ok(Arc::new(Self {
            upstreams: UpstreamPools::new(settings.max_connections),
            client_limit: ConnectionLimit::new(settings.max_connections),
            slow_readers: Arc::default(),
            recent_tunnels: RecentTunnels::default(),
            guarded: ArcSwapOption::empty(),
            draining: watch::Sender::new(false),
            gate,
            settings,
            metrics,
        }))
    }

    /// Serves until `shutdown`, then lets the calls in flight finish.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, shutdown: CancellationToken) {
        let (silent, mut accepted) = (SilentConnections::default(), 0);
        let serve = |stream, peer| {
            accepted += 1;
            inbound::serve(Arc::clone(&self), stream, peer, silent.add(accepted))
        };
        let accepting = listener::accept(
            listener,
            self.settings.max_connections,
            &shutdown,
            serve,
            || silent.close_oldest(),
            |stream| inbound::reject(&self, stream),
        );
        let timers = async {
            tokio::join!(
                self.follow_ca(),
                self.follow_passwords(),
                self.close_idle(),
                self.close_slow()
            )
        };
        let connections = tokio::select! {
            connections = accepting => connections,
            _ = timers => unreachable!("the timers never end"),
        };
        self.draining.send_replace(true);
        listener::drain(connections, self.settings.drain_timeout).await;
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.gate.policy()
    }

    /// Puts a policy in force, also for the connections that are open.
    pub fn set_policy(&self, policy: Policy) -> anyhow::Result<()> {
        self.settings.access_control.load(&policy.access)?;
        self.gate.set_policy(policy)?;
        self.recheck_connections();
        Ok(())
    }

    fn recheck_connections(&self) {
        self.draining.send_modify(|_| ());
    }

    /// Has the tunnels that an expired CA caused end once it is renewed, or once a hold begins.
    async fn follow_ca(&self) {
        loop {
            let trust = self.settings.trust.load_full();
            self.metrics.show_expiry(&trust);
            let guarded = match trust.authority.is_expired() {
                true => Some(Arc::new(Guarded::now(&self.gate).await)),
                false => None,
            };
            if self.guarded.swap(guarded.clone()) != guarded {
                self.recheck_connections();
            }
            tokio::time::sleep(CHECK_SETTINGS_EVERY).await;
        }
    }

    /// Until the holds have been looked at, every host counts as guarded.
    fn is_guarded(&self, host: &str) -> bool {
        self.guarded.load().as_ref().is_none_or(|guarded| guarded.covers(host))
    }

    async fn follow_passwords(&self) {
        loop {
            tokio::time::sleep(CHECK_SETTINGS_EVERY).await;
            if self.settings.access_control.password_files.refresh().await {
                self.recheck_connections();
            }
        }
    }

    async fn close_slow(&self) {
        loop {
            tokio::time::sleep(slow_readers::TICK).await;
            self.slow_readers.tick();
        }
    }

    async fn close_idle(&self) {
        loop {
            tokio::time::sleep(outbound::IDLE).await;
            self.upstreams.close_idle();
        }
    }

    /// How long a socket may carry nothing: long enough for a call's own deadline to come first.
    fn idle_timeout(&self) -> Duration {
        self.settings.upstream_timeout + Duration::from_secs(120)
    }

    fn dial_options(&self, to: &Destination) -> DialOptions {
        let (policy, host) = (self.gate.policy(), to.host.clone());
        let shared = self.settings.access_control.shared;
        // Whatever the mode: a switch to `bypass` must not cut off a private endpoint.
        let (_, kind) = dialect::of_host(&host, &self.gate.catalog());
        let is_api = (to.port == 443 && matches!(kind, HostKind::ControlPlane | HostKind::Token))
            || self.gate.is_listed(&host);
        let is_service = is_api || (to.port == 443 && provider_of(&host).is_some());
        let purpose = if is_service { Purpose::CloudService } else { Purpose::Other };
        DialOptions {
            verifier: self.settings.trust.load().upstream.clone(),
            idle_timeout: self.idle_timeout(),
            ack_timeout: is_api.then_some(ACK_TIMEOUT),
            permits: Box::new(move |address| {
                let places = &policy.access.private_destinations;
                let listed = places.iter().any(|place| place.covers(&host, address));
                destination::is_permitted(address, shared, purpose, listed)
            }),
        }
    }
}
