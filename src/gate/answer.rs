//! Answers that do not come from the cloud.

use std::time::SystemTime;

use bytes::Bytes;
use http::header::DATE;
use http::{HeaderValue, Response, StatusCode};

use super::pipeline::{ActiveCall, Reply};
use super::{Body, Fault};
use crate::codec::json;
use crate::dialect::{FinishedOperation, MadeUp, MadeUpId, Refusal, Trailers};
use crate::model::{Action, Decision, IncidentId, Reason};

impl ActiveCall {
    /// The answer that a decision asks for. `None` if it forwards, or if no true answer can be built.
    pub(super) fn make_up(&self, decision: &Decision) -> Option<Response<Bytes>> {
        let protocol = &self.decoded.protocol;
        match &decision.action {
            Action::Forward => None,
            Action::Suppress { .. } => self.success(decision.incident.as_ref()?),
            Action::Replay { credential_accepted } => self.last_error(*credential_accepted),
            Action::Throttle { retry_after, message } => {
                Some(protocol.refuse(Refusal::Throttle { retry_after: *retry_after }, message))
            }
            Action::Hold { message } => Some(protocol.refuse(Refusal::Hold, message)),
        }
    }

    fn success(&self, incident: &IncidentId) -> Option<Response<Bytes>> {
        let (kept, client) = (&self.gate.real_answers, &self.call.client.name);
        let (write, now) = (self.decoded.write()?, self.now());
        let (id, state) =
            (MadeUpId::new(&self.gate.services.key, now, incident), self.latest_read(write));
        let real = self.last_success(write, state.as_deref())?;
        let made_up = MadeUp { now, id, real: &real, state: state.as_deref() };
        let mut answer = self.decoded.protocol.succeed(&made_up)?;
        // A saved answer has only the names of some headers. Nothing true can be made up without them.
        answer.headers().values().all(|value| !value.is_empty()).then_some(())?;
        if let Some(FinishedOperation(json)) = answer.extensions_mut().remove() {
            let weight = json.len();
            kept.made_up_operations.insert((client.clone(), id), json, weight);
        }
        Some(answer)
    }

    /// A client's name alone is only a label, so a new credential needs the cloud's acceptance.
    fn last_error(&self, credential_accepted: bool) -> Option<Response<Bytes>> {
        let call = &self.call;
        let key = (call.client.name.clone(), self.decoded.write()?.fingerprint);
        let (error, credential) = self.gate.real_answers.errors.get(&key)?;
        (credential_accepted || call.client.signed_in || credential == call.credential)
            .then(|| error.again(error.body.clone()))
    }

    /// The cloud has never heard of such an operation, so its polls are answered in every mode.
    pub(super) fn poll_of_made_up_operation(&self, operation: &str) -> Option<Reply> {
        let id = MadeUpId::find(&self.gate.services.key, operation)?;
        let remembered =
            self.gate.real_answers.made_up_operations.get(&(self.call.client.name.clone(), id));
        let remembered = remembered.and_then(|text| json::parse(&text).ok());
        let answer = self.decoded.protocol.answer_poll(self.now(), remembered)?;
        let action = Action::Suppress { proved_by: Vec::new() };
        let decision = Decision::new(action, Reason::MadeUpOperation).in_incident(id.incident());
        Some(self.made_up_reply(answer, decision))
    }

    /// The reply to a throttle or a hold.
    pub(super) fn refusal(&self, decision: Decision) -> Reply {
        let answer = self.make_up(&decision).expect("a refusal can always be built");
        self.made_up_reply(answer, decision)
    }

    pub(super) fn unreachable(&self, fault: &Fault, decision: Decision) -> Reply {
        let status =
            if fault.timed_out { StatusCode::GATEWAY_TIMEOUT } else { StatusCode::BAD_GATEWAY };
        let (reason, what) = match fault.reached_cloud {
            true => {
                (Reason::NoAnswer, "the cloud did not answer, and may have carried out the call")
            }
            false => (Reason::NotSent, "the call was not sent to the cloud"),
        };
        let (provider, service) = (&*self.call.provider, &*self.call.service);
        tracing::debug!(provider, service, "{what}: {fault}");
        let message = format!("noopgate: {what}: {fault}");
        let answer = self.decoded.protocol.refuse(Refusal::Unavailable(status), &message);
        let response = self.with_own_headers(answer, "unreachable");
        Reply { response, decision: Decision { reason, ..decision }, error: None }
    }

    pub(super) fn made_up_reply(&self, answer: Response<Bytes>, decision: Decision) -> Reply {
        let mut response = self.with_own_headers(answer, decision.action.verdict().as_str());
        if let Some(id) = decision.incident.as_ref().and_then(|id| id.0.parse().ok()) {
            response.headers_mut().insert("x-noopgate-incident", id);
        }
        Reply { response, decision, error: None }
    }

    fn with_own_headers(&self, mut answer: Response<Bytes>, label: &'static str) -> Response<Body> {
        // Some SDKs set their signing clock by the date. The gate's own clock ignores corrections.
        if let Ok(date) = httpdate::fmt_http_date(SystemTime::now()).try_into() {
            answer.headers_mut().insert(DATE, date);
        }
        answer.headers_mut().insert("x-noopgate", HeaderValue::from_static(label));
        let trailers = answer.extensions_mut().remove::<Trailers>().map(|trailers| trailers.0);
        answer.map(|body| Body::from(body).with_trailers(trailers))
    }
}
