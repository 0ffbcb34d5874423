//! How the answers of one call are read and written.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Response, StatusCode};
use prost_reflect::MessageDescriptor;
use serde_json::{Value, json};
use smol_str::SmolStr;

use super::outcome;
use crate::catalog::{AnswerKind, Operation, OperationStyle, Service};
use crate::codec::{Document, Result, json, protobuf};
use crate::dialect::{Answer, FinishedOperation, MadeUp, Protocol, Refusal};
use crate::model::{Outcome, Time};

pub(super) struct GoogleProtocol {
    pub service: Option<Arc<Service>>,
    pub operation: Option<Arc<Operation>>,
    /// A copy: the request's own would keep its whole buffer, credential and all, in memory.
    pub path: Box<str>,
    pub is_write: bool,
    /// For a poll, the id of the operation.
    pub polled: Option<SmolStr>,
    /// The type of an answer that has its enums as numbers.
    pub numbered: Option<MessageDescriptor>,
}

impl GoogleProtocol {
    pub(super) fn answers_with_operation(&self) -> bool {
        let own = self.operation.as_ref().and_then(|entry| entry.wire.answer);
        own.or_else(|| self.service.as_ref()?.wire.answer) == Some(AnswerKind::Operation)
    }

    pub(super) fn operation_style(&self) -> OperationStyle {
        let own = self.operation.as_ref().and_then(|entry| entry.wire.operations);
        own.or_else(|| self.service.as_ref()?.wire.operations)
            .unwrap_or(OperationStyle::Longrunning)
    }

    /// The outcome of a success. The body is asked for only where it may be an operation.
    pub(super) fn accepted(&self, body: impl FnOnce() -> Option<Value>) -> Outcome {
        let is_operation =
            self.polled.is_some() || (self.is_write && self.answers_with_operation());
        let may_be_one = is_operation || (self.is_write && self.operation.is_none());
        let body = may_be_one.then(body).flatten().unwrap_or_default();
        let is_operation = is_operation || outcome::is_operation(&body);
        Outcome::Accepted(is_operation.then(|| outcome::operation(&body)))
    }
}

impl Protocol for GoogleProtocol {
    fn outcome(&self, answer: &Answer<'_>) -> Outcome {
        match answer.status.is_success() {
            true => self.accepted(|| json::parse(answer.body?).ok()),
            false => outcome::failure(answer.status, answer.body.map(|body| &body[..])),
        }
    }

    fn document<'a>(&'a self, answer: &Answer<'a>) -> Result<Document<'a>> {
        match self.numbered {
            None => Ok(Document::Json(answer.body()?)),
            Some(_) => self.members(answer).map(Document::Tree),
        }
    }

    fn members(&self, answer: &Answer<'_>) -> Result<Value> {
        let mut tree = json::parse_body(answer.body()?)?;
        self.numbered.iter().for_each(|message| protobuf::name_enums(&mut tree, message));
        Ok(tree)
    }

    fn succeed(&self, made_up: &MadeUp<'_>) -> Option<Response<Bytes>> {
        let real = made_up.real;
        let (answer, is_operation) =
            self.success(|| self.members(&real.as_answer()).ok(), made_up)?;
        let body = if real.body.is_empty() { Bytes::new() } else { answer.to_string().into() };
        let mut response = real.again(body.clone());
        if is_operation {
            response.extensions_mut().insert(FinishedOperation(body));
        }
        Some(response)
    }

    fn answer_poll(&self, now: Time, remembered: Option<Value>) -> Option<Response<Bytes>> {
        Some(json_response(StatusCode::OK, &remembered.or_else(|| self.bare_operation(now))?))
    }

    fn refuse(&self, refusal: Refusal, message: &str) -> Response<Bytes> {
        let (status, code, reason) = refusal_codes(refusal);
        // Where the two messages are equal, Go's client appends the reason to a hold's last command.
        let detail = if refusal == Refusal::Hold { "Held by noopgate" } else { message };
        let errors = [json!({"domain": "global", "reason": reason, "message": detail})];
        let error =
            json!({"code": status.as_u16(), "message": message, "status": code, "errors": errors});
        let mut response = json_response(status, &json!({ "error": error }));
        if let Refusal::Throttle { retry_after } = refusal {
            let seconds = retry_after.as_secs_f64().ceil().max(1.0) as u64;
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        response
    }
}

/// The HTTP status, the canonical code and the reason.
pub(super) fn refusal_codes(refusal: Refusal) -> (StatusCode, &'static str, &'static str) {
    match refusal {
        Refusal::Throttle { .. } => {
            (StatusCode::TOO_MANY_REQUESTS, "RESOURCE_EXHAUSTED", "rateLimitExceeded")
        }
        // Terraform retries the reason `failedPrecondition` for hours.
        Refusal::Hold => (StatusCode::BAD_REQUEST, "FAILED_PRECONDITION", "noopgateHold"),
        Refusal::Unavailable(status @ StatusCode::GATEWAY_TIMEOUT) => {
            (status, "DEADLINE_EXCEEDED", "backendError")
        }
        Refusal::Unavailable(status) => (status, "UNAVAILABLE", "backendError"),
    }
}

fn json_response(status: StatusCode, body: &Value) -> Response<Bytes> {
    let mut response = Response::new(Bytes::from(body.to_string()));
    *response.status_mut() = status;
    let json = HeaderValue::from_static("application/json; charset=UTF-8");
    response.headers_mut().insert(CONTENT_TYPE, json);
    response
}
