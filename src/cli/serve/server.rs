//! Joining the parts into a running noopgate, and stopping them in order.

use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Context;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::files::{read_key, read_tokens, reload_policy, with_mode};
use super::listen::{bind, local_url, within_descriptor_limit};
use super::{Args, Roots, StateDir};
use crate::admin;
use crate::context::Services;
use crate::gate::Gate;
use crate::kubernetes;
use crate::model::Clock;
use crate::policy::Watch;
use crate::proxy::tls::live;
use crate::proxy::{
    AccessControl, ConnectTo, Destination, Dialer, ListenerTls, ParentProxy, Proxy, Settings,
    is_loopback, serve_router,
};
use crate::report::{NotificationRoute, Reporter};
use crate::store::Store;

/// Runs all that is not a call, so that a slow page or a long Kubernetes list delays none.
static BACKGROUND: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(2).thread_name("background").enable_all();
    builder.build().expect("the system can start a thread")
});

pub struct Server {
    pub gate: Arc<Gate>,
    pub proxy_url: String,
    pub admin_url: String,
    pub state: StateDir,
    ready: Arc<AtomicBool>,
    drain_delay: Duration,
    drain_timeout: Duration,
    /// Stops the proxy alone: the rest reports on its draining.
    closing: CancellationToken,
    proxy: JoinHandle<()>,
    shutdown: CancellationToken,
    tasks: TaskTracker,
    _lock: File,
}

impl Server {
    /// A listener that `args` does not name gets a free port on loopback.
    pub async fn start(args: Args) -> anyhow::Result<Self> {
        let (policy, watch) = args.policy.as_deref().map(Watch::load).transpose()?.unzip();
        let policy = with_mode(policy.unwrap_or_default(), args.mode);
        let Args { upstream, security, lifecycle, .. } = args;
        let parent = (upstream.upstream_proxy.as_deref().filter(|url| !url.is_empty()))
            .map(|url| ParentProxy::new(url, &upstream.upstream_no_proxy.join(",")))
            .transpose()
            .context("cannot use the upstream proxy")?;

        let shutdown = CancellationToken::new();
        let state = StateDir::at(args.state_dir)?;
        let lock = state.lock()?;
        let given_ca = security.ca_cert.zip(security.ca_key);
        let keeps_new_ca = security.run_password.is_none();
        let trust =
            Roots::of(&state).follow(given_ca, keeps_new_ca, upstream.upstream_ca, &shutdown)?;
        let own = |given: Option<PathBuf>, name| given.map_or_else(|| state.secret(name), Ok);
        let key = read_key(&own(security.fingerprint_key, "keys/fingerprint.key")?)?;
        let tokens = own(security.admin_tokens, "admin.token")?;
        let has_loaded = AtomicBool::new(false);
        let tokens = live(
            "the admin tokens",
            vec![tokens.clone()],
            move || read_tokens(&tokens, has_loaded.swap(true, Ordering::Relaxed)),
            &shutdown,
        )?;
        let tls = |cert: Option<PathBuf>, key: Option<PathBuf>| {
            cert.zip(key)
                .map(|(cert, key)| ListenerTls::from_files(&cert, &key, &shutdown))
                .transpose()
        };
        let admin_tls = tls(security.admin_tls_cert, security.admin_tls_key)?;

        let proxy_listener = bind(args.listen.as_deref(), "--listen").await?;
        let admin_listener = bind(args.admin_listen.as_deref(), "--admin-listen").await?;
        let (proxy_address, admin_address) =
            (proxy_listener.local_addr()?, admin_listener.local_addr()?);
        let settings = Settings {
            access_control: AccessControl::new(
                !is_loopback(proxy_address),
                security.allow_source,
                security.run_password.as_deref(),
            ),
            dialer: Dialer { connect_to: upstream.connect_to, parent },
            trust,
            listener_tls: tls(security.tls_cert, security.tls_key)?,
            upstream_timeout: upstream.upstream_timeout,
            drain_timeout: lifecycle.drain_timeout,
            max_connections: within_descriptor_limit(lifecycle.max_connections),
        };

        let proxy_url = local_url(proxy_address, settings.listener_tls.is_some());
        let admin_url = local_url(admin_address, admin_tls.is_some());

        let clock = Clock::system();
        let store = Store::connect(args.store.into(), state.path(), clock.clone()).await?;
        store.announce_key(&key);
        let reporter = Reporter::new(clock.clone(), store.clone()).await;
        reporter.export_traces();
        reporter.notify_through(notification_route(&settings));
        let services = Services { clock, key, store: store.clone(), reporter };
        let joined = async {
            let gate = Gate::new(services, policy)?;
            let proxy = Proxy::new(Arc::clone(&gate), settings)?;
            let cluster = kubernetes::start(args.cluster.into(), gate.clone(), shutdown.clone());
            BACKGROUND.spawn(cluster).await??;
            anyhow::Ok((gate, proxy))
        };
        let (gate, proxy) = match joined.await {
            Ok(joined) => joined,
            Err(error) => {
                // A store that is only dropped takes this for a crash, and doubts its proofs.
                store.close().await;
                return Err(error);
            }
        };

        let (tasks, ready) = (TaskTracker::new(), Arc::new(AtomicBool::new(true)));
        let access = admin::Access {
            tokens,
            on_loopback: is_loopback(admin_address),
            ready: Arc::clone(&ready),
            proxy_url: proxy_url.clone(),
            ca_bundle: Roots::of(&state).bundle,
        };
        let router = admin::router(access, Arc::clone(&gate));
        let background = BACKGROUND.handle();
        tasks.spawn_on(
            serve_router(admin_listener, admin_tls, router, shutdown.clone()),
            background,
        );
        tasks.spawn_on(run_timers(Arc::clone(&gate), shutdown.clone()), background);
        let reloading = reload_policy(
            &gate.services.reporter,
            Arc::clone(&proxy),
            watch,
            args.policy,
            args.mode,
        );
        tasks.spawn_on(shutdown.clone().run_until_cancelled_owned(reloading), background);
        state.advertise(Some(&admin_url));
        let closing = CancellationToken::new();
        let proxy = tokio::spawn(proxy.serve(proxy_listener, closing.clone()));
        tracing::info!(
            proxy = %proxy_address,
            admin = %admin_address,
            mode = gate.policy().mode.as_str(),
            state_dir = %state.path().display(),
            version = env!("CARGO_PKG_VERSION"),
            "listening"
        );
        Ok(Self {
            gate,
            proxy_url,
            admin_url,
            state,
            ready,
            drain_delay: lifecycle.drain_delay,
            drain_timeout: lifecycle.drain_timeout,
            closing,
            proxy,
            shutdown,
            tasks,
            _lock: lock,
        })
    }

    /// Turns readiness off, lets the calls in flight finish, and closes the store.
    pub async fn stop(self) {
        self.ready.store(false, Ordering::Relaxed);
        tracing::info!("draining");
        self.gate.release_answers();
        sleep(self.drain_delay).await;
        let deadline = Instant::now() + self.drain_timeout;
        self.closing.cancel();
        self.proxy.await.ok();
        let writes_ended = timeout_at(deadline, self.gate.drain()).await.is_ok();

        self.shutdown.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.gate.services.reporter.flush().await;
        if writes_ended {
            self.gate.services.store.close().await;
        } else {
            tracing::warn!("a write is still unanswered, so the next start treats this as a crash");
        }
        self.state.advertise(None);
        tracing::info!("stopped");
    }
}

async fn run_timers(gate: Arc<Gate>, shutdown: CancellationToken) {
    let reporting = gate.services.reporter.run(|| gate.policy(), shutdown.clone());
    tokio::join!(gate.run(shutdown), reporting);
}

/// Notifications leave by the same way as calls.
fn notification_route(Settings { dialer, trust, .. }: &Settings) -> NotificationRoute {
    let (rules, trust) = (dialer.connect_to.clone(), Arc::clone(trust));
    NotificationRoute {
        proxy: dialer.parent.as_ref().map(ParentProxy::matcher),
        connect_to: Box::new(move |host, port| {
            let instead = ConnectTo::redirect(&rules, &Destination { host: host.into(), port })?;
            format!("http://{instead}").parse().ok()
        }),
        tls: Box::new(move || trust.load().upstream.config()),
    }
}
