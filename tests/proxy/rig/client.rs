use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use noopgate::proxy::Link;
use noopgate::proxy::tls::Verifier;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;
use tokio_rustls::client::TlsStream;

use super::{Body, EC2, GKE, PATIENCE, full};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http1,
    Http2,
}

impl Protocol {
    pub const BOTH: [Self; 2] = [Self::Http1, Self::Http2];

    pub fn alpn(self) -> Vec<u8> {
        if self == Self::Http2 { b"h2".to_vec() } else { b"http/1.1".to_vec() }
    }
}

pub async fn tls(
    link: Link,
    host: &str,
    roots: &str,
    protocol: Protocol,
) -> std::io::Result<TlsStream<Link>> {
    let roots: Vec<_> = CertificateDer::pem_slice_iter(roots.as_bytes()).flatten().collect();
    Verifier::new(&roots).unwrap().connect(host, &[&protocol.alpn()], link).await
}

pub fn request(method: &str, path: &str, body: Body) -> Request<Body> {
    Request::builder()
        .method(method)
        .uri(format!("https://{GKE}{path}"))
        .header("content-type", "application/json")
        .body(body)
        .unwrap()
}

pub fn get(path: &str) -> Request<Body> {
    request("GET", path, full(""))
}

pub fn ec2(form: &str) -> Request<Body> {
    let scope = "AKIARTX3GSDSQAAAAAAA/20270101/us-east-1/ec2/aws4_request";
    Request::post(format!("https://{EC2}/"))
        .header("content-type", "application/x-www-form-urlencoded")
        .header("authorization", format!("AWS4-HMAC-SHA256 Credential={scope}, Signature=0"))
        .body(full(format!("Version=2016-11-15&Action={form}")))
        .unwrap()
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub trailers: HeaderMap,
}

pub enum Caller {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

impl Caller {
    pub async fn over(link: Link, protocol: Protocol) -> Self {
        let io = TokioIo::new(link);
        if protocol == Protocol::Http2 {
            let (sender, connection) = http2::handshake(TokioExecutor::new(), io).await.unwrap();
            tokio::spawn(connection);
            return Self::Http2(sender);
        }
        let (sender, connection) = http1::handshake(io).await.unwrap();
        tokio::spawn(connection);
        Self::Http1(sender)
    }

    pub async fn begin(&mut self, mut request: Request<Body>) -> hyper::Result<Response<Incoming>> {
        let answer = async {
            match self {
                Self::Http2(sender) => sender.send_request(request).await,
                Self::Http1(sender) => {
                    let uri = request.uri().clone();
                    let host = uri.authority().unwrap().as_str().parse().unwrap();
                    request.headers_mut().insert("host", host);
                    *request.uri_mut() = uri.path_and_query().unwrap().clone().into();
                    sender.ready().await?;
                    sender.send_request(request).await
                }
            }
        };
        timeout(PATIENCE, answer).await.expect("no answer came")
    }

    pub async fn send(&mut self, request: Request<Body>) -> Answer {
        let (head, body) = self.begin(request).await.unwrap().into_parts();
        let body = timeout(PATIENCE, body.collect()).await.unwrap().unwrap();
        let trailers = body.trailers().cloned().unwrap_or_default();
        Answer { status: head.status, headers: head.headers, body: body.to_bytes(), trailers }
    }

    pub fn is_closed(&self) -> bool {
        match self {
            Self::Http1(sender) => sender.is_closed(),
            Self::Http2(sender) => sender.is_closed(),
        }
    }
}

/// Reads up to the first blank line, or the end, and no further.
pub async fn read_head(stream: &mut (impl AsyncRead + Unpin)) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let Ok(byte) = timeout(PATIENCE, stream.read_u8()).await.unwrap() else { break };
        head.push(byte);
    }
    String::from_utf8(head).unwrap()
}

/// Everything until the peer closes or resets the connection.
pub async fn read_to_end(stream: &mut (impl AsyncRead + Unpin)) -> String {
    let mut bytes = Vec::new();
    timeout(PATIENCE, stream.read_to_end(&mut bytes)).await.expect("it stayed open").ok();
    String::from_utf8_lossy(&bytes).into()
}
