//! One REST call's answers, real and made up.

use std::sync::Arc;

use bytes::Bytes;
use http::header::ETAG;
use http::{HeaderMap, Response, StatusCode};
use serde_json::{Value, json};
use smol_str::SmolStr;

use super::azure;
use super::provider::Provider;
use crate::catalog::Operation;
use crate::codec::json;
use crate::dialect::{Answer, MadeUp, Protocol, Refusal};
use crate::model::{FieldPath, OperationStatus, Outcome, Progress, QuotaHint};

pub(super) struct RestProtocol {
    pub provider: Provider,
    pub operation: Option<Arc<Operation>>,
    /// The operation that the call polls.
    pub polled: Option<SmolStr>,
}

impl Protocol for RestProtocol {
    fn outcome(&self, answer: &Answer<'_>) -> Outcome {
        let body = answer.body.and_then(|body| json::parse(body).ok()).unwrap_or_default();
        if answer.status.is_client_error() && answer.status != StatusCode::REQUEST_TIMEOUT {
            return Outcome::Rejected(self.provider.error(answer.status, &body));
        }
        if !answer.status.is_success() {
            return Outcome::Unknown;
        }
        let unnamed = || OperationStatus { id: SmolStr::default(), progress: Progress::Running };
        Outcome::Accepted(match (&self.polled, self.provider) {
            (Some(id), _) => Some(OperationStatus {
                id: id.clone(),
                progress: azure::poll_progress(answer, &body),
            }),
            (None, Provider::Azure) => azure::started(answer, &body),
            // Some APIs answer 200 and say in the body that they failed.
            (None, _) if body["success"] == false || body["ok"] == false => {
                return Outcome::Unknown;
            }
            (None, _) => (answer.status == StatusCode::ACCEPTED).then(unnamed),
        })
    }

    fn quota(&self, headers: &HeaderMap) -> Option<QuotaHint> {
        self.provider.quota(headers)
    }

    fn succeed(&self, made_up: &MadeUp<'_>) -> Option<Response<Bytes>> {
        let operation = self.operation.as_ref()?;
        let envelope = FieldPath::from(operation.wire["envelope"].as_str().unwrap_or_default());
        let (status, body) = match self.provider {
            // Without an operation header, a 200 with a settled resource is final.
            Provider::Azure => (StatusCode::OK, made_up.state?.to_vec()),
            _ => like_the_last(made_up, &envelope, self.provider)?,
        };
        let mut response = self.provider.respond(status, body.into());
        if let Some(etag) = made_up.token.and_then(Value::as_str).and_then(|etag| etag.parse().ok())
        {
            response.headers_mut().insert(ETAG, etag);
        }
        Some(response)
    }

    fn refuse(&self, refusal: Refusal, message: &str) -> Response<Bytes> {
        self.provider.refuse(refusal, message)
    }
}

/// The API's own last success, with the resource in it brought up to date.
fn like_the_last(
    made_up: &MadeUp<'_>,
    envelope: &FieldPath,
    provider: Provider,
) -> Option<(StatusCode, Vec<u8>)> {
    let state = json::parse(made_up.state?).ok()?;
    let (Some(status), Some(last)) = (made_up.last_status, made_up.last_answer) else {
        // These two always answer an update with the resource.
        let wrap = |inner, name: &SmolStr| json!({ name.as_str(): inner });
        let body = envelope.steps().iter().rev().fold(state, wrap);
        return (provider != Provider::Plain).then(|| (StatusCode::OK, body.to_string().into()));
    };
    if last.is_empty() {
        return (status != StatusCode::ACCEPTED).then(|| (status, Vec::new()));
    }
    let mut body = json::parse(last).ok()?;
    let place =
        envelope.steps().iter().try_fold(&mut body, |value, name| value.get_mut(name.as_str()));
    match place {
        Some(old) if old.as_object()?.keys().any(|name| state.get(name).is_some()) => {
            let old = old.as_object_mut()?;
            old.iter_mut().for_each(|(name, value)| {
                state.get(name).into_iter().for_each(|now| value.clone_from(now))
            });
        }
        // It names a job, which a client would go on to poll.
        _ if status == StatusCode::ACCEPTED => return None,
        _ => {}
    }
    Some((status, body.to_string().into()))
}
