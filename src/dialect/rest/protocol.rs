//! One REST call's answers, real and made up.

use bytes::Bytes;
use http::header::{ETAG, LOCATION};
use http::{HeaderMap, Response, StatusCode};
use serde_json::{Value, json};
use smol_str::SmolStr;

use super::provider::Provider;
use super::{azure, envelope};
use crate::codec::xml::Collections;
use crate::codec::{Document, Result, json};
use crate::dialect::{Answer, MadeUp, Protocol, Refusal, answered_resource};
use crate::model::{OperationStatus, Outcome, Progress, QuotaHint, Time};

/// A longer answer that is not JSON may say more than `OK`.
const LONGEST_RECEIPT: usize = 16;

pub(super) struct RestProtocol {
    pub provider: Provider,
    pub is_read: bool,
    /// For an update of Azure's, its URL.
    pub url: Option<String>,
    /// For a path that no entry describes, the segment before the last.
    pub collection: Option<SmolStr>,
    /// The operation that the call polls.
    pub polled: Option<SmolStr>,
}

impl Protocol for RestProtocol {
    fn outcome(&self, answer: &Answer<'_>) -> Outcome {
        let body = answer.body.and_then(|body| json::parse(body).ok()).unwrap_or_default();
        if answer.status.is_client_error() && answer.status != StatusCode::REQUEST_TIMEOUT {
            return Outcome::Rejected(self.provider.error(answer.status, &body));
        }
        if self.is_read && answer.status == StatusCode::NOT_MODIFIED {
            return Outcome::Accepted(None);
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

    fn document<'a>(&'a self, answer: &Answer<'a>) -> Result<Document<'a>> {
        let body = answer.body()?;
        let unwrap = |collection| envelope::unwrap_answer(&mut json::parse(body).ok()?, collection);
        Ok(self.collection.as_deref().and_then(unwrap).map_or(Document::Json(body), Document::Tree))
    }

    fn succeed(&self, made_up: &MadeUp<'_>) -> Option<Response<Bytes>> {
        let (real, state) = (made_up.real, made_up.state(Collections(&Value::Null)));
        let sent = match json::parse(&real.body) {
            Err(_) if real.body.len() <= LONGEST_RECEIPT => Value::Null,
            sent => sent.ok()?,
        };
        let mut members = sent.clone();
        answered_resource::refresh(&mut members, &state)?;
        let body = if members == sent { real.body.clone() } else { members.to_string().into() };
        let mut response = real.again(body);
        match &self.url {
            Some(url) => azure::finish_operation(&mut response, url, &state, made_up)?,
            // It names a job, which a client would go on to poll.
            None if real.status == StatusCode::ACCEPTED => {
                answered_resource::find(&sent, &state)
                    .filter(|_| !real.headers.contains_key(LOCATION))?;
            }
            None => {}
        }
        let current = made_up.state.and_then(|it| it.token.as_ref()?.as_str()?.parse().ok());
        if let (Some(etag), Some(current)) = (response.headers_mut().get_mut(ETAG), current) {
            *etag = current;
        }
        Some(response)
    }

    fn answer_poll(&self, now: Time, _: Option<Value>) -> Option<Response<Bytes>> {
        let (name, now) = (self.polled.as_deref()?, now.timestamp().to_string());
        let body = json!({"name": name, "status": "Succeeded", "startTime": now, "endTime": now});
        Some(self.provider.respond(StatusCode::OK, body.to_string().into()))
    }

    fn refuse(&self, refusal: Refusal, message: &str) -> Response<Bytes> {
        self.provider.refuse(refusal, message)
    }
}
