//! The real gate, without sockets. Under `#[tokio::test(start_paused = true)]` its clock is fake.

// Each test binary uses a part of this.
#![allow(dead_code)]

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{HeaderMap, Request, Response, StatusCode};
use http_body_util::BodyExt;
use noopgate::context::Services;
use noopgate::dialect::Trailers;
use noopgate::gate::{Body, Fault, Gate, Upstream};
use noopgate::model::{Client, Clock, Finding, IncidentKind, Key, Time};
use noopgate::policy::Policy;
use noopgate::report::Reporter;
use noopgate::store::Store;
use serde_json::Value;

/// 2027-01-01T00:00:00Z.
pub const START: Time = Time(1_798_761_600_000_000_000);

pub struct Rig {
    pub gate: Arc<Gate>,
}

/// What a gate needs, on a given store. Every rig has the same key.
pub async fn services(clock: Clock, store: Store) -> Services {
    let reporter = Reporter::new(clock.clone(), store.clone()).await;
    Services { clock, key: Key::derive(b"test key"), store, reporter }
}

impl Rig {
    /// `policy` is laid over the default one.
    pub async fn new(policy: &str) -> Self {
        let clock = Clock::starting_at(START);
        Self::on_store(policy, clock.clone(), Store::in_memory(clock)).await
    }

    pub async fn on_store(policy: &str, clock: Clock, store: Store) -> Self {
        let policy = Policy::parse(policy).unwrap_or_else(|error| panic!("{error:#}"));
        Self { gate: Gate::new(services(clock, store).await, policy).unwrap() }
    }

    /// One call from the client `controller`, which gets `answer` if it is forwarded.
    pub async fn exchange(&self, request: Request<Bytes>, answer: Response<Bytes>) -> Reply {
        self.exchange_as("controller", request, answer).await
    }

    pub async fn exchange_as(
        &self,
        client: &str,
        request: Request<Bytes>,
        answer: Response<Bytes>,
    ) -> Reply {
        self.send(client, request, &Cloud::new(move |_| answer.clone())).await
    }

    /// The request has an absolute URL, whose host must be intercepted.
    pub async fn send(&self, client: &str, request: Request<Bytes>, cloud: &Cloud) -> Reply {
        let client = Client { name: client.into(), signed_in: false };
        let host = request.uri().host().expect("an absolute URL");
        let site =
            self.gate.admit_host(&client, host).unwrap_or_else(|| panic!("{host} is tunnelled"));
        let response = self.gate.handle(&client, &site, request.map(Body::from), cloud).await;
        let (head, body) = response.into_parts();
        let body = body.collect().await.unwrap();
        let trailers = body.trailers().cloned();
        Reply { status: head.status, headers: head.headers, trailers, body: body.to_bytes() }
    }

    /// The open incidents of one kind.
    pub fn findings(&self, kind: IncidentKind) -> Vec<Finding> {
        let open = self.gate.services.reporter.incidents();
        open.iter()
            .filter(|one| one.finding.kind == kind)
            .map(|one| Finding::clone(&one.finding))
            .collect()
    }

    /// The one open incident of that kind.
    pub fn finding(&self, kind: IncidentKind) -> Finding {
        let mut findings = self.findings(kind);
        assert_eq!(findings.len(), 1, "open {kind:?} incidents: {findings:#?}");
        findings.remove(0)
    }

    /// Runs `passes` passes of a read and a write against a cloud whose answers never change, 30
    /// seconds apart, and gives the replies to the writes.
    pub async fn repeat(&self, passes: usize, read: &Pair, write: &Pair) -> Vec<Reply> {
        let mut replies = Vec::new();
        for _ in 0..passes {
            self.exchange(read.0.clone(), read.1.clone()).await;
            replies.push(self.exchange(write.0.clone(), write.1.clone()).await);
            wait(30).await;
        }
        replies
    }
}

/// A request, and the cloud's answer to it.
pub type Pair = (Request<Bytes>, Response<Bytes>);

#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub trailers: Option<HeaderMap>,
    pub body: Bytes,
}

impl Reply {
    /// `forwarded`, or what `x-noopgate` says.
    pub fn verdict(&self) -> &str {
        self.headers.get("x-noopgate").map_or("forwarded", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.body).unwrap()
    }
}

type Answering = BoxFuture<'static, Result<Response<Bytes>, Fault>>;

/// An answer with [`Trailers`] in its extensions ends in them.
#[derive(Clone)]
pub struct Cloud(Arc<dyn Fn(Request<Bytes>) -> Answering + Send + Sync>);

impl Cloud {
    pub fn new(answer: impl FnMut(Request<Bytes>) -> Response<Bytes> + Send + 'static) -> Self {
        let answer = parking_lot::Mutex::new(answer);
        Self::slow(move |request| std::future::ready(Ok(answer.lock()(request))))
    }

    /// One that may take its time, or give no answer.
    pub fn slow<F>(answer: impl Fn(Request<Bytes>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Response<Bytes>, Fault>> + Send + 'static,
    {
        Self(Arc::new(move |request| answer(request).boxed()))
    }
}

impl Upstream for Cloud {
    async fn send(&self, request: Request<Body>) -> Result<Response<Body>, Fault> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        let mut response = self.0(Request::from_parts(head, body)).await?;
        let trailers =
            response.extensions_mut().remove::<Trailers>().map(|trailers| Ok(trailers.0));
        let streamed =
            |body| http_body_util::Full::new(body).with_trailers(std::future::ready(trailers));
        Ok(response.map(|body| Body::new(streamed(body))))
    }
}

/// `line` is `METHOD https://host/path`. It has a bearer token and a JSON content type.
pub fn request(line: &str, body: impl ToString) -> Request<Bytes> {
    let (method, url) = line.split_once(' ').expect("a method and a URL");
    let builder = Request::builder().method(method).uri(url);
    let builder =
        builder.header("authorization", "Bearer token").header("content-type", "application/json");
    builder.body(body.to_string().into()).unwrap()
}

pub fn with_header(mut request: Request<Bytes>, name: &'static str, value: &str) -> Request<Bytes> {
    request.headers_mut().insert(name, value.parse().unwrap());
    request
}

pub fn answer(status: u16, body: impl ToString) -> Response<Bytes> {
    let builder = Response::builder().status(status).header("content-type", "application/json");
    builder.body(body.to_string().into()).unwrap()
}

pub fn ok(body: impl ToString) -> Response<Bytes> {
    answer(200, body)
}

pub async fn wait(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

pub fn verdicts(replies: &[Reply]) -> Vec<&str> {
    replies.iter().map(Reply::verdict).collect()
}

/// Every suspect's field, under both of its names.
pub fn suspects(finding: &Finding) -> Vec<&str> {
    let names =
        finding.cause.suspects.iter().flat_map(|one| [Some(&one.field), one.sent_as.as_ref()]);
    names.flatten().map(String::as_str).collect()
}
