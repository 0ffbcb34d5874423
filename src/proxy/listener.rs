//! Accepting connections, and letting them finish.

use std::collections::VecDeque;
use std::fmt::Display;
use std::future::ready;
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::FutureExt;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::io::Socket;
use super::{ListenerTls, MAX_HEAD_BYTES};
use crate::policy::access::Network;

pub fn is_loopback(address: SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}

/// Accepts until `shutdown`, and returns the connections that are still open. At the limit,
/// `make_room` may close a connection for the new one.
pub async fn accept<F: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    limit: usize,
    shutdown: &CancellationToken,
    mut serve: impl FnMut(TcpStream, IpAddr) -> F,
    make_room: impl Fn() -> bool,
    reject: impl Fn(TcpStream),
) -> JoinSet<()> {
    let mut connections = JoinSet::new();
    loop {
        let accepted = tokio::select! {
            biased;
            () = shutdown.cancelled() => return connections,
            Some(_) = connections.join_next() => continue,
            accepted = listener.accept() => accepted,
        };
        match accepted {
            Ok((stream, _)) if connections.len() >= limit && !make_room() => reject(stream),
            Ok((stream, peer)) => drop(connections.spawn(serve(stream, peer.ip().to_canonical()))),
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
            Err(error) => {
                // Out of descriptors, as a rule: trying again at once would only spin.
                tracing::error!(%error, "cannot accept connections");
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        }
    }
}

/// Waits for the connections to end, and cuts those that outlast `timeout`.
pub async fn drain(mut connections: JoinSet<()>, timeout: Duration) {
    let ended = async { while connections.join_next().await.is_some() {} };
    if tokio::time::timeout(timeout, ended).await.is_err() {
        tracing::warn!(connections = connections.len(), "cut the connections that did not end");
        connections.shutdown().await;
    }
}

/// A connection is asked to end once this many newer ones have come, so that idle ones cannot
/// crowd out a health check.
const ROUTER_NEWEST: usize = 512;
/// Above a scrape's usual interval, so that Prometheus keeps its connection.
const ROUTER_IDLE: Duration = Duration::from_secs(100);
const ROUTER_DRAIN: Duration = Duration::from_secs(2);
const REFUSALS_LOGGED_A_MINUTE: NonZeroU32 = NonZeroU32::new(6).unwrap();

/// Serves a router over HTTP/1.1 until `shutdown`.
pub async fn serve_router(
    listener: TcpListener,
    tls: Option<ListenerTls>,
    router: axum::Router,
    shutdown: CancellationToken,
) {
    serve_router_to(Vec::new(), listener, tls, router, shutdown).await
}

/// Serves only the callers in `sources`, or all if there are none.
pub async fn serve_router_to(
    sources: Vec<Network>,
    listener: TcpListener,
    tls: Option<ListenerTls>,
    router: axum::Router,
    shutdown: CancellationToken,
) {
    let mut newest = VecDeque::new();
    let serve = |stream, peer| {
        if !sources.is_empty() && !sources.iter().any(|network| network.contains(peer)) {
            log_refusal(peer, "its address is not among the allowed sources");
            return ready(()).left_future();
        }
        let leave = shutdown.child_token();
        newest.push_back(leave.clone());
        if newest.len() > ROUTER_NEWEST {
            newest.pop_front().inspect(CancellationToken::cancel);
        }
        route(Socket::new(stream, ROUTER_IDLE), peer, tls.clone(), router.clone(), leave)
            .right_future()
    };
    drain(
        accept(listener, 4 * ROUTER_NEWEST, &shutdown, serve, || false, drop).await,
        ROUTER_DRAIN,
    )
    .await;
}

/// An API server that is turned away admits changes in silence, so this may be the only sign.
fn log_refusal(peer: IpAddr, reason: impl Display) {
    static LIMITER: LazyLock<DefaultDirectRateLimiter> =
        LazyLock::new(|| RateLimiter::direct(Quota::per_minute(REFUSALS_LOGGED_A_MINUTE)));
    if LIMITER.check().is_ok() {
        tracing::warn!(%peer, %reason, "refused a caller");
    }
}

async fn route(
    socket: Socket,
    peer: IpAddr,
    tls: Option<ListenerTls>,
    router: axum::Router,
    leave: CancellationToken,
) {
    let secured = leave.run_until_cancelled(ListenerTls::secure(tls.as_ref(), socket)).await;
    let link = match secured {
        Some(Ok(link)) => link,
        Some(Err(error)) if error.kind() == ErrorKind::InvalidData => {
            return log_refusal(peer, error);
        }
        _ => return,
    };
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(ROUTER_IDLE)
        .max_header_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(link), TowerToHyperService::new(router));
    let mut connection = pin!(connection);
    if leave.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        tokio::time::timeout(ROUTER_DRAIN, connection).await.ok();
    }
}
