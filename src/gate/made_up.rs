//! Answers that do not come from the cloud.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::DATE;
use http::{HeaderValue, Response, StatusCode};
use smol_str::SmolStr;

use super::passage::{Ending, Passage};
use super::{Body, Fault};
use crate::dialect::{KeptState, MadeUp, Refusal, Ticket, Trailers};
use crate::model::{Bounded, Digest, IncidentId, ResourceId, Time, Verdict, Write};

const KEPT_BYTES: u64 = 8 << 20;

/// The bodies that made-up successes are built from, by client. They never leave memory.
pub(super) struct Kept {
    pub states: Bounded<(SmolStr, ResourceId), Arc<KeptState>>,
    pub answers: Bounded<(SmolStr, Digest), (StatusCode, Bytes)>,
}

impl Default for Kept {
    fn default() -> Self {
        Self { states: Bounded::new(KEPT_BYTES), answers: Bounded::new(KEPT_BYTES / 2) }
    }
}

impl Passage {
    /// The success for a suppressed write, as an operation that is done at `done_at`.
    pub(super) fn success(
        &self,
        write: &Write,
        incident: &IncidentId,
        done_at: Time,
    ) -> Option<Response<Bytes>> {
        let (kept, client) = (&self.gate.kept, &self.call.client.name);
        let state = write
            .intents
            .first()
            .and_then(|first| kept.states.get(&(client.clone(), first.target.id.clone())));
        let last_answer = kept.answers.get(&(client.clone(), write.fingerprint));
        let now = self.now();
        self.decoded.protocol.succeed(&MadeUp {
            now,
            ticket: Ticket::new(&self.gate.shared.key, done_at, incident),
            running: now < done_at,
            state: state.as_ref().map(|state| &state.json[..]),
            token: state.as_ref().and_then(|state| state.token.as_ref()),
            last_answer: last_answer.as_ref().map(|(_, body)| &body[..]),
            last_status: last_answer.as_ref().map(|(status, _)| *status),
        })
    }

    /// The answer to a poll, if it is of a made-up operation. The cloud has never heard of that, so
    /// it is answered in every mode.
    pub(super) fn own_operation(&self, id: &str) -> Option<Ending> {
        let (ticket, now) = (Ticket::find(&self.gate.shared.key, id)?, self.now());
        let running = now < ticket.done_at();
        let made_up = MadeUp {
            now,
            ticket,
            running,
            state: None,
            token: None,
            last_answer: None,
            last_status: None,
        };
        let answer = self.decoded.protocol.succeed(&made_up)?;
        Some(self.made_up(
            answer,
            Verdict::Suppressed,
            "made_up_operation",
            Some(ticket.incident()),
        ))
    }

    pub(super) fn throttled(
        &self,
        retry_after: Duration,
        message: &str,
        reason: &'static str,
        incident: Option<IncidentId>,
    ) -> Ending {
        let answer = self.decoded.protocol.refuse(Refusal::Throttle { retry_after }, message);
        self.made_up(answer, Verdict::Throttled, reason, incident)
    }

    pub(super) fn held(&self, hold: super::guards::Hold) -> Ending {
        let answer = self.decoded.protocol.refuse(Refusal::Hold, &hold.message);
        self.made_up(answer, Verdict::Held, "guard", Some(hold.incident))
    }

    pub(super) fn unanswered(&self, fault: &Fault) -> Ending {
        let status =
            if fault.timed_out { StatusCode::GATEWAY_TIMEOUT } else { StatusCode::BAD_GATEWAY };
        let (reason, what) = match fault.reached_cloud {
            true => ("no_answer", "the cloud did not answer, and may have carried out the call"),
            false => ("not_sent", "the call was not sent to the cloud"),
        };
        let (provider, service) = (&*self.call.provider, &*self.call.service);
        tracing::debug!(provider, service, "{what}: {fault}");
        let message = format!("noopgate: {what}: {fault}");
        let answer = self.decoded.protocol.refuse(Refusal::Unavailable(status), &message);
        Ending::forwarded(self.stamp(answer, "unreachable"), reason)
    }

    pub(super) fn made_up(
        &self,
        answer: Response<Bytes>,
        verdict: Verdict,
        reason: &'static str,
        incident: Option<IncidentId>,
    ) -> Ending {
        let mut response = self.stamp(answer, verdict.as_str());
        if let Some(id) = incident.as_ref().and_then(|id| HeaderValue::from_str(&id.0).ok()) {
            response.headers_mut().insert("x-noopgate-incident", id);
        }
        Ending { verdict, incident, ..Ending::forwarded(response, reason) }
    }

    fn stamp(&self, mut answer: Response<Bytes>, label: &'static str) -> Response<Body> {
        // Some SDKs set their signing clock by the date, so it is never an old one.
        if let Ok(date) = httpdate::fmt_http_date(self.now().system_time()).try_into() {
            answer.headers_mut().insert(DATE, date);
        }
        answer.headers_mut().insert("x-noopgate", HeaderValue::from_static(label));
        let trailers = answer.extensions_mut().remove::<Trailers>().map(|trailers| trailers.0);
        answer.map(|body| Body::from(body).with_trailers(trailers))
    }
}
