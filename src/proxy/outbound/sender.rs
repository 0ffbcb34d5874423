//! Sending a call on one connection, and knowing whether a failed one left.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use http::header::HOST;
use http::uri::{Authority, Scheme};
use http::{HeaderValue, Request, Response, Uri, Version};
use http_body::Body as _;
use hyper::body::Incoming;
use hyper::client::conn::{TrySendError, http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio_rustls::client::TlsStream;

use crate::gate::Body;
use crate::proxy::connection_limit::Permit;
use crate::proxy::io::CoalescedReads;
use crate::proxy::tls::HTTP2;
use crate::proxy::{BUFFER_BYTES, Link, MAX_HEAD_BYTES};

/// The calls on one HTTP/2 connection: what the clouds' front ends allow.
const MAX_STREAMS: u32 = 100;
const STREAM_WINDOW: u32 = 2 * BUFFER_BYTES as u32;
const PING_AFTER: Duration = Duration::from_secs(300);

/// One stream of a shared connection. The count of its clones is the connection's load.
pub type StreamSlot = Arc<()>;

pub enum Sender {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>, StreamSlot),
}

pub enum Failure {
    /// The cloud has done nothing with this call, which may go on another connection.
    Unsent(Box<Request<Body>>),
    /// The cloud says that it did nothing with the call.
    Refused(hyper::Error),
    /// The cloud may have acted.
    Broken(hyper::Error),
}

impl Sender {
    /// The connection holds `permit` until it closes.
    pub async fn handshake(stream: TlsStream<Link>, permit: Permit) -> hyper::Result<Self> {
        let is_http2 = stream.get_ref().1.alpn_protocol() == Some(HTTP2);
        let io = TokioIo::new(CoalescedReads::new(stream));
        if !is_http2 {
            let (mut sender, connection) = http1_client().handshake(io).await?;
            tokio::spawn(async move { (connection.await, permit) });
            sender.ready().await?;
            return Ok(Self::Http1(sender));
        }
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            // gRPC servers hang up on a client that pings more often.
            .keep_alive_interval(PING_AFTER)
            .max_header_list_size(MAX_HEAD_BYTES as u32)
            .initial_stream_window_size(STREAM_WINDOW)
            // Room for every stream, so that a client that stops reading stalls no other.
            .initial_connection_window_size(STREAM_WINDOW * (MAX_STREAMS + 1))
            .handshake(io)
            .await?;
        tokio::spawn(async move { (connection.await, permit) });
        Ok(Self::Http2(sender, StreamSlot::default()))
    }

    pub fn is_free(&self) -> bool {
        match self {
            Self::Http1(sender) => sender.is_ready(),
            Self::Http2(sender, slot) => {
                sender.is_ready() && Arc::strong_count(slot) <= MAX_STREAMS as usize
            }
        }
    }

    pub fn is_closed(&self) -> bool {
        match self {
            Self::Http1(sender) => sender.is_closed(),
            Self::Http2(sender, _) => sender.is_closed(),
        }
    }

    /// Another sender on the same connection, if it carries several calls at once.
    pub fn share(&self) -> Option<Self> {
        match self {
            Self::Http1(_) => None,
            Self::Http2(sender, slot) => Some(Self::Http2(sender.clone(), Arc::clone(slot))),
        }
    }

    pub async fn send(
        &mut self,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, Failure> {
        match self {
            Self::Http1(sender) => {
                address_for_http1(&mut request);
                sender.try_send_request(request).await.map_err(|error| failure(error, None))
            }
            Self::Http2(sender, _) => {
                address_for_http2(&mut request);
                let copy = copy_of_read(&request);
                sender.try_send_request(request).await.map_err(|error| failure(error, copy))
            }
        }
    }
}

fn http1_client() -> http1::Builder {
    let mut builder = http1::Builder::new();
    builder.max_header_size(MAX_HEAD_BYTES).max_buf_size(BUFFER_BYTES);
    builder
}

/// Sends one HTTP/1.1 request, as it is, on a connection of its own.
pub async fn exchange(link: Link, request: Request<Body>) -> hyper::Result<Response<Incoming>> {
    let (mut sender, connection) = http1_client().handshake(TokioIo::new(link)).await?;
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await
}

/// A copy of a call that only reads, for when the cloud's GOAWAY crosses it on the wire.
fn copy_of_read(request: &Request<Body>) -> Option<Box<Request<Body>>> {
    (request.method().is_safe() && request.body().is_end_stream()).then(|| {
        let mut copy = Request::new(Body::default());
        *copy.method_mut() = request.method().clone();
        *copy.uri_mut() = request.uri().clone();
        *copy.headers_mut() = request.headers().clone();
        Box::new(copy)
    })
}

fn failure(mut error: TrySendError<Request<Body>>, copy: Option<Box<Request<Body>>>) -> Failure {
    if let Some(request) = error.take_message() {
        return Failure::Unsent(Box::new(request));
    }
    let error = error.into_error();
    if !was_refused(&error) {
        return Failure::Broken(error);
    }
    copy.map_or(Failure::Refused(error), Failure::Unsent)
}

/// The two ways in which an HTTP/2 server promises that it ignored a stream (RFC 9113, 8.7).
fn was_refused(error: &hyper::Error) -> bool {
    let error = error.source().and_then(|source| source.downcast_ref::<h2::Error>());
    error.filter(|error| error.is_remote()).is_some_and(|error| match error.reason() {
        Some(h2::Reason::REFUSED_STREAM) => error.is_reset(),
        Some(h2::Reason::NO_ERROR) => error.is_go_away(),
        _ => false,
    })
}

/// Moves the host from the URI to `Host`, as the client spelt it: signatures cover it.
pub fn address_for_http1(request: &mut Request<Body>) {
    *request.version_mut() = Version::HTTP_11;
    let Some(authority) = request.uri().authority() else { return };
    if let Ok(host) = HeaderValue::from_str(authority.as_str()) {
        request.headers_mut().entry(HOST).or_insert(host);
    }
    *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
}

/// The reverse of [`address_for_http1`].
fn address_for_http2(request: &mut Request<Body>) {
    *request.version_mut() = Version::HTTP_2;
    let Some(host) = request.headers_mut().remove(HOST) else { return };
    let mut parts = std::mem::take(request.uri_mut()).into_parts();
    parts.scheme = Some(Scheme::HTTPS);
    parts.authority = Authority::try_from(host.as_bytes()).ok();
    // The session has checked the host. A URI without one would fail in hyper, unsent.
    *request.uri_mut() = Uri::from_parts(parts).unwrap_or_default();
}
