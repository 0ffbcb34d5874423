//! Forwards a call that changes nothing: a read, a poll or a data call.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode};
use tokio::sync::OwnedSemaphorePermit;

use super::decode::why_unread;
use super::detach::Detached;
use super::large_bodies::{is_large, offload};
use super::large_lists::observe_while_read;
use super::pipeline::{ActiveCall, Reply};
use super::{Body, Upstream};
use crate::codec::{DecodeError, Result};
use crate::dialect::{Answer, Effect, InspectedAnswer, ReadRequest, Watches};
use crate::model::{Decision, ErrorClass, Observation, Outcome, ResourceId, Time};

/// A read of a watched resource whose answer is still to come.
pub(super) struct WatchedRead<'a> {
    active: &'a Arc<ActiveCall>,
    request: &'a ReadRequest,
    began: Time,
    /// The cloud has said that what was asked for does not exist.
    gone: bool,
    recorded: bool,
}

impl ActiveCall {
    pub(super) async fn forward_read(
        self: &Arc<Self>,
        request: Request<Body>,
        upstream: &impl Upstream,
        decision: Decision,
        mut watched: Option<WatchedRead<'_>>,
    ) -> Reply {
        let (head, mut body) = match upstream.send(request).await {
            Ok(response) => response.into_parts(),
            Err(fault) => {
                WatchedRead::end(watched, None).await;
                return self.unreachable(&fault, decision);
            }
        };
        let is_poll = matches!(self.decoded.effect, Effect::Poll(_));
        let needs_body = is_poll || head.status.is_client_error() || head.status.is_server_error();
        let whole = match needs_body || watched.is_some() {
            true => body.read_answer_ahead(&head.headers, &self.gate.body_memory).await,
            false => None,
        };
        let raw = whole.as_ref().map(|whole| &whole.bytes);
        // gRPC says in its trailers whether the call has failed.
        let needed = whole.as_ref().filter(|whole| needs_body || whole.trailers.is_some());
        let needed = needed.ok_or(DecodeError::NotBuffered);
        let (plain, outcome) = self.decode_answer(&head, needed).await;
        let trailers = whole.as_ref().and_then(|whole| whole.trailers.as_ref());
        let answer = Answer { status: head.status, headers: &head.headers, trailers, body: raw };

        let (mut found, mut error, mut _turn) = (None, None, None);
        match (outcome, &mut watched) {
            (Outcome::Accepted(Some(operation)), _) if is_poll => {
                self.gate.loops.polled(&self.context(), &operation).await;
                self.keep_result(&operation, &Answer { body: plain.as_ref().ok(), ..answer }).await;
                self.gate.guards.polled(&self.context(), &operation).await;
            }
            (Outcome::Accepted(_), Some(read)) if matches!(head.status.as_u16(), 200 | 304) => {
                let inspected = match raw {
                    None => Err(why_unread(&body)),
                    Some(raw) if is_large(&head.headers, raw) => {
                        let large = self.inspect_large(&head.headers, trailers, raw);
                        let (inspected, turn) = Box::pin(large).await;
                        // The turn also covers the time for which the states are in memory.
                        _turn = Some(turn);
                        inspected
                    }
                    Some(_) => self.inspect(&answer, &|id| self.watches(id)),
                };
                error = inspected.as_ref().err().copied().filter(|&error| {
                    !observe_while_read(self, read.request, &head.headers, &mut body, error)
                });
                found = inspected.ok();
            }
            (Outcome::Rejected(error), Some(read)) => {
                read.gone = error.class == ErrorClass::NotFound
            }
            _ => {}
        }
        WatchedRead::end(watched, found.as_deref()).await;
        Reply { response: Response::from_parts(head, body), decision, error }
    }

    pub(super) fn inspect(
        &self,
        answer: &Answer<'_>,
        watches: Watches<'_>,
    ) -> Result<Arc<InspectedAnswer>> {
        let Effect::Read(request) = &self.decoded.effect else {
            return Err(DecodeError::UnexpectedShape);
        };
        let (key, protocol) = (&self.gate.services.key, &*self.decoded.protocol);
        self.settings.decoder.inspect(key, request, protocol, answer, watches)
    }

    async fn inspect_large(
        self: &Arc<Self>,
        headers: &HeaderMap,
        trailers: Option<&HeaderMap>,
        body: &Bytes,
    ) -> (Result<Arc<InspectedAnswer>>, OwnedSemaphorePermit) {
        let (active, headers, trailers, body) =
            (Arc::clone(self), headers.clone(), trailers.cloned(), body.clone());
        let inspect = move || {
            let (headers, trailers, body) = (&headers, trailers.as_ref(), Some(&body));
            let answer = Answer { status: StatusCode::OK, headers, trailers, body };
            active.inspect(&answer, &|id| active.watches(id))
        };
        offload(&self.gate.body_memory.turns, inspect).await
    }

    fn watches(&self, id: &ResourceId) -> bool {
        self.gate.loops.watches(id)
    }

    async fn observe(&self, began: Time, observation: &Observation) {
        let cx = self.context();
        self.gate.services.reporter.observe(observation);
        self.gate.loops.observe(&cx, began, observation).await;
        self.show_to_guards(&cx, observation).await;
    }
}

impl<'a> WatchedRead<'a> {
    /// `None` if the call is not one.
    pub fn begin(active: &'a Arc<ActiveCall>) -> Option<Self> {
        let Effect::Read(request) = &active.decoded.effect else { return None };
        let read = || Self { active, request, began: active.now(), gone: false, recorded: false };
        request.is_watched(&|id| active.watches(id)).then(read)
    }

    /// Records what the answer showed, before the client can act on it.
    pub async fn end(read: Option<Self>, answer: Option<&InspectedAnswer>) {
        let Some(mut read) = read else { return };
        let active = read.active;
        match answer {
            None => active.observe(read.began, &read.missed()).await,
            Some(answer) => {
                active.keep_states(answer);
                active.observe(read.began, &answer.observation).await;
            }
        }
        read.recorded = true;
    }

    fn missed(&self) -> Observation {
        self.request.missed(self.gone, &|id| self.active.watches(id))
    }
}

/// A client that gives up on a read has had an error, which ends the freshness of its earlier one.
impl Drop for WatchedRead<'_> {
    fn drop(&mut self) {
        if !self.recorded {
            let (active, began, missed) = (Arc::clone(self.active), self.began, self.missed());
            let observe = async move { active.observe(began, &missed).await };
            drop(Detached::new(&self.active.gate.writes, observe));
        }
    }
}
