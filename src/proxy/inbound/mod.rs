//! The side that faces the clients. A connection's first request decides what it becomes.

mod access_control;
mod error;
mod passwords;
mod plain;
mod routes;
mod session;
mod silent;
mod tunnel;

use std::io::{Cursor, Write};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::{HeaderName, HeaderValue, Method, Request, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::upgrade::{OnUpgrade, Parts, Upgraded};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use rustls::ServerConfig;
use smol_str::ToSmolStr;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tower::{BoxError, ServiceBuilder};

pub use access_control::AccessControl;
pub use routes::{ROUTES_PATH, RecentTunnels, Routes};
pub use silent::SilentConnections;

use super::connection_limit::Permit;
use super::io::Socket;
use super::{Destination, DialError, Link, ListenerTls, MAX_HEAD_BYTES, Proxy};
use crate::gate::{Body, InterceptedHost};
use crate::model::Client;
use access_control::Credentials;
use error::ProxyError;
use silent::Silent;

/// On the answer to CONNECT: `inspected` or `tunnelled`.
pub const ROUTE: HeaderName = HeaderName::from_static("x-noopgate-route");

const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// For reaching the destination of a tunnel, through a parent proxy if need be.
const TUNNEL_TIMEOUT: Duration = Duration::from_secs(30);

/// An admitted client and where it is going.
struct Downstream {
    proxy: Arc<Proxy>,
    credentials: Credentials,
    client: Client,
    to: Destination,
    /// Subscribed before the client was admitted, so that no change of policy is missed.
    draining: watch::Receiver<bool>,
    permit: Permit,
}

enum Route {
    Inspect(InterceptedHost, Arc<ServerConfig>),
    Tunnel(Link),
}

/// An accepted CONNECT request, which is kept until its answer has been sent.
type AcceptedConnect = Mutex<Option<(Downstream, Route, OnUpgrade)>>;

pub async fn serve(proxy: Arc<Proxy>, stream: TcpStream, peer: IpAddr, silent: Silent) {
    let _open = proxy.metrics.connection();
    let accepted = AcceptedConnect::default();
    let opening = async {
        let socket = Socket::new(stream, proxy.idle_timeout());
        match ListenerTls::secure(proxy.settings.listener_tls.as_ref(), socket).await {
            // Each stage is boxed, so that a connection holds the memory of only its current one.
            Ok(link) => _ = negotiate(&proxy, link, peer, &silent, &accepted).await,
            // A load balancer's check connects and leaves.
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {}
            Err(error) => proxy.metrics.handshake_failed("client", &peer.to_string(), &error),
        }
    };
    silent.evicted.run_until_cancelled(opening).await;
    let Some((downstream, route, upgrade)) = accepted.into_inner() else { return };
    let Some(link) = upgrade.await.ok().and_then(link_of) else { return };
    match route {
        Route::Inspect(host, leaf) => session::serve(downstream, host, leaf, link).await,
        Route::Tunnel(cloud) => Box::pin(tunnel::serve(downstream, link, cloud)).await,
    }
}

/// The client's own connection, with whatever it sent before it had the answer to its CONNECT.
fn link_of(upgraded: Upgraded) -> Option<Link> {
    let Parts { io, read_buf: early, .. } = upgraded.downcast::<TokioIo<Link>>().ok()?;
    if early.is_empty() {
        return Some(io.into_inner());
    }
    let (reader, writer) = tokio::io::split(io.into_inner());
    Some(Box::new(tokio::io::join(Cursor::new(early).chain(reader), writer)))
}

/// Answers a connection over the limit without waiting for anything from it.
pub fn reject(proxy: &Proxy, stream: TcpStream) {
    const ANSWER: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\n\
        proxy-status: noopgate; error=connection_limit_reached\r\ncontent-length: 0\r\n\r\n";
    let peer = stream.peer_addr().map(|peer| peer.ip().to_string()).unwrap_or_default();
    let error = std::io::Error::other("--max-connections is reached");
    proxy.metrics.refused("connection_limit", &peer, &error);
    stream.into_std().and_then(|mut stream| stream.write(ANSWER)).ok();
}

/// Answers requests until one is a CONNECT that is accepted.
fn negotiate<'a>(
    proxy: &'a Arc<Proxy>,
    link: Link,
    peer: IpAddr,
    silent: &'a Silent,
    accepted: &'a AcceptedConnect,
) -> BoxFuture<'a, hyper::Result<()>> {
    let answer = move |result: Result<_, BoxError>| {
        let refuse = |error| ProxyError::from_layers(error).answer(proxy, &peer.to_string());
        Ok::<_, BoxError>(result.unwrap_or_else(refuse))
    };
    let service = ServiceBuilder::new()
        .map_result(answer)
        .timeout(proxy.settings.upstream_timeout.max(TUNNEL_TIMEOUT))
        .service_fn(move |request| {
            silent.end();
            receive(proxy, peer, request, accepted)
        });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_header_size(MAX_HEAD_BYTES)
        .half_close(true)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(link), TowerToHyperService::new(service));
    Box::pin(connection.with_upgrades())
}

async fn receive(
    proxy: &Arc<Proxy>,
    peer: IpAddr,
    mut request: Request<Incoming>,
    accepted: &AcceptedConnect,
) -> Result<Response<Body>, ProxyError> {
    let asks_for_routes = request.uri().path() == ROUTES_PATH;
    let to = Destination::of(request.uri());
    if to.is_none() && !asks_for_routes {
        return Err(ProxyError::NoDestination);
    }
    let draining = proxy.draining.subscribe();
    let credentials = Credentials::read(peer, request.headers());
    let client = proxy.settings.access_control.admit(&credentials, &proxy.gate.policy().access)?;
    let Some(to) = to else { return Ok(routes::answer(proxy, peer, &client, request.uri())) };

    // A tunnel has a socket of its own towards its destination.
    let sockets = if proxy.gate.intercepts(&client, &to.host) { 1 } else { 2 };
    let permit = proxy.client_limit.take(peer.to_smolstr(), client.name.clone(), sockets);
    let permit = permit.ok_or(ProxyError::TooManyConnections)?;
    let downstream =
        Downstream { proxy: Arc::clone(proxy), credentials, client, to, draining, permit };
    if request.method() != Method::CONNECT {
        return Box::pin(plain::forward(downstream, request)).await;
    }
    let (name, route) = match downstream.inspection()? {
        Some((host, leaf)) => ("inspected", Route::Inspect(host, leaf)),
        None => ("tunnelled", Route::Tunnel(Box::pin(downstream.open_tunnel()).await?)),
    };
    *accepted.lock() = Some((downstream, route, hyper::upgrade::on(&mut request)));
    let mut answer = Response::new(Body::default());
    answer.headers_mut().insert(ROUTE, HeaderValue::from_static(name));
    Ok(answer)
}

impl Downstream {
    /// The host and its leaf certificate, or `None` if the connection is to be tunnelled.
    fn inspection(&self) -> Result<Option<(InterceptedHost, Arc<ServerConfig>)>, ProxyError> {
        let Self { proxy, client, to, .. } = self;
        let Some(host) = proxy.gate.admit_host(client, &to.host) else { return Ok(None) };
        let trust = proxy.settings.trust.load();
        match trust.leaves.get(&trust.authority, &to.host) {
            Ok(leaf) => Ok(Some((host.on_port(to.port), leaf))),
            Err(_) if trust.authority.is_expired() && proxy.is_guarded(&to.host) => {
                Err(ProxyError::ExpiredCa)
            }
            Err(why) => {
                proxy.metrics.unsignable(&to.host, &why);
                Ok(None)
            }
        }
    }

    fn is_intercepted(&self) -> bool {
        self.proxy.gate.intercepts(&self.client, &self.to.host)
    }

    /// Whether a new connection would be tunnelled too. Asking counts no connection to a token host.
    fn is_still_tunnelled(&self) -> bool {
        !self.is_intercepted() || matches!(self.inspection(), Ok(None))
    }

    async fn open_tunnel(&self) -> Result<Link, DialError> {
        self.proxy.recent_tunnels.note(self.credentials.address, &self.client, &self.to.host);
        let options = self.proxy.dial_options(&self.to);
        let opening = self.proxy.settings.dialer.tunnel(&self.to, &options);
        tokio::time::timeout(TUNNEL_TIMEOUT, opening).await.unwrap_or(Err(DialError::TimedOut))
    }

    /// Waits until this connection should end. It is checked whenever a setting changes.
    async fn should_close(&self, mut is_route_unchanged: impl FnMut() -> bool) -> CloseReason {
        let Self { proxy, credentials, client, .. } = self;
        let mut draining = self.draining.clone();
        while !*draining.borrow() && draining.changed().await.is_ok() {
            let admitted =
                proxy.settings.access_control.admit(credentials, &proxy.gate.policy().access);
            if admitted.ok().as_ref() != Some(client) || !is_route_unchanged() {
                return CloseReason::PolicyChanged;
            }
        }
        CloseReason::Draining
    }
}

enum CloseReason {
    PolicyChanged,
    Draining,
}
