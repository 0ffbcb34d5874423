//! An inspected connection: TLS with a leaf of ours, then each call through the gate.

use std::convert::Infallible;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use arc_swap::ArcSwap;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use http::header::{CONNECTION, CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use http::{HeaderValue, Method, Request, Response, Version};
use http_body::Body as _;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::ServerConfig;
use rustls::server::Acceptor;
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_rustls::LazyConfigAcceptor;

use super::{Downstream, ProxyError};
use crate::gate::{Body, InterceptedHost};
use crate::proxy::io::{with_idle_timeout, within};
use crate::proxy::outbound::Cloud;
use crate::proxy::tls::{HANDSHAKE_TIMEOUT, HTTP2};
use crate::proxy::{BUFFER_BYTES, Link, MAX_HEAD_BYTES, hop};

/// A gRPC client has one connection, on which answers that are held back must not block others.
const MAX_STREAMS: u32 = 1024;
/// How many more calls than it lets finish a connection may cancel. Each cancelled call resets a
/// stream towards the cloud, which would hang up on a connection that other clients share.
const MAX_CANCELLED: u64 = 2 * MAX_STREAMS as u64;
const FIRST_CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// Longer than the 90 s after which Go closes an idle connection, so the two closes never race.
const IDLE: Duration = Duration::from_secs(100);
/// How long a request body of a stated length may pause. An open-ended one may be a stream.
const BODY_PAUSE: Duration = Duration::from_secs(60);
/// Closing an HTTP/1.1 connection between calls can cross the next on the wire, so a busy one
/// first gets this long to be told in an answer.
const CLOSE_GRACE: Duration = Duration::from_millis(500);

type Tls = tokio_rustls::server::TlsStream<Link>;

struct Session {
    downstream: Downstream,
    host: ArcSwap<InterceptedHost>,
    cloud: Cloud,
    begun: AtomicU64,
    answered: AtomicU64,
    closing: AtomicBool,
    flooded: Notify,
}

enum Ending {
    Graceful,
    Abrupt,
}

pub async fn serve(
    downstream: Downstream,
    host: InterceptedHost,
    leaf: Arc<ServerConfig>,
    link: Link,
) {
    let session = Arc::new(Session {
        cloud: Cloud::new(Arc::clone(&downstream.proxy), downstream.to.clone()),
        downstream,
        host: ArcSwap::from_pointee(host),
        begun: AtomicU64::new(0),
        answered: AtomicU64::new(0),
        closing: AtomicBool::new(false),
        flooded: Notify::new(),
    });
    let _client_left = session.cloud.client_left().drop_guard_ref();
    let Downstream { proxy, client, .. } = &session.downstream;
    let serving: Pin<Box<dyn Future<Output = ()> + Send>> =
        match Box::pin(within(HANDSHAKE_TIMEOUT, session.handshake(link, leaf))).await {
            Ok(None) => return,
            Ok(Some(tls)) if tls.get_ref().1.alpn_protocol() == Some(HTTP2) => {
                Box::pin(session.http2(tls))
            }
            Ok(Some(tls)) => Box::pin(session.http1(tls)),
            Err(error) => {
                // Some clients send an alert about the certificate, and others only hang up.
                if error.kind() != std::io::ErrorKind::TimedOut {
                    proxy.gate.services.reporter.note_distrust(&client.name);
                }
                return proxy.metrics.handshake_failed("client", &client.name, &error);
            }
        };
    serving.await;
}

impl Session {
    /// `None` if the client left before its hello, which is no failure of TLS.
    async fn handshake(&self, link: Link, leaf: Arc<ServerConfig>) -> io::Result<Option<Box<Tls>>> {
        let start = match LazyConfigAcceptor::new(Acceptor::default(), link).await {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            hello => hello?,
        };
        if start.client_hello().server_name().is_some_and(|name| !self.downstream.to.is_named(name))
        {
            let why = format!("the TLS server name is not {}", self.downstream.to.host);
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        Ok(Some(Box::new(start.into_stream(leaf).await?)))
    }

    async fn http1(self: &Arc<Self>, tls: Box<Tls>) {
        let connection = http1::Builder::new()
            .header_read_timeout(None)
            .auto_date_header(false)
            .max_header_size(MAX_HEAD_BYTES)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(tls), service_fn(|request| self.call(request)));
        self.supervise(pin!(connection), http1::Connection::graceful_shutdown, CLOSE_GRACE).await;
    }

    async fn http2(self: &Arc<Self>, tls: Box<Tls>) {
        let session = Arc::clone(self);
        let service = service_fn(move |request| {
            let session = Arc::clone(&session);
            async move { session.call(request).await }
        });
        let connection = http2::Builder::new(TokioExecutor::new())
            .auto_date_header(false)
            .max_send_buf_size(BUFFER_BYTES)
            .max_concurrent_streams(MAX_STREAMS)
            .max_header_list_size(MAX_HEAD_BYTES as u32)
            .serve_connection(TokioIo::new(tls), service);
        self.supervise(pin!(connection), http2::Connection::graceful_shutdown, Duration::ZERO)
            .await;
    }

    /// Drives a connection, and asks it to finish once it is idle or should close.
    async fn supervise<C: Future>(
        &self,
        mut connection: Pin<&mut C>,
        finish: fn(Pin<&mut C>),
        closing: Duration,
    ) {
        let should_finish = async {
            tokio::select! {
                () = self.idle() => {}
                _ = self.downstream.should_close(|| self.refresh_host()) => {}
            }
            self.closing.store(true, Relaxed);
            sleep(closing).await;
        };
        // In this set they are polled when they have news, and not at each of the connection's steps.
        let mut endings = FuturesUnordered::from_iter([
            should_finish.map(|()| Ending::Graceful).left_future(),
            self.is_misbehaving().map(|()| Ending::Abrupt).right_future(),
        ]);
        loop {
            tokio::select! {
                biased;
                _ = connection.as_mut() => return,
                ending = endings.next() => match ending {
                    Some(Ending::Graceful) => finish(connection.as_mut()),
                    Some(Ending::Abrupt) | None => return,
                },
            }
        }
    }

    /// Takes up what a new policy says of the host. False if it is no longer inspected.
    fn refresh_host(&self) -> bool {
        let Downstream { proxy, client, to, .. } = &self.downstream;
        let host =
            self.downstream.is_intercepted().then(|| proxy.gate.admit_host(client, &to.host));
        host.flatten().map(|host| self.host.store(Arc::new(host))).is_some()
    }

    /// A head that trickles in counts as no call, so this ends slow clients too.
    async fn idle(&self) {
        loop {
            let before = self.begun.load(Relaxed);
            sleep(IDLE).await;
            if self.begun.load(Relaxed) == before {
                return;
            }
        }
    }

    async fn is_misbehaving(&self) {
        let silent = async {
            sleep(FIRST_CALL_TIMEOUT).await;
            self.begun.load(Relaxed) == 0
        };
        let (reason, problem) = tokio::select! {
            true = silent => return,
            () = self.flooded.notified() => ("reset_flood", "the client cancels most of its calls"),
            () = self.cloud.too_slow() => ("slow_reader", "the client does not read its answers"),
        };
        let Downstream { proxy, client, .. } = &self.downstream;
        proxy.metrics.refused(reason, &client.name, &io::Error::other(problem));
    }

    async fn call(&self, mut request: Request<Incoming>) -> Result<Response<Body>, Infallible> {
        let Downstream { proxy, client, .. } = &self.downstream;
        if self.begun.fetch_add(1, Relaxed) > 2 * self.answered.load(Relaxed) + MAX_CANCELLED {
            self.flooded.notify_one();
        }
        let is_http1 = request.version() != Version::HTTP_2;
        let mut answer = match self.check(&request) {
            Ok(()) => {
                hop::strip(request.headers_mut());
                let is_sized = request.body().size_hint().exact().is_some();
                let pause = if is_sized { BODY_PAUSE } else { proxy.settings.upstream_timeout };
                let request = request.map(|body| with_idle_timeout(body, pause, ()));
                proxy.gate.handle(client, &self.host.load_full(), request, &self.cloud).await
            }
            Err(error) => error.answer(proxy, &client.name),
        };
        self.answered.fetch_add(1, Relaxed);
        if is_http1 && self.closing.load(Relaxed) {
            answer.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(answer)
    }

    /// The gate judges a call by the host of its connection, so the cloud must see no other.
    fn check(&self, request: &Request<Incoming>) -> Result<(), ProxyError> {
        let (to, headers) = (&self.downstream.to, request.headers());
        if request.method() == Method::CONNECT {
            return Err(ProxyError::NestedTunnel);
        }
        if headers.contains_key(TRANSFER_ENCODING) && headers.contains_key(CONTENT_LENGTH) {
            return Err(ProxyError::TwoLengths);
        }
        let mut hosts = headers.get_all(HOST).iter().map(|host| host.to_str().unwrap_or_default());
        let names = [hosts.next(), request.uri().authority().map(|name| name.as_str())];
        let agree = names != [None, None] && names.iter().flatten().all(|name| to.is_named(name));
        if agree && hosts.next().is_none() { Ok(()) } else { Err(ProxyError::OtherHost) }
    }
}
