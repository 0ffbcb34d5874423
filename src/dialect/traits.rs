//! What each API family implements. The shared interpreter does the rest from the catalog.

use std::sync::Arc;

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, Response, StatusCode};
use serde_json::Value;
use smol_str::SmolStr;

use super::{MadeUp, Request};
use crate::catalog::{Catalog, Operation, Service, Variables};
use crate::codec::{DecodeError, Document, Result, json};
use crate::model::{AlternateName, Kind, Outcome, QuotaHint, Target, Time};

pub trait Dialect: Send + Sync {
    /// `None` if the host is not this family's. The name is lowercase and has no port.
    fn host(&self, host: &str, catalog: &Catalog) -> Option<HostKind>;

    /// The name of the host's service in the catalog, such as `aws/s3`.
    fn service(&self, host: &str) -> Option<SmolStr>;

    /// Whether the request's body must be passed on as it arrives, like a gRPC stream's.
    fn streams(&self, _host: &str, _head: &Parts, _catalog: &Catalog) -> bool {
        false
    }

    /// What tells one credential from another. It is digested at once, and never kept.
    fn credential<'a>(&self, head: &'a Parts) -> &'a [u8] {
        head.headers.get(http::header::AUTHORIZATION).map_or(&[], |value| value.as_bytes())
    }

    /// What cannot be understood has no `entry`, or an error as its `request`.
    fn parse(&self, incoming: &Incoming<'_>, catalog: &Catalog) -> Parsed;

    /// The other names under which a write could reach the target.
    fn alternate_names(&self, _target: &Target) -> Vec<AlternateName> {
        Vec::new()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostKind {
    /// Intercepted.
    ControlPlane,
    /// Hands out credentials. Tunnelled, and its connections are counted.
    Token,
    /// Holds secrets or bulk data. Tunnelled unless a policy says otherwise.
    Private,
}

pub struct Incoming<'a> {
    /// With its port, unless that is 443.
    pub host: &'a str,
    pub head: &'a Parts,
    /// Inflated. `None` if it is a stream, too large or in an unknown encoding.
    pub body: Option<&'a Bytes>,
}

impl<'a> Incoming<'a> {
    pub fn host_name(&self) -> &'a str {
        let is_port = |text: &str| text.parse::<u16>().is_ok();
        self.host.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(self.host, |it| it.0)
    }

    pub fn body(&self) -> Result<&'a Bytes> {
        self.body.ok_or(DecodeError::NotBuffered)
    }
}

pub struct Parsed {
    pub provider: SmolStr,
    /// The catalog's name for it, without the provider. Never text that the client chose freely.
    pub service: SmolStr,
    pub account: SmolStr,
    pub region: SmolStr,
    /// The service's entry, even when the operation is unknown: its `root` scopes unknown writes.
    pub entry: Option<Arc<Service>>,
    pub operation: Option<Arc<Operation>>,
    /// Used when there is no `operation`. Only what is certain to be a read may be `Read`.
    pub kind: Kind,
    /// From the route and the credential. `{version}` is the API version.
    pub variables: Variables,
    pub request: Result<Request>,
    /// For a poll, the id of the operation that it asks for.
    pub polled: Option<SmolStr>,
    pub protocol: Box<dyn Protocol>,
}

/// How one call's answers are read and written.
pub trait Protocol: Send + Sync {
    /// Of any kind of call. It is cheap for a successful read, whose body is not given.
    fn outcome(&self, answer: &Answer<'_>) -> Outcome;

    /// The body of a successful read, in the names that the catalog uses.
    fn document<'a>(&'a self, answer: &Answer<'a>) -> Result<Document<'a>> {
        Ok(Document::Json(answer.body()?))
    }

    fn quota(&self, _headers: &HeaderMap) -> Option<QuotaHint> {
        None
    }

    /// The body of a write's or a poll's success, without the protocol's wrappers.
    fn members(&self, answer: &Answer<'_>) -> Result<Value> {
        json::parse_body(answer.body()?)
    }

    /// The success for a suppressed write. `None` if no true one can be made up.
    fn succeed(&self, made_up: &MadeUp<'_>) -> Option<Response<Bytes>>;

    /// The answer to a poll of a made-up operation, which is always done. Only the replica that
    /// made it up remembers its details, so any other says no more than that.
    fn answer_poll(&self, now: Time, remembered: Option<Value>) -> Option<Response<Bytes>>;

    /// The failure that this call's SDK takes for `refusal`.
    fn refuse(&self, refusal: Refusal, message: &str) -> Response<Bytes>;
}

/// In the extensions of a made-up answer: what follows its body.
#[derive(Clone)]
pub struct Trailers(pub HeaderMap);

#[derive(Clone, Copy)]
pub struct Answer<'a> {
    pub status: StatusCode,
    pub headers: &'a HeaderMap,
    pub trailers: Option<&'a HeaderMap>,
    /// Inflated. `None` if it was not inspected.
    pub body: Option<&'a Bytes>,
}

impl<'a> Answer<'a> {
    pub fn body(&self) -> Result<&'a Bytes> {
        self.body.ok_or(DecodeError::NotBuffered)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The SDK retries it.
    Throttle { retry_after: std::time::Duration },
    /// No SDK retries it, and no controller reads it as "gone" or "done".
    Hold,
    /// The cloud could not be reached (502) or did not answer in time (504).
    Unavailable(StatusCode),
}
