//! Forwards a write, from its commit to its outcome.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Request, Response};

use super::body::Whole;
use super::decode::why_unread;
use super::pipeline::{ActiveCall, Reply};
use super::{Body, Upstream};
use crate::dialect::Trailers;
use crate::model::{Decision, ErrorClass, Outcome, Write};
use crate::policy::Mode;

/// A larger answer is not kept for made-up successes or for replays.
const LARGEST_KEPT: usize = 256 << 10;
/// What the headers of a kept error are taken to weigh.
const HEADER_BYTES: usize = 1024;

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

        let answer = upstream.send(request).await;
        let status = answer.as_ref().ok().map(Response::status);
        let (mut reply, outcome) = match answer {
            Ok(response) => self.read_outcome(write, response, decision).await,
            Err(fault) => {
                let outcome = if fault.reached_cloud { Outcome::Unknown } else { Outcome::NotSent };
                (self.unreachable(&fault, decision), outcome)
            }
        };

        if gate.loops.finish(&cx, write, pending, &outcome, status).await {
            reply.decision.delay = Duration::ZERO;
        }
        if let Some(claim) = claim {
            gate.guards.finish(&cx, claim, &outcome).await;
        }
        reply
    }

    async fn read_outcome(
        self: &Arc<Self>,
        write: &Write,
        response: Response<Body>,
        decision: Decision,
    ) -> (Reply, Outcome) {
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
        let real = &self.gate.real_answers;
        let key = (self.call.client.name.clone(), write.fingerprint);
        match (&outcome, plain.filter(|plain| plain.len() <= LARGEST_KEPT), whole) {
            (Outcome::Accepted(_), Some(plain), _) if write.is_declarative() => {
                // A slice would keep the connection's whole buffer alive.
                let copy = Bytes::copy_from_slice(&plain);
                real.successes.insert(key, (head.status, copy), plain.len());
            }
            (Outcome::Rejected(error), Some(_), Some(whole))
                if error.class == ErrorClass::Invalid =>
            {
                let weight = HEADER_BYTES + whole.bytes.len();
                let copy = Arc::new(copy_of(&head, whole));
                real.errors.insert(key, (copy, self.call.credential), weight);
            }
            _ => {}
        }
        (Reply { response: Response::from_parts(head, body), decision, error }, outcome)
    }
}

/// The copy shares no buffer with the connection.
fn copy_of(head: &http::response::Parts, whole: Whole) -> Response<Bytes> {
    let mut copy = Response::new(Bytes::copy_from_slice(&whole.bytes));
    *copy.status_mut() = head.status;
    let own = |(name, value): (&HeaderName, &HeaderValue)| {
        Some((name.clone(), HeaderValue::from_bytes(value.as_bytes()).ok()?))
    };
    *copy.headers_mut() = head.headers.iter().filter_map(own).collect();
    if let Some(trailers) = whole.trailers {
        copy.extensions_mut().insert(Trailers(trailers));
    }
    copy
}
