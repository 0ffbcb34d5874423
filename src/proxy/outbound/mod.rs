//! The side that faces the clouds.

mod dial;
mod parent;
mod pool;
mod sender;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use dashmap::DashMap;
use http::{Request, Response};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use dial::{ConnectTo, DialError, DialOptions, Dialer};
pub use parent::ParentProxy;
pub use sender::{address_for_http1, exchange};

use super::cloud_domains::provider_of;
use super::connection_limit::ConnectionLimit;
use super::io::{ReceivedBody, with_idle_timeout};
use super::slow_readers::{Followed, Reader};
use super::tls::{HTTP1, HTTP2};
use super::{Destination, Proxy, hop};
use crate::gate::{Body, Fault, Upstream};
use pool::Pool;
use sender::{Failure, Sender};

/// A connection that carries no call for one to two times this long is closed.
pub const IDLE: Duration = Duration::from_secs(25);
/// For the name lookup, TCP, a parent proxy and TLS together, waiting for another caller included.
const SETUP_TIMEOUT: Duration = Duration::from_secs(20);
/// How many connections may hand a call back before it fails.
const ATTEMPTS: usize = 4;
/// A write runs on after its client has left. After this long it may be cut to free its connection.
const OVERDUE: Duration = Duration::from_secs(10);
const MIN_CONNECTIONS: usize = 1024;

pub struct UpstreamPools {
    /// One for each destination, which all clients share.
    pools: DashMap<Destination, Arc<Pool>>,
    /// A client's HTTP/2 streams can each open a connection, and must not take every descriptor.
    limit: ConnectionLimit,
}

impl UpstreamPools {
    pub fn new(max_client_connections: usize) -> Self {
        let limit = ConnectionLimit::new((max_client_connections / 4).max(MIN_CONNECTIONS));
        Self { pools: DashMap::new(), limit }
    }

    pub fn close_idle(&self) {
        self.pools.retain(|_, pool| pool.close_idle() > 0 || Arc::strong_count(pool) > 1);
    }
}

/// Sends the calls of one client connection to its cloud.
#[derive(Clone)]
pub struct Cloud(Arc<CloudInner>);

struct CloudInner {
    proxy: Arc<Proxy>,
    to: Destination,
    pool: Arc<Pool>,
    client_left: CancellationToken,
    reader: Arc<Reader>,
}

impl Cloud {
    pub fn new(proxy: Arc<Proxy>, to: Destination) -> Self {
        let pool = Arc::clone(&proxy.upstreams.pools.entry(to.clone()).or_default());
        let all = Arc::clone(&proxy.slow_readers);
        let reader = Arc::new(Reader { all, too_slow: CancellationToken::new() });
        Self(Arc::new(CloudInner {
            proxy,
            to,
            pool,
            reader,
            client_left: CancellationToken::new(),
        }))
    }

    /// Ends when the client's connection should be closed for not reading its answers.
    pub async fn too_slow(&self) {
        self.0.reader.too_slow.cancelled().await;
    }

    /// The session cancels this when its connection ends.
    pub fn client_left(&self) -> &CancellationToken {
        &self.0.client_left
    }
}

impl Upstream for Cloud {
    async fn send(&self, mut request: Request<Body>) -> Result<Response<Body>, Fault> {
        let CloudInner { proxy, pool, .. } = &*self.0;
        let limit = proxy.settings.upstream_timeout;
        for _ in 0..ATTEMPTS {
            let mut sender = match pool.take() {
                Some(sender) => sender,
                None => Box::pin(self.0.connect()).await?,
            };
            let sent = {
                let mut sending = pin!(sender.send(request));
                match timeout(limit.min(OVERDUE), sending.as_mut()).await {
                    Ok(sent) => Some(sent),
                    Err(_) => {
                        Box::pin(self.0.wait_on(sending, limit.saturating_sub(OVERDUE))).await
                    }
                }
            };
            match sent {
                Some(Ok(answer)) => {
                    let answer = answer.map(|body| Followed::new(body, &self.0.reader));
                    return Ok(relay(answer, limit, pool.put_back(sender)));
                }
                Some(Err(Failure::Unsent(returned))) => request = *returned,
                Some(Err(Failure::Refused(error))) => {
                    return Err(self.0.fault(Stage::Refused, error.into()));
                }
                Some(Err(Failure::Broken(error))) => {
                    return Err(self.0.fault(Stage::Broken, error.into()));
                }
                None => {
                    let error = anyhow!("the cloud did not answer in time");
                    return Err(self.0.fault(Stage::Unanswered, error));
                }
            }
        }
        Err(self.0.fault(Stage::Refused, anyhow!("each connection closed before it took the call")))
    }
}

/// An answer as it goes on to the client.
pub fn relay(
    mut answer: Response<impl ReceivedBody>,
    limit: Duration,
    held: impl Send + Sync + Unpin + 'static,
) -> Response<Body> {
    hop::strip(answer.headers_mut());
    // An HTTP/1.0 origin must not end the client's keep-alive.
    *answer.version_mut() = http::Version::HTTP_11;
    answer.map(|body| with_idle_timeout(body, limit, held))
}

/// How far a failed call got.
#[derive(Clone, Copy)]
enum Stage {
    Unconnected,
    ConnectTimedOut,
    Refused,
    Broken,
    Unanswered,
}

impl CloudInner {
    /// Waits for an overdue answer, unless its client has left and another call needs a connection.
    async fn wait_on<T>(&self, answer: impl Future<Output = T>, limit: Duration) -> Option<T> {
        let displaced = async {
            self.client_left.cancelled().await;
            self.pool.exhausted.notified().await;
        };
        tokio::select! {
            answer = timeout(limit, answer) => answer.ok(),
            () = displaced => None,
        }
    }

    async fn connect(&self) -> Result<Sender, Fault> {
        let opened = timeout(SETUP_TIMEOUT, self.pool.open(self.dial())).await;
        opened.unwrap_or(Err(DialError::TimedOut)).map_err(|error| {
            let timed_out = matches!(error, DialError::TimedOut);
            let stage = if timed_out { Stage::ConnectTimedOut } else { Stage::Unconnected };
            self.fault(stage, error.into())
        })
    }

    async fn dial(&self) -> Result<Sender, DialError> {
        let Self { proxy, to, pool, .. } = self;
        let cloud = provider_of(&to.host).map_or_else(|| to.host.clone(), Into::into);
        let Some(permit) = proxy.upstreams.limit.take(cloud, to.host.clone(), 1) else {
            pool.exhausted.notify_waiters();
            return Err(DialError::TooManyConnections);
        };
        let options = proxy.dial_options(to);
        let link = proxy.settings.dialer.tunnel(to, &options).await?;
        let stream = (options.verifier.connect(&to.host, &[HTTP2, HTTP1], link).await)
            .inspect_err(|error| proxy.metrics.handshake_failed("upstream", &to.host, error))
            .map_err(DialError::Tls)?;
        Ok(Sender::handshake(stream, permit).await?)
    }

    fn fault(&self, stage: Stage, error: anyhow::Error) -> Fault {
        let (reason, reached_cloud, timed_out) = match stage {
            Stage::Unconnected => ("connect", false, false),
            Stage::ConnectTimedOut => ("connect", false, true),
            Stage::Refused => ("refused", false, false),
            Stage::Broken => ("broken", true, false),
            Stage::Unanswered => ("timeout", true, true),
        };
        self.proxy.metrics.upstream_fault(reason, &self.to, &error);
        Fault { reached_cloud, timed_out, cause: error.into() }
    }
}
