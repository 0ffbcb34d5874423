//! Reads one call's answers.

use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use serde_json::{Map, Value};

use super::request::{collections, raw_member};
use super::{Style, errors, reshape, success};
use crate::catalog::{Operation, Service};
use crate::codec::DecodeError::{UnexpectedShape, UnknownOperation};
use crate::codec::{Document, Result, Skim, cbor, json, xml};
use crate::dialect::{Answer, MadeUp, Protocol, Refusal, Request};
use crate::model::{OperationStatus, Outcome, Progress};

pub struct AwsProtocol {
    pub style: Style,
    pub service: Option<Arc<Service>>,
    pub operation: Option<Arc<Operation>>,
    /// The request's concurrency token, for an answer that hands one back.
    pub token: Option<Value>,
}

/// How a write's success looks: an entry's `wire.answer`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Success {
    Empty,
    /// It has members, which only a real answer can give.
    Last,
    EksUpdate,
    Route53Change,
}

impl AwsProtocol {
    pub fn new(
        style: Style,
        service: Option<Arc<Service>>,
        operation: Option<Arc<Operation>>,
        request: Option<&Request>,
    ) -> Self {
        let token = operation.as_ref().and_then(|op| request?.get(op.tokens.first()?)).cloned();
        Self { style, service, operation, token }
    }

    fn entries(&self) -> Result<(&Service, &Operation)> {
        self.service.as_deref().zip(self.operation.as_deref()).ok_or(UnknownOperation)
    }

    pub fn wire(&self, setting: &str) -> &Value {
        self.operation.as_ref().map_or(&Value::Null, |operation| &operation.wire[setting])
    }

    pub fn success(&self) -> Success {
        match self.wire("answer").as_str() {
            None | Some("empty") => Success::Empty,
            Some("eks_update") => Success::EksUpdate,
            Some("route53_change") => Success::Route53Change,
            Some(_) => Success::Last,
        }
    }

    /// The members of a successful answer, without the protocol's wrappers.
    fn members(&self, body: &[u8], skim: Option<Skim<'_>>) -> Result<Value> {
        if let Some(member) = self.wire("document").as_str() {
            return raw_member(member, body);
        }
        match self.style {
            Style::Json | Style::RestJson => json::parse_body(body),
            Style::Cbor => cbor::parse(body),
            _ => {
                let (service, operation) = self.entries()?;
                let roots = xml::skim(body, collections(service), skim)?;
                Ok(reshape::unwrap(service, operation, self.style, roots).into())
            }
        }
    }

    fn progress(&self, body: Option<&Bytes>) -> Option<OperationStatus> {
        let members = || body.and_then(|body| self.members(body, None).ok()).unwrap_or_default();
        match self.success() {
            Success::Empty | Success::Last => None,
            Success::EksUpdate => {
                let update = &members()["update"];
                let progress = match update["status"].as_str() {
                    Some("Successful") => Progress::Succeeded,
                    Some("Failed" | "Cancelled") => Progress::Failed,
                    _ => Progress::Running,
                };
                Some(OperationStatus { id: update["id"].as_str().unwrap_or("").into(), progress })
            }
            // An accepted change is stored and cannot fail: `PENDING` is about DNS servers only.
            Success::Route53Change => {
                let id = members()["ChangeInfo"]["Id"].as_str()?.rsplit('/').next()?.into();
                Some(OperationStatus { id, progress: Progress::Succeeded })
            }
        }
    }
}

impl Protocol for AwsProtocol {
    fn outcome(&self, answer: &Answer<'_>) -> Outcome {
        match answer.status.is_success() {
            true => Outcome::Accepted(self.progress(answer.body)),
            false => errors::outcome(answer),
        }
    }

    fn document<'a>(&'a self, answer: &Answer<'a>) -> Result<Document<'a>> {
        let body = answer.body()?;
        let (service, operation) = self.entries()?;
        let as_is =
            ["document", "gather", "reshape"].iter().all(|setting| self.wire(setting).is_null());
        if as_is && matches!(self.style, Style::Json | Style::RestJson) {
            return Ok(Document::Json(body));
        }
        let skim = skim_for(service, operation).filter(|_| as_is);
        let Value::Object(mut members) = self.members(body, skim)? else {
            return Err(UnexpectedShape);
        };
        reshape::answer(service, operation, &mut members).ok_or(UnexpectedShape)?;
        lift_etag(answer, operation, &mut members);
        Ok(match self.style {
            Style::Json | Style::RestJson | Style::Cbor => Document::Tree(members.into()),
            _ => Document::Xml {
                tree: members.into(),
                text: body,
                collections: collections(service),
            },
        })
    }

    fn succeed(&self, made_up: &MadeUp<'_>) -> Option<Response<Bytes>> {
        success::make_up(self, made_up)
    }

    fn can_defer(&self) -> bool {
        matches!(self.success(), Success::EksUpdate | Success::Route53Change)
    }

    fn refuse(&self, refusal: Refusal, message: &str) -> Response<Bytes> {
        errors::refuse(self.style, refusal, message)
    }
}

/// For a read of one list, of whose items nothing is needed but a name and a state.
fn skim_for<'a>(service: &'a Service, operation: &'a Operation) -> Option<Skim<'a>> {
    let [shows] = &operation.shows[..] else { return None };
    let resource = service.resources.get(&shows.resource)?;
    let keys = shows.keys_of(resource).values().map(|path| Some(path.steps().first()?.as_str()));
    let skim = Skim::new(shows.each.as_ref()?.steps().last()?, keys.collect::<Option<_>>()?);
    (resource.children.is_empty() && !resource.keep).then_some(skim)
}

/// CloudFront gives its concurrency token in a header.
fn lift_etag(answer: &Answer<'_>, operation: &Operation, members: &mut Map<String, Value>) {
    let etag = answer.headers.get(http::header::ETAG).and_then(|etag| etag.to_str().ok());
    if let Some(etag) = etag.filter(|_| operation.shows.iter().any(|shows| shows.token.is_some())) {
        members.insert("ETag".into(), etag.into());
    }
}
