//! The sockets around the gate: listeners, certificates, tunnels and connections to the clouds.

mod destination;
mod hop;
mod inbound;
mod io;
mod listener;
mod metrics;
mod outbound;
pub mod tls;

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use destination::Destination;
pub use inbound::{AccessControl, ROUTE};
pub use io::Link;
pub use listener::serve_router;
pub use outbound::{ConnectTo, DialError, DialOptions, Dialer, ParentProxy, exchange};
pub use tls::{Authority, ListenerTls, Live, Trust};

use crate::dialect::{self, HostKind};
use crate::gate::Gate;
use crate::policy::Policy;
use destination::Purpose;
use metrics::Metrics;
use outbound::UpstreamPools;

/// The largest head that a request or an answer may have.
const MAX_HEAD_BYTES: usize = 64 * 1024;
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
    /// Whether the proxy is draining. Any change also has connections check their route again.
    draining: watch::Sender<bool>,
}

impl Proxy {
    pub fn new(gate: Arc<Gate>, settings: Settings) -> anyhow::Result<Arc<Self>> {
        settings.access_control.validate(&gate.policy().access)?;
        let metrics = Metrics::register(&gate.services.reporter);
        metrics.show_expiry(&settings.trust.load());
        let (upstreams, draining) =
            (UpstreamPools::new(settings.max_connections), watch::Sender::new(false));
        Ok(Arc::new(Self { gate, settings, metrics, upstreams, draining }))
    }

    /// Serves until `shutdown`, then lets the calls in flight finish.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, shutdown: CancellationToken) {
        let accepting = listener::accept(
            listener,
            self.settings.max_connections,
            &shutdown,
            |stream, peer| inbound::serve(Arc::clone(&self), stream, peer),
            |stream| inbound::reject(&self, stream),
        );
        let connections = tokio::select! {
            connections = accepting => connections,
            never = self.run_timers() => match never {},
        };
        self.draining.send_replace(true);
        listener::drain(connections, self.settings.drain_timeout).await;
    }

    /// Puts a policy in force, also for the connections that are open.
    pub fn set_policy(&self, policy: Policy) -> anyhow::Result<()> {
        self.settings.access_control.validate(&policy.access)?;
        self.gate.set_policy(policy)?;
        self.draining.send_modify(|_| ());
        Ok(())
    }

    async fn run_timers(&self) -> std::convert::Infallible {
        let mut expiry = tokio::time::interval(Duration::from_secs(1));
        let mut idle = tokio::time::interval(outbound::IDLE);
        loop {
            tokio::select! {
                _ = expiry.tick() => self.metrics.show_expiry(&self.settings.trust.load()),
                _ = idle.tick() => self.upstreams.close_idle(),
            }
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
            || policy.intercepts(&host) == Some(true);
        let purpose = if is_api { Purpose::CloudApi } else { Purpose::Other };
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
