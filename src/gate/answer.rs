//! Answers that do not come from the cloud.

use std::sync::Arc;

use bytes::Bytes;
use http::header::DATE;
use http::{HeaderValue, Response, StatusCode};
use smol_str::SmolStr;

use super::pipeline::{ActiveCall, Reply};
use super::{Body, Fault};
use crate::dialect::{KeptState, MadeUp, MadeUpId, Refusal, Trailers};
use crate::model::{Action, BoundedCache, Decision, Digest, IncidentId, Reason, ResourceId, Time};

const KEPT_BYTES: u64 = 8 << 20;

/// What made-up answers are built from, by client. It may hold secrets, so it never leaves memory,
/// and goes only to the client that was given it.
pub(super) struct RealAnswers {
    pub states: BoundedCache<(SmolStr, ResourceId), Arc<KeptState>>,
    pub successes: BoundedCache<(SmolStr, Digest), (StatusCode, Bytes)>,
    /// Each with the credential of the call that got it.
    pub errors: BoundedCache<(SmolStr, Digest), (Arc<Response<Bytes>>, Digest)>,
}

impl Default for RealAnswers {
    fn default() -> Self {
        Self {
            states: BoundedCache::new(KEPT_BYTES),
            successes: BoundedCache::new(KEPT_BYTES / 2),
            errors: BoundedCache::new(KEPT_BYTES),
        }
    }
}

impl ActiveCall {
    /// The answer that a decision asks for. `None` if it forwards, or if no true answer can be built.
    pub(super) fn make_up(&self, decision: &Decision) -> Option<Response<Bytes>> {
        let protocol = &self.decoded.protocol;
        match &decision.action {
            Action::Forward => None,
            Action::Suppress { .. } => self.success(decision.incident.as_ref()?, self.now()),
            Action::Replay { credential_accepted } => self.last_error(*credential_accepted),
            Action::Throttle { retry_after, message } => {
                Some(protocol.refuse(Refusal::Throttle { retry_after: *retry_after }, message))
            }
            Action::Hold { message } => Some(protocol.refuse(Refusal::Hold, message)),
        }
    }

    fn success(&self, incident: &IncidentId, done_at: Time) -> Option<Response<Bytes>> {
        let (real, client) = (&self.gate.real_answers, &self.call.client.name);
        let write = self.decoded.write()?;
        let state = real.states.get(&(client.clone(), write.intents.first()?.target.id.clone()));
        let last_answer = real.successes.get(&(client.clone(), write.fingerprint));
        let now = self.now();
        self.decoded.protocol.succeed(&MadeUp {
            now,
            id: MadeUpId::new(&self.gate.services.key, done_at, incident),
            running: now < done_at,
            state: state.as_ref().map(|state| &state.json[..]),
            token: state.as_ref().and_then(|state| state.token.as_ref()),
            last_answer: last_answer.as_ref().map(|(_, body)| &body[..]),
            last_status: last_answer.as_ref().map(|(status, _)| *status),
        })
    }

    /// A client's name alone is only a label, so a new credential needs the cloud's acceptance.
    fn last_error(&self, credential_accepted: bool) -> Option<Response<Bytes>> {
        let call = &self.call;
        let key = (call.client.name.clone(), self.decoded.write()?.fingerprint);
        let (error, credential) = self.gate.real_answers.errors.get(&key)?;
        (credential_accepted || call.client.signed_in || credential == call.credential)
            .then(|| Arc::unwrap_or_clone(error))
    }

    /// The cloud has never heard of such an operation, so its polls are answered in every mode.
    pub(super) fn poll_of_made_up_operation(&self, operation: &str) -> Option<Reply> {
        let (id, now) = (MadeUpId::find(&self.gate.services.key, operation)?, self.now());
        let answer = self.decoded.protocol.succeed(&MadeUp {
            now,
            id,
            running: now < id.done_at(),
            state: None,
            token: None,
            last_answer: None,
            last_status: None,
        })?;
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
        // Some SDKs set their signing clock by the date, so it is never an old one.
        if let Ok(date) = httpdate::fmt_http_date(self.now().system_time()).try_into() {
            answer.headers_mut().insert(DATE, date);
        }
        answer.headers_mut().insert("x-noopgate", HeaderValue::from_static(label));
        let trailers = answer.extensions_mut().remove::<Trailers>().map(|trailers| trailers.0);
        answer.map(|body| Body::from(body).with_trailers(trailers))
    }
}
