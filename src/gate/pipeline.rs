//! The way of one call: decode, decide, queue, forward, observe and answer.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode};

use super::decode::why_unread;
use super::delay::Delay;
use super::detach::Detached;
use super::read::WatchedRead;
use super::{Body, Gate, InterceptedHost, Settings, Upstream};
use crate::codec::DecodeError;
use crate::context::Context;
use crate::dialect::{Answer, Decoded, Effect};
use crate::model::{
    Call, Client, Decision, ErrorClass, IncidentId, Outcome, Reason, Time, TraceRef, Write,
};
use crate::policy::Mode;
use crate::report::{CallReport, CallSpan};

/// One decoded call, under the policy that it arrived under.
pub(super) struct ActiveCall {
    pub gate: Arc<Gate>,
    pub settings: Arc<Settings>,
    pub decoded: Arc<Decoded>,
    pub call: Call,
    /// Its answer may depend on a body that is still being sent, so neither is read ahead.
    pub streams: bool,
    trace: Option<TraceRef>,
}

/// What the client gets, and the decision that led to it.
pub(super) struct Reply {
    pub response: Response<Body>,
    pub decision: Decision,
    /// Why the cloud's answer could not be read, if it was needed.
    pub error: Option<DecodeError>,
}

impl Reply {
    fn mark_delay(&mut self) {
        let seconds = format!("{:.3}", self.decision.delay.as_secs_f64());
        let incident = self.decision.incident.as_ref().map_or("", |id| &id.0);
        for (name, text) in [("x-noopgate-delay", &*seconds), ("x-noopgate-incident", incident)] {
            if let Ok(value) = text.parse() {
                self.response.headers_mut().insert(name, value);
            }
        }
    }
}

impl Gate {
    /// Answers one request to an intercepted host. If this is dropped before a write is committed,
    /// the write leaves no trace. If it is dropped later, the write runs on to its end.
    pub async fn handle(
        self: &Arc<Self>,
        client: &Client,
        host: &InterceptedHost,
        request: Request<Body>,
        upstream: &impl Upstream,
    ) -> Response<Body> {
        let Some((active, span, request)) = self.decode(client, host, request).await else {
            let mut refusal =
                Response::new(Bytes::from("noopgate: the request's body was cut short\n").into());
            *refusal.status_mut() = StatusCode::BAD_REQUEST;
            return refusal;
        };
        let watched = WatchedRead::begin(&active);
        let next = active.decide_and_queue().await;
        let (head, body) = request.into_parts();
        let (Break(Reply { decision, .. }) | Continue(decision)) = &next;
        let delay = (!decision.delay.is_zero()).then(|| {
            let most = active.context().loops.pace.max_delay;
            self.delays.plan(&client.name, &head, decision.delay, most)
        });
        let request = Request::from_parts(head, body);
        let reply = match next {
            Break(reply) => {
                WatchedRead::end(watched, None).await;
                active.report(span, reply, delay)
            }
            Continue(decision) if active.decoded.write().is_some() => {
                let (active, upstream) = (Arc::clone(&active), upstream.clone());
                let forward = async move {
                    let write = active.decoded.write().expect("the call is a write");
                    let reply = active.forward_write(write, request, &upstream, decision).await;
                    active.report(span, reply, delay)
                };
                Detached::new(&self.writes, forward).await
            }
            Continue(decision) => {
                let reply = active.forward_read(request, upstream, decision, watched).await;
                active.report(span, reply, delay)
            }
        };
        if let Some(delay) = delay.filter(|_| !reply.decision.delay.is_zero()) {
            Box::pin(self.delays.wait(&client.name, delay)).await;
        }
        reply.response
    }

    async fn decode(
        self: &Arc<Self>,
        client: &Client,
        host: &InterceptedHost,
        request: Request<Body>,
    ) -> Option<(Arc<ActiveCall>, CallSpan, Request<Body>)> {
        let settings = self.settings.load_full();
        let (head, mut body) = request.into_parts();
        let streams = host.dialect.streams(&host.name, &head, &settings.decoder.catalog);
        let whole = if streams { None } else { body.read_ahead(&self.body_memory).await };
        if body.is_broken() {
            return None;
        }
        let bytes = whole.as_ref().map(|whole| &whole.bytes).ok_or_else(|| why_unread(&body));
        let (decoded, sender) = self.decode_request(&settings, host, &head, bytes).await;
        let controller = sender.controller.or(host.controller_by_name);
        let call = decoded.call(client.clone(), sender.credential, controller);
        tracing::debug!(
            client = &*client.name,
            host = &*host.name,
            operation = &*call.operation,
            kind = call.kind.as_str(),
            resource = call.resource.as_ref().map(|id| id.as_str()),
            ?controller,
            "call decoded"
        );
        let span = self.services.reporter.begin(&head.headers);
        let (gate, trace) = (Arc::clone(self), span.trace());
        let active = ActiveCall { gate, settings, decoded, call, streams, trace };
        Some((Arc::new(active), span, Request::from_parts(head, body)))
    }
}

impl ActiveCall {
    pub fn context(&self) -> Context<'_> {
        let (call, policy) = (&self.call, &*self.settings.policy);
        let (mode, loops) = policy.for_call(call);
        Context { services: &self.gate.services, call, policy, mode, loops, trace: self.trace }
    }

    pub fn now(&self) -> Time {
        self.gate.services.clock.now()
    }

    /// Breaks with a made-up answer, or continues once the call may go to the cloud.
    async fn decide_and_queue(&self) -> ControlFlow<Reply, Decision> {
        let cx = self.context();
        let decision = match &self.decoded.effect {
            Effect::Write(_) if cx.mode == Mode::Bypass => Decision::forward(Reason::Bypass),
            Effect::Write(write) => return self.decide_write(&cx, write).await,
            Effect::Poll(id) if let Some(reply) = self.poll_of_made_up_operation(id) => {
                return Break(reply);
            }
            _ => Decision::forward(Reason::NotAWrite(self.call.kind)),
        };
        if cx.mode != Mode::Bypass
            && let Err(throttle) = self.gate.budgets.admit(&cx).await
        {
            return Break(self.refusal(throttle));
        }
        Continue(decision)
    }

    async fn decide_write(&self, cx: &Context<'_>, write: &Write) -> ControlFlow<Reply, Decision> {
        let plan = self.gate.loops.plan(cx, write).await;
        let Some(answer) = self.make_up(plan.decision()) else {
            // Confirming counts the write as forwarded, so whatever may refuse it comes first.
            self.guard_and_queue(cx, write, plan.decision().incident.as_ref()).await?;
            return Continue(self.gate.loops.confirm(cx, write, plan, false).await);
        };
        let decision = self.gate.loops.confirm(cx, write, plan, true).await;
        if !decision.forwards() {
            return Break(self.made_up_reply(answer, decision));
        }
        self.guard_and_queue(cx, write, None).await?;
        Continue(decision)
    }

    /// A refusal also counts for the loop that the write is part of.
    async fn guard_and_queue(
        &self,
        cx: &Context<'_>,
        write: &Write,
        in_loop: Option<&IncidentId>,
    ) -> ControlFlow<Reply> {
        let refusal = match self.gate.guards.decide(cx, write).await {
            Some(hold) => Some(hold),
            None => self.gate.budgets.admit(cx).await.err(),
        };
        let Some(refusal) = refusal else { return Continue(()) };
        if let Some(id) = in_loop {
            cx.services.reporter.count(id, refusal.action.verdict());
        }
        Break(self.refusal(refusal))
    }

    /// How the cloud answered. The budgets learn from it too.
    pub fn outcome(&self, answer: &Answer<'_>) -> Outcome {
        let outcome = self.decoded.protocol.outcome(answer);
        let throttled =
            matches!(&outcome, Outcome::Rejected(error) if error.class == ErrorClass::Throttled);
        let quota = self.decoded.protocol.quota(answer.headers);
        self.gate.budgets.answered(&self.context(), throttled, quota);
        outcome
    }

    /// Settles how much longer the answer waits, and reports the call.
    fn report(&self, span: CallSpan, mut reply: Reply, delay: Option<Delay>) -> Reply {
        let left = delay.map_or(Duration::ZERO, |delay| delay.left());
        reply.decision.delay = reply.decision.delay.min(left);
        if !reply.decision.delay.is_zero() {
            reply.mark_delay();
        }
        let (write, decision) = (self.decoded.write(), &reply.decision);
        let report = CallReport {
            call: &self.call,
            decision,
            status: reply.response.status().as_u16(),
            fingerprint: write.map(|write| write.fingerprint),
            batch: write.map_or(&[], |write| &write.intents),
            uninspected: self.decoded.error.or(reply.error),
            suppressible: write.is_some_and(Write::is_declarative),
        };
        tracing::debug!(
            client = &*self.call.client.name,
            operation = &*self.call.operation,
            resource = self.call.resource.as_ref().map(|id| id.as_str()),
            verdict = decision.action.verdict().as_str(),
            reason = decision.reason.as_str(),
            delay_seconds = decision.delay.as_secs_f64(),
            incident = decision.incident.as_ref().map(|id| &*id.0),
            status = report.status,
            uninspected = report.uninspected.map(tracing::field::display),
            "call answered"
        );
        if !decision.forwards() {
            self.gate.budgets.spared(&self.call, decision);
        }
        self.gate.services.reporter.finish(span, report);
        reply
    }
}
