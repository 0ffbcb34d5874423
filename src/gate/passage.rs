//! The way of one call: decode, decide, queue, and on to the cloud.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode};

use super::detach::Detached;
use super::loops::LoopDecision;
use super::{Body, Context, Gate, Settings, Site, Upstream};
use crate::dialect::{Answer, Decoded, Effect};
use crate::model::{Call, Client, ErrorClass, IncidentId, Outcome, Time, TraceRef, Verdict, Write};
use crate::policy::Mode;
use crate::report::{CallReport, CallSpan};

/// One decoded call on its way through the gate, under the policy that it arrived under.
#[derive(Clone)]
pub(super) struct Passage {
    pub gate: Arc<Gate>,
    pub settings: Arc<Settings>,
    pub decoded: Arc<Decoded>,
    pub call: Call,
    /// Its answer may depend on a body that is still being sent, so neither is read ahead.
    pub streams: bool,
    trace: Option<TraceRef>,
}

pub(super) struct Ending {
    pub response: Response<Body>,
    pub verdict: Verdict,
    pub reason: &'static str,
    pub incident: Option<IncidentId>,
    pub proved_by: Vec<TraceRef>,
    /// False if its answer was wanted and could not be read.
    pub inspected: bool,
}

impl Ending {
    pub fn forwarded(response: Response<Body>, reason: &'static str) -> Self {
        let verdict = Verdict::Forwarded;
        Self { response, verdict, reason, incident: None, proved_by: Vec::new(), inspected: true }
    }
}

enum Decision {
    Answer(Box<Ending>),
    Forward { reason: &'static str },
}

impl From<Ending> for Decision {
    fn from(ending: Ending) -> Self {
        Self::Answer(Box::new(ending))
    }
}

impl Gate {
    /// Answers one request to an intercepted host. Dropped before a write is committed, it leaves
    /// no trace of that write; dropped later, the write runs on to its end.
    pub async fn handle(
        self: &Arc<Self>,
        client: &Client,
        site: &Site,
        request: Request<Body>,
        upstream: &impl Upstream,
    ) -> Response<Body> {
        let Some((passage, span, request)) = self.decode(client, site, request).await else {
            let mut refusal =
                Response::new(Bytes::from("noopgate: the request's body was cut short\n").into());
            *refusal.status_mut() = StatusCode::BAD_REQUEST;
            return refusal;
        };
        let reason = match passage.decide().await {
            Decision::Answer(ending) => return passage.report(span, *ending),
            Decision::Forward { reason } => reason,
        };
        if let Effect::Write(_) = passage.decoded.effect {
            if let Some(throttled) = passage.queue().await {
                return passage.report(span, throttled);
            }
            let upstream = upstream.clone();
            let write = async move {
                let write = passage.decoded.write().expect("the call is a write");
                let ending = passage.write(write, request, &upstream, reason).await;
                passage.report(span, ending)
            };
            return Detached::new(&self.writes, write).await;
        }
        let ending = passage.read(request, upstream, reason).await;
        passage.report(span, ending)
    }

    async fn decode(
        self: &Arc<Self>,
        client: &Client,
        site: &Site,
        request: Request<Body>,
    ) -> Option<(Passage, CallSpan, Request<Body>)> {
        let settings = self.settings.load_full();
        let (head, mut body) = request.into_parts();
        let streams = site.dialect.streams(&site.host, &head, &settings.decoder.catalog);
        let whole = if streams { None } else { body.read_ahead(&self.allowance).await };
        if body.is_broken() {
            return None;
        }
        let key = &self.shared.key;
        let (credential, controller) = site.sender(key, &head);
        let decoded = settings.decoder.decode(
            key,
            site,
            credential,
            &head,
            whole.as_ref().map(|whole| &whole.bytes),
        );
        let call = decoded.call(client.clone(), credential, controller);
        let span = self.shared.reporter.begin(&call, &head.headers);
        let passage = Passage {
            gate: Arc::clone(self),
            settings,
            decoded,
            call,
            streams,
            trace: span.trace(),
        };
        Some((passage, span, Request::from_parts(head, body)))
    }
}

impl Passage {
    pub fn context(&self) -> Context<'_> {
        let (call, policy) = (&self.call, &*self.settings.policy);
        let (mode, loops) = policy.for_call(call);
        Context { shared: &self.gate.shared, call, policy, mode, loops, trace: self.trace }
    }

    pub fn now(&self) -> Time {
        self.gate.shared.clock.now()
    }

    async fn decide(&self) -> Decision {
        match &self.decoded.effect {
            Effect::Write(write) => self.decide_write(write).await,
            Effect::Poll(id) => {
                self.own_operation(id).map_or(Decision::Forward { reason: "poll" }, Decision::from)
            }
            Effect::Read(_) | Effect::None => Decision::Forward { reason: self.call.kind.as_str() },
        }
    }

    async fn decide_write(&self, write: &Write) -> Decision {
        let cx = self.context();
        if cx.mode == Mode::Bypass {
            return Decision::Forward { reason: "bypass" };
        }
        let can_answer = || self.success(write, &IncidentId("0".into()), Time(0)).is_some();
        let reason = match self.gate.loops.decide(&cx, write, &can_answer).await {
            LoopDecision::Forward { reason } => reason,
            LoopDecision::Suppress { incident, pace, polls, proved_by } => {
                let defer = polls && self.decoded.protocol.can_defer();
                let done_at = if defer { self.now() + pace } else { self.now() };
                match self.success(write, &incident, done_at) {
                    Some(answer) => {
                        if !defer && !pace.is_zero() {
                            tokio::time::sleep(pace.min(cx.loops.pace.max_delay)).await;
                        }
                        let ending =
                            self.made_up(answer, Verdict::Suppressed, "proven", Some(incident));
                        return Ending { proved_by, ..ending }.into();
                    }
                    None => "no_kept_answer",
                }
            }
            LoopDecision::Replay { incident, error } => {
                let error = Arc::unwrap_or_clone(error);
                return self
                    .made_up(error, Verdict::Replayed, "failing_loop", Some(incident))
                    .into();
            }
            LoopDecision::Throttle { incident, retry_after } => {
                let message = format!(
                    "noopgate is slowing a repeated write. See: noopgate explain {incident}"
                );
                return self.throttled(retry_after, &message, "repeated", Some(incident)).into();
            }
        };
        match self.gate.guards.decide(&cx, write).await {
            Some(hold) => self.held(hold).into(),
            None => Decision::Forward { reason },
        }
    }

    /// Waits for the call's turn in its budgets. Gives the answer if that does not come.
    pub async fn queue(&self) -> Option<Ending> {
        let cx = self.context();
        if cx.mode == Mode::Bypass {
            return None;
        }
        let refused = self.gate.budgets.admit(&cx).await.err()?;
        Some(self.throttled(refused.retry_after, &refused.message, "budget", refused.incident))
    }

    /// How the cloud answered, which the budgets learn from.
    pub fn outcome(&self, answer: &Answer<'_>) -> Outcome {
        let outcome = self.decoded.protocol.outcome(answer);
        let throttled =
            matches!(&outcome, Outcome::Rejected(error) if error.class == ErrorClass::Throttled);
        let quota = self.decoded.protocol.quota(answer.headers);
        self.gate.budgets.answered(&self.context(), throttled, quota);
        outcome
    }

    fn report(&self, span: CallSpan, ending: Ending) -> Response<Body> {
        let write = self.decoded.write();
        let report = CallReport {
            call: &self.call,
            verdict: ending.verdict,
            status: ending.response.status().as_u16(),
            fingerprint: write.map(|write| write.fingerprint),
            reason: ending.reason,
            incident: ending.incident.as_ref(),
            proved_by: &ending.proved_by,
            inspected: self.decoded.understood && ending.inspected,
            suppressible: write.is_some_and(Write::is_declarative),
        };
        self.gate.shared.reporter.finish(span, report);
        ending.response
    }
}

pub(super) fn answer<'a>(
    head: &'a http::response::Parts,
    trailers: Option<&'a HeaderMap>,
    body: Option<&'a Bytes>,
) -> Answer<'a> {
    Answer { status: head.status, headers: &head.headers, trailers, body }
}
