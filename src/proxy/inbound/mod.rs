//! The side that faces the clients. A connection's first request decides what it becomes.

mod access_control;
mod plain;
mod refusal;
mod session;
mod tunnel;

use std::io::Write;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::{HeaderName, HeaderValue, Method, Request, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use rustls::ServerConfig;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tower::{BoxError, ServiceBuilder};

pub use access_control::AccessControl;

use super::io::Socket;
use super::{Destination, DialError, Link, ListenerTls, MAX_HEAD_BYTES, Proxy};
use crate::gate::{Body, InterceptedHost};
use crate::model::Client;
use access_control::Badge;
use refusal::Refusal;

/// On the answer to CONNECT: `inspected` or `tunnelled`.
pub const ROUTE: HeaderName = HeaderName::from_static("x-noopgate-route");

const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// For reaching the destination of a tunnel, through a parent proxy if need be.
const TUNNEL_TIMEOUT: Duration = Duration::from_secs(30);

/// An admitted client and where it is going.
struct Visit {
    proxy: Arc<Proxy>,
    badge: Badge,
    client: Client,
    to: Destination,
    /// Subscribed before the client was admitted, so that no change of policy is missed.
    draining: watch::Receiver<bool>,
}

enum Route {
    Inspect(InterceptedHost, Arc<ServerConfig>),
    Tunnel(Link),
}

/// What CONNECT agreed on, kept until its answer has left.
type Agreed = Mutex<Option<(Visit, Route, OnUpgrade)>>;

pub async fn serve(proxy: Arc<Proxy>, stream: TcpStream, peer: IpAddr) {
    let _open = proxy.metrics.connection();
    let socket = Socket::new(stream, proxy.silence_limit());
    let link = match ListenerTls::secure(proxy.settings.listener_tls.as_ref(), socket).await {
        Ok(link) => link,
        // A load balancer's check connects and leaves.
        Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => return,
        Err(error) => return proxy.metrics.handshake_failed("client", &peer.to_string(), &error),
    };
    // Each stage is boxed, so that a connection holds the memory of only the one that it is in.
    let agreed = Agreed::default();
    negotiate(&proxy, link, peer, &agreed).await.ok();
    let Some((visit, route, upgrade)) = agreed.into_inner() else { return };
    let Ok(upgraded) = upgrade.await else { return };
    let link = TokioIo::new(upgraded);
    match route {
        Route::Inspect(site, leaf) => session::serve(visit, site, leaf, link).await,
        Route::Tunnel(cloud) => Box::pin(tunnel::serve(visit, link, cloud)).await,
    }
}

/// Answers a connection over the limit without waiting for anything from it.
pub fn turn_away(proxy: &Proxy, stream: TcpStream) {
    const ANSWER: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\n\
        proxy-status: noopgate; error=connection_limit_reached\r\ncontent-length: 0\r\n\r\n";
    let peer = stream.peer_addr().map(|peer| peer.ip().to_string()).unwrap_or_default();
    let error = std::io::Error::other("--max-connections is reached");
    proxy.metrics.refused("connection_limit", &peer, &error);
    stream.into_std().and_then(|mut stream| stream.write(ANSWER)).ok();
}

/// Answers requests until one is a CONNECT that is agreed to.
fn negotiate<'a>(
    proxy: &'a Arc<Proxy>,
    link: Link,
    peer: IpAddr,
    agreed: &'a Agreed,
) -> BoxFuture<'a, hyper::Result<()>> {
    let answer = move |result: Result<_, BoxError>| {
        let refuse = |error| Refusal::from_layers(error).answer(proxy, &peer.to_string());
        Ok::<_, BoxError>(result.unwrap_or_else(refuse))
    };
    let door = ServiceBuilder::new()
        .map_result(answer)
        .timeout(proxy.settings.upstream_timeout.max(TUNNEL_TIMEOUT))
        .service_fn(move |request| receive(proxy, peer, request, agreed));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_header_size(MAX_HEAD_BYTES)
        .half_close(true)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(link), TowerToHyperService::new(door));
    Box::pin(connection.with_upgrades())
}

async fn receive(
    proxy: &Arc<Proxy>,
    peer: IpAddr,
    mut request: Request<Incoming>,
    agreed: &Agreed,
) -> Result<Response<Body>, Refusal> {
    let to = Destination::of(request.uri()).ok_or(Refusal::NoDestination)?;
    let draining = proxy.draining.subscribe();
    let badge = Badge::read(peer, request.headers());
    let client = proxy.settings.access_control.admit(&badge, &proxy.gate.policy().access)?;
    let visit = Visit { proxy: Arc::clone(proxy), badge, client, to, draining };
    if request.method() != Method::CONNECT {
        return Box::pin(plain::forward(visit, request)).await;
    }
    let (name, route) = match visit.inspection() {
        Some((site, leaf)) => ("inspected", Route::Inspect(site, leaf)),
        None => ("tunnelled", Route::Tunnel(Box::pin(visit.open_tunnel()).await?)),
    };
    *agreed.lock() = Some((visit, route, hyper::upgrade::on(&mut request)));
    let mut answer = Response::new(Body::default());
    answer.headers_mut().insert(ROUTE, HeaderValue::from_static(name));
    Ok(answer)
}

impl Visit {
    /// What it takes to inspect this visit's calls, unless they are to be tunnelled.
    fn inspection(&self) -> Option<(InterceptedHost, Arc<ServerConfig>)> {
        let Self { proxy, client, to, .. } = self;
        let site = proxy.gate.admit_host(client, &to.host)?;
        let trust = proxy.settings.trust.load();
        let leaf = trust.leaves.get(&trust.authority, &to.host);
        Some((site, leaf.inspect_err(|why| proxy.metrics.unsignable(&to.host, why)).ok()?))
    }

    /// The same under a new policy, which is not a new connection to a token host.
    fn reinspection(&self) -> Option<(InterceptedHost, Arc<ServerConfig>)> {
        self.proxy.gate.intercepts(&self.client, &self.to.host).then(|| self.inspection())?
    }

    async fn open_tunnel(&self) -> Result<Link, DialError> {
        let way = self.proxy.way(&self.to);
        let opening = self.proxy.settings.dialer.tunnel(&self.to, &way);
        tokio::time::timeout(TUNNEL_TIMEOUT, opening).await.unwrap_or(Err(DialError::TimedOut))
    }

    /// Waits until this connection should end. `still_fits` is asked after each change of policy.
    async fn outlived(&self, mut still_fits: impl FnMut() -> bool) -> Outlived {
        let Self { proxy, badge, client, .. } = self;
        let mut draining = self.draining.clone();
        while !*draining.borrow() && draining.changed().await.is_ok() {
            let admitted = proxy.settings.access_control.admit(badge, &proxy.gate.policy().access);
            if admitted.ok().as_ref() != Some(client) || !still_fits() {
                return Outlived::ByPolicy;
            }
        }
        Outlived::ByDrain
    }
}

enum Outlived {
    ByPolicy,
    ByDrain,
}
