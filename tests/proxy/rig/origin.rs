use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use bytes::Bytes;
use http::{Request, Response};
use http_body::Frame;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use noopgate::proxy::Authority;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::{DROPLETS, EC2, GKE, Protocol, TOKENS};

pub type Body = BoxBody<Bytes, io::Error>;

pub fn full(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed()
}

/// A body that is written frame by frame.
pub fn channel() -> (mpsc::Sender<io::Result<Frame<Bytes>>>, Body) {
    let (sender, mut frames) = mpsc::channel(1);
    (sender, StreamBody::new(futures_util::stream::poll_fn(move |cx| frames.poll_recv(cx))).boxed())
}

#[derive(Clone)]
pub struct Origin {
    pub address: SocketAddr,
    pub root: String,
    connections: Arc<AtomicUsize>,
    calls: Arc<Mutex<Vec<Request<()>>>>,
}

impl Origin {
    /// Answers each call with its own body.
    pub async fn echo(protocol: Protocol) -> Self {
        Self::start(protocol, async |request| {
            let body = request.into_body().collect().await.map_err(io::Error::other)?;
            Ok(Response::new(full(body.to_bytes())))
        })
        .await
    }

    /// An error from `answer` drops the connection, or resets the stream.
    pub async fn start<F>(
        protocol: Protocol,
        answer: impl Fn(Request<Incoming>) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = io::Result<Response<Body>>> + Send + 'static,
    {
        let calls = Arc::<Mutex<Vec<_>>>::default();
        let seen = Arc::clone(&calls);
        let service = service_fn(move |request: Request<Incoming>| {
            let (head, body) = request.into_parts();
            seen.lock().push(Request::from_parts(head.clone(), ()));
            answer(Request::from_parts(head, body))
        });
        let serve = move |stream| {
            let service = service.clone();
            async move {
                let builder = auto::Builder::new(TokioExecutor::new());
                builder.serve_connection(TokioIo::new(stream), service).await.ok();
            }
        };
        Self { calls, ..Self::raw(protocol, serve).await }
    }

    /// Hands each connection to `serve` once TLS is up.
    pub async fn raw<F: Future<Output = ()> + Send + 'static>(
        protocol: Protocol,
        serve: impl Fn(TlsStream<tokio::net::TcpStream>) -> F + Clone + Send + 'static,
    ) -> Self {
        let authority = Authority::generate("origin").unwrap();
        let mut config =
            Arc::unwrap_or_clone(authority.server_config(&[GKE, TOKENS, EC2, DROPLETS]).unwrap());
        config.alpn_protocols = vec![protocol.alpn()];
        let acceptor = TlsAcceptor::from(Arc::new(config));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = Self {
            address: listener.local_addr().unwrap(),
            root: authority.certificate_pem(),
            connections: Arc::default(),
            calls: Arc::default(),
        };
        let connections = Arc::clone(&origin.connections);
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                connections.fetch_add(1, SeqCst);
                stream.set_nodelay(true).unwrap();
                let (accepting, serve) = (acceptor.accept(stream), serve.clone());
                tokio::spawn(async move {
                    if let Ok(stream) = accepting.await {
                        serve(stream).await;
                    }
                });
            }
        });
        origin
    }

    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
    }

    pub fn calls(&self) -> Vec<Request<()>> {
        self.calls.lock().clone()
    }
}
