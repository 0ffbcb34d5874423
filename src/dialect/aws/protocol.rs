//! Reads one call's answers.

use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use serde_json::{Map, Value};
use smol_str::SmolStr;

use super::request::{collections, raw_member};
use super::{Style, errors, reshape, success};
use crate::catalog::{AnswerKind, Operation, Service};
use crate::codec::DecodeError::{UnexpectedShape, UnknownOperation};
use crate::codec::{Document, Result, Skim, cbor, json, xml};
use crate::dialect::{Answer, MadeUp, Protocol, Refusal, Request};
use crate::model::{OperationStatus, Outcome, Progress, Time};

pub struct AwsProtocol {
    pub style: Style,
    pub service: Option<Arc<Service>>,
    pub operation: Option<Arc<Operation>>,
    /// The request's concurrency token, for an answer that hands one back.
    pub token: Option<Value>,
    /// For a poll, the id of the operation.
    pub polled: Option<SmolStr>,
}

impl AwsProtocol {
    pub fn new(
        style: Style,
        service: Option<Arc<Service>>,
        operation: Option<Arc<Operation>>,
        request: Option<&Request>,
        polled: Option<SmolStr>,
    ) -> Self {
        let token = operation.as_ref().and_then(|op| request?.get(op.tokens.first()?)).cloned();
        Self { style, service, operation, token, polled }
    }

    pub fn entries(&self) -> Result<(&Service, &Operation)> {
        self.service.as_deref().zip(self.operation.as_deref()).ok_or(UnknownOperation)
    }

    pub fn answer_kind(&self) -> Option<AnswerKind> {
        self.operation.as_ref()?.wire.answer
    }

    /// The members of a successful answer, without the protocol's wrappers.
    fn parse(&self, body: &[u8], skim: Option<Skim<'_>>) -> Result<Value> {
        if let Some(member) = &self.entries()?.1.wire.document {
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
        let members = || body.and_then(|body| self.parse(body, None).ok()).unwrap_or_default();
        match self.answer_kind()? {
            AnswerKind::Empty | AnswerKind::State | AnswerKind::Operation => None,
            AnswerKind::EksUpdate => {
                let update = &members()["update"];
                let progress = match update["status"].as_str() {
                    Some("Successful") => Progress::Succeeded,
                    Some("Failed" | "Cancelled") => Progress::Failed,
                    _ => Progress::Running,
                };
                Some(OperationStatus { id: update["id"].as_str().unwrap_or("").into(), progress })
            }
            // An accepted change is stored and cannot fail: `PENDING` is about DNS servers only.
            AnswerKind::Route53Change => {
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
        if !operation.wire.alters_state() && matches!(self.style, Style::Json | Style::RestJson) {
            return Ok(Document::Json(body));
        }
        let Value::Object(mut members) = self.parse(body, skim_for(service, operation))? else {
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
                reshape: Box::new(|item| reshape::item(service, operation, item)),
            },
        })
    }

    fn succeed(&self, made_up: &MadeUp<'_>) -> Option<Response<Bytes>> {
        success::make_up(self, made_up)
    }

    fn members(&self, answer: &Answer<'_>) -> Result<Value> {
        self.parse(answer.body()?, None)
    }

    fn answer_poll(&self, now: Time, remembered: Option<Value>) -> Option<Response<Bytes>> {
        success::answer_poll(self, now, remembered)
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
    resource.children.is_empty().then_some(skim)
}

/// CloudFront gives its concurrency token in a header.
fn lift_etag(answer: &Answer<'_>, operation: &Operation, members: &mut Map<String, Value>) {
    let etag = answer.headers.get(http::header::ETAG).and_then(|etag| etag.to_str().ok());
    if let Some(etag) = etag.filter(|_| operation.shows.iter().any(|shows| shows.token.is_some())) {
        members.insert("ETag".into(), etag.into());
    }
}
