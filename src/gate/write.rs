//! Forwards a write, from its commit to its outcome.

use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response};

use super::decode::why_unread;
use super::pipeline::{ActiveCall, Reply};
use super::{Body, Upstream};
use crate::dialect::{Answer, RealAnswer};
use crate::model::{Decision, Outcome, Write};
use crate::policy::Mode;

impl ActiveCall {
    pub(super) async fn forward_write(
        self: &Arc<Self>,
        write: &Write,
        request: Request<Body>,
        upstream: &impl Upstream,
        decision: Decision,
    ) -> Reply {
        let (gate, cx) = (&self.gate, self.context());
        let claim = match cx.mode {
            Mode::Bypass => None,
            _ => match gate.guards.commit(&cx, write).await {
                Ok(claim) => Some(claim),
                Err(hold) => return self.refusal(hold),
            },
        };
        // Even a bypassed write is recorded, since it may undo what another has proven.
        let pending = gate.loops.commit(&cx, write).await;

        let saves_answer = gate.loops.wants_answer_saved(&cx, decision.reason);
        let answer = upstream.send(request).await;
        let status = answer.as_ref().ok().map(Response::status);
        let (mut reply, outcome, done) = match answer {
            Ok(response) => self.read_outcome(write, response, decision).await,
            Err(fault) => {
                let outcome = if fault.reached_cloud { Outcome::Unknown } else { Outcome::NotSent };
                (self.unreachable(&fault, decision), outcome, None)
            }
        };

        if gate.loops.finish(&cx, write, pending, &outcome, status).await {
            reply.decision.delay = Duration::ZERO;
        }
        if let Some(real) = done {
            let members = || self.decoded.protocol.members(&real.as_answer()).ok();
            self.report_echo(&self.decoded, members).await;
        }
        if saves_answer && matches!(outcome, Outcome::Accepted(_)) {
            self.save_success_if_due(write).await;
        }
        if let Some(claim) = claim {
            gate.guards.finish(&cx, claim, &outcome).await;
        }
        reply
    }

    /// Also returns the copy of the answer, if one was kept and the write is done.
    async fn read_outcome(
        self: &Arc<Self>,
        write: &Write,
        response: Response<Body>,
        decision: Decision,
    ) -> (Reply, Outcome, Option<Arc<RealAnswer>>) {
        let (head, mut body) = response.into_parts();
        let whole = match self.streams {
            true => None,
            false => body.read_answer_ahead(&head.headers, &self.gate.body_memory).await,
        };
        let raw = whole.as_ref().ok_or_else(|| why_unread(&body));
        let (plain, outcome) = self.decode_answer(&head, raw).await;
        let (error, plain) = (plain.as_ref().err().copied(), plain.ok());
        let outcome = match outcome {
            // Its body may hold an operation, or an error.
            Outcome::Accepted(_) if plain.is_none() => Outcome::Unknown,
            outcome => outcome,
        };
        let trailers = whole.as_ref().and_then(|whole| whole.trailers.as_ref());
        let answer =
            Answer { status: head.status, headers: &head.headers, trailers, body: plain.as_ref() };
        let done = self.keep_answer(write, &answer, &outcome, decision.reason);
        (Reply { response: Response::from_parts(head, body), decision, error }, outcome, done)
    }
}
