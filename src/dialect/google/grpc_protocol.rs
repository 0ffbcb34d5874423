//! How the answers of one gRPC call are read and written.

use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, utf8_percent_encode};
use serde_json::Value;

use super::outcome;
use super::protocol::GoogleProtocol;
use super::rpc::Method;
use crate::codec::{DecodeError, Document, Result, protobuf};
use crate::dialect::{Answer, FinishedOperation, MadeUp, Protocol, Refusal, Trailers};
use crate::model::{Outcome, Time};

/// Each `grpc-status`, with its HTTP status.
const CODES: [(&str, u16); 17] = [
    ("OK", 200),
    ("CANCELLED", 499),
    ("UNKNOWN", 500),
    ("INVALID_ARGUMENT", 400),
    ("DEADLINE_EXCEEDED", 504),
    ("NOT_FOUND", 404),
    ("ALREADY_EXISTS", 409),
    ("PERMISSION_DENIED", 403),
    ("RESOURCE_EXHAUSTED", 429),
    ("FAILED_PRECONDITION", 400),
    ("ABORTED", 409),
    ("OUT_OF_RANGE", 400),
    ("UNIMPLEMENTED", 501),
    ("INTERNAL", 500),
    ("UNAVAILABLE", 503),
    ("DATA_LOSS", 500),
    ("UNAUTHENTICATED", 401),
];

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

pub(super) struct GrpcProtocol {
    pub rest: GoogleProtocol,
    pub method: Option<Arc<Method>>,
}

impl GrpcProtocol {
    fn respond(&self, tree: Value) -> Option<Response<Bytes>> {
        let message = protobuf::encode(tree, &self.method.as_ref()?.output)?;
        let mut response = grpc_response(protobuf::frame(&message));
        let mut trailers = HeaderMap::new();
        trailers.insert("grpc-status", 0.into());
        response.extensions_mut().insert(Trailers(trailers));
        Some(response)
    }
}

impl Protocol for GrpcProtocol {
    fn outcome(&self, answer: &Answer<'_>) -> Outcome {
        if !answer.status.is_success() {
            return outcome::failure(answer.status, None);
        }
        let field =
            |name| answer.trailers.and_then(|all| all.get(name)).or(answer.headers.get(name));
        let Some(status) = field("grpc-status") else {
            // An answer that streams past uninspected has its status still to come.
            let is_unseen_read = !self.rest.is_write && answer.body.is_none();
            return if is_unseen_read { Outcome::Accepted(None) } else { Outcome::Unknown };
        };
        let code = status.to_str().ok().and_then(|number| CODES.get(number.parse::<usize>().ok()?));
        match code.and_then(|&(name, status)| Some((name, StatusCode::from_u16(status).ok()?))) {
            None => Outcome::Unknown,
            Some((_, StatusCode::OK)) => self.rest.accepted(|| self.members(answer).ok()),
            Some((name, status)) => {
                let message = field("grpc-message").map_or(&[][..], HeaderValue::as_bytes);
                outcome::error(status, name, "", &percent_decode(message).decode_utf8_lossy())
            }
        }
    }

    fn document<'a>(&'a self, answer: &Answer<'a>) -> Result<Document<'a>> {
        self.members(answer).map(Document::Tree)
    }

    fn members(&self, answer: &Answer<'_>) -> Result<Value> {
        let encoding = answer.headers.get("grpc-encoding").map(HeaderValue::as_bytes);
        let bytes = protobuf::unframe(answer.body()?, encoding)?;
        let method = self.method.as_ref().ok_or(DecodeError::UnknownOperation)?;
        Ok(protobuf::decode(bytes, &method.output)?.tree)
    }

    fn succeed(&self, made_up: &MadeUp<'_>) -> Option<Response<Bytes>> {
        let real = || self.members(&made_up.real.as_answer()).ok();
        let (answer, is_operation) = self.rest.success(real, made_up)?;
        let finished = is_operation.then(|| FinishedOperation(answer.to_string().into()));
        let mut response = self.respond(answer)?;
        if let Some(finished) = finished {
            response.extensions_mut().insert(finished);
        }
        Some(response)
    }

    fn answer_poll(&self, now: Time, remembered: Option<Value>) -> Option<Response<Bytes>> {
        self.respond(remembered.or_else(|| self.rest.bare_operation(now))?)
    }

    fn refuse(&self, refusal: Refusal, message: &str) -> Response<Bytes> {
        let (_, code, _) = super::protocol::refusal_codes(refusal);
        let number = CODES.iter().position(|(name, _)| *name == code).unwrap_or_default();
        let mut response = grpc_response(Bytes::new());
        response.headers_mut().insert("grpc-status", number.into());
        if let Ok(message) = utf8_percent_encode(message, ESCAPED).to_string().try_into() {
            response.headers_mut().insert("grpc-message", message);
        }
        response
    }
}

fn grpc_response(body: Bytes) -> Response<Bytes> {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    response
}
