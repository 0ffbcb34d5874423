//! A write's way from its commit to its outcome.

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Request, Response};

use super::body::Whole;
use super::memo::inflated;
use super::passage::{Ending, Passage, answer};
use super::{Body, Upstream};
use crate::model::{Outcome, Write};
use crate::policy::Mode;

/// A larger answer is not kept for made-up successes or for replays.
const LARGEST_KEPT: usize = 256 << 10;

impl Passage {
    pub(super) async fn write(
        &self,
        write: &Write,
        request: Request<Body>,
        upstream: &impl Upstream,
        reason: &'static str,
    ) -> Ending {
        let (gate, cx) = (&self.gate, self.context());
        // Even a bypassed write is recorded, since it may undo what another has proven.
        let claim = match cx.mode {
            Mode::Bypass => None,
            _ => match gate.guards.commit(&cx, write).await {
                Ok(claim) => Some(claim),
                Err(hold) => return self.held(hold),
            },
        };
        let flight = gate.loops.commit(&cx, write).await;

        let (ending, outcome, error) = match upstream.send(request).await {
            Ok(response) => self.read_outcome(write, response, reason).await,
            Err(fault) if fault.reached_cloud => (self.unanswered(&fault), Outcome::Unknown, None),
            Err(fault) => (self.unanswered(&fault), Outcome::NotSent, None),
        };

        gate.loops.finish(&cx, write, flight, &outcome, error.as_ref()).await;
        if let Some(claim) = claim {
            gate.guards.finish(&cx, write, claim, &outcome).await;
        }
        ending
    }

    /// Also gives a copy of a rejection, which a failing loop may be answered with.
    async fn read_outcome(
        &self,
        write: &Write,
        response: Response<Body>,
        reason: &'static str,
    ) -> (Ending, Outcome, Option<Response<Bytes>>) {
        let (head, mut body) = response.into_parts();
        let whole = if self.streams { None } else { body.read_ahead(&self.gate.allowance).await };
        let plain = whole.as_ref().and_then(|whole| inflated(&head.headers, &whole.bytes));
        let trailers = whole.as_ref().and_then(|whole| whole.trailers.as_ref());
        let outcome = match self.outcome(&answer(&head, trailers, plain.as_ref())) {
            // Its body may hold an operation, or an error.
            Outcome::Accepted(_) if plain.is_none() => Outcome::Unknown,
            outcome => outcome,
        };
        let inspected = plain.is_some();
        let mut error = None;
        match (&outcome, plain.filter(|plain| plain.len() <= LARGEST_KEPT), whole) {
            (Outcome::Accepted(_), Some(plain), _) if write.is_declarative() => {
                // A copy, since a slice would keep the connection's whole buffer alive.
                let (client, copy) =
                    (self.call.client.name.clone(), Bytes::copy_from_slice(&plain));
                self.gate.kept.answers.insert(
                    (client, write.fingerprint),
                    (head.status, copy),
                    plain.len(),
                );
            }
            (Outcome::Rejected(_), Some(_), Some(whole)) => error = Some(copy_of(&head, whole)),
            _ => {}
        }
        let ending = Ending::forwarded(Response::from_parts(head, body), reason);
        (Ending { inspected, ..ending }, outcome, error)
    }
}

/// It shares no buffer with the connection.
fn copy_of(head: &http::response::Parts, whole: Whole) -> Response<Bytes> {
    let mut copy = Response::new(Bytes::copy_from_slice(&whole.bytes));
    *copy.status_mut() = head.status;
    let own = |(name, value): (&HeaderName, &HeaderValue)| {
        Some((name.clone(), HeaderValue::from_bytes(value.as_bytes()).ok()?))
    };
    *copy.headers_mut() = head.headers.iter().filter_map(own).collect();
    if let Some(trailers) = whole.trailers {
        copy.extensions_mut().insert(crate::dialect::Trailers(trailers));
    }
    copy
}
