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
use hyper::body::Incoming;
use tokio::sync::Semaphore;

pub use dial::{ConnectTo, DialError, DialOptions, Dialer};
pub use parent::ParentProxy;
pub use sender::{address_for_http1, exchange};

use super::io::with_idle_timeout;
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
const MIN_CONNECTIONS: usize = 1024;

pub struct UpstreamPools {
    /// One for each destination, which all clients share.
    pools: DashMap<Destination, Arc<Pool>>,
    /// A client's HTTP/2 streams can each open a connection, and must not take every descriptor.
    permits: Arc<Semaphore>,
}

impl UpstreamPools {
    pub fn new(max_client_connections: usize) -> Self {
        let permits = (max_client_connections / 4).clamp(MIN_CONNECTIONS, Semaphore::MAX_PERMITS);
        Self { pools: DashMap::new(), permits: Arc::new(Semaphore::new(permits)) }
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
}

impl Cloud {
    pub fn new(proxy: Arc<Proxy>, to: Destination) -> Self {
        let pool = Arc::clone(&proxy.upstreams.pools.entry(to.clone()).or_default());
        Self(Arc::new(CloudInner { proxy, to, pool }))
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
            let sent = tokio::time::timeout(limit, pin!(sender.send(request))).await;
            match sent {
                Ok(Ok(answer)) => return Ok(relay(answer, limit, pool.put_back(sender))),
                Ok(Err(Failure::Unsent(returned))) => request = *returned,
                Ok(Err(Failure::Refused(error))) => {
                    return Err(self.0.fault(Stage::Refused, error.into()));
                }
                Ok(Err(Failure::Broken(error))) => {
                    return Err(self.0.fault(Stage::Broken, error.into()));
                }
                Err(_) => {
                    let error = anyhow!("no answer within {}s", limit.as_secs());
                    return Err(self.0.fault(Stage::Unanswered, error));
                }
            }
        }
        Err(self.0.fault(Stage::Refused, anyhow!("each connection closed before it took the call")))
    }
}

/// An answer as it goes on to the client.
pub fn relay(
    mut answer: Response<Incoming>,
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
    async fn connect(&self) -> Result<Sender, Fault> {
        let opened = tokio::time::timeout(SETUP_TIMEOUT, self.pool.open(self.dial())).await;
        opened.unwrap_or(Err(DialError::TimedOut)).map_err(|error| {
            let timed_out = matches!(error, DialError::TimedOut);
            let stage = if timed_out { Stage::ConnectTimedOut } else { Stage::Unconnected };
            self.fault(stage, error.into())
        })
    }

    async fn dial(&self) -> Result<Sender, DialError> {
        let Self { proxy, to, .. } = self;
        let permit = Arc::clone(&proxy.upstreams.permits)
            .try_acquire_owned()
            .map_err(|_| DialError::TooManyConnections)?;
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
