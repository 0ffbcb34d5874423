//! Shows the guards a list that could not be decoded whole, part by part as the client reads it.
//!
//! Loops learn nothing from such a list, so it can cost a suppression but never cause one.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream;
use http::header::CONTENT_ENCODING;
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};

use super::body::Reservation;
use super::large_bodies::offload;
use super::pipeline::ActiveCall;
use super::{Body, BoxError};
use crate::codec::{DecodeError, Result, Splitter};
use crate::dialect::{Answer, InspectedAnswer, ReadRequest};
use crate::model::Observation;

/// Every slow reader keeps one unfinished part in memory.
const PART_BYTES: usize = 64 << 10;
/// A part with larger items than this allows for needs a reservation.
const FREE_BYTES: usize = 4 * PART_BYTES;
/// With more items to remember than this, nothing is concluded from an item's absence.
const MOST_REMEMBERED: usize = 2000;

/// Passes a body on one frame late, so that the guards know of the list's end before the client.
struct Relay {
    body: Body,
    held_back: Option<Frame<Bytes>>,
    /// It is gone once the list has ended or has turned out to be unreadable.
    list: Option<List>,
}

struct List {
    active: Arc<ActiveCall>,
    /// It is lent to another thread while a part is decoded.
    splitter: Option<Splitter>,
    reservation: Reservation,
    /// What the guards are told at the end.
    summary: Observation,
    /// The summary lacks an item, so nothing follows from an absence.
    has_gap: bool,
}

/// Has the guards observe `body` as it is read. False if they have no use for it or cannot read it.
pub(super) fn observe_while_read(
    active: &Arc<ActiveCall>,
    request: &ReadRequest,
    headers: &HeaderMap,
    body: &mut Body,
    error: DecodeError,
) -> bool {
    let Some(items) = request.guarded_items() else { return false };
    let can_be_read = match error {
        DecodeError::NotBuffered => true,
        DecodeError::TooLarge | DecodeError::TooManyValues => !items.is_empty(),
        _ => false,
    };
    let encoding = headers.get(CONTENT_ENCODING).map(HeaderValue::as_bytes);
    let Some(splitter) = Splitter::new(encoding, items, PART_BYTES).ok().filter(|_| can_be_read)
    else {
        return false;
    };
    let (reservation, summary) = Default::default();
    let list = List {
        active: Arc::clone(active),
        splitter: Some(splitter),
        reservation,
        summary,
        has_gap: false,
    };
    let relay = Relay { body: std::mem::take(body), held_back: None, list: Some(list) };
    *body = Body::new(StreamBody::new(stream::unfold(relay, async |mut relay| {
        Some((relay.next_frame().await?, relay))
    })));
    true
}

impl Relay {
    async fn next_frame(&mut self) -> Option<std::result::Result<Frame<Bytes>, BoxError>> {
        while let Some(list) = &mut self.list {
            let frame = match self.body.frame().await.transpose() {
                Ok(frame) => frame,
                Err(error) => return Some(Err(error)),
            };
            let data = frame.as_ref().and_then(Frame::data_ref).cloned();
            let has_ended = data.is_none();
            let observed = list.observe(data).await;
            if let Err(error) = observed {
                list.note_gap(error);
            }
            if has_ended || observed.is_err() {
                self.list = None;
            }
            if let Some(earlier) = std::mem::replace(&mut self.held_back, frame) {
                return Some(Ok(earlier));
            }
        }
        match self.held_back.take() {
            Some(frame) => Some(Ok(frame)),
            None => self.body.frame().await,
        }
    }
}

impl List {
    /// Observes the parts that `data` completes. `None` is the end of the body.
    async fn observe(&mut self, mut data: Option<Bytes>) -> Result<()> {
        let active = Arc::clone(&self.active);
        let memory = &active.gate.body_memory;
        loop {
            let mut splitter = self.splitter.take().ok_or(DecodeError::Panic)?;
            let call = Arc::clone(&active);
            let decode = move || {
                let part = match &mut data {
                    Some(data) => splitter.next_part(data),
                    None => splitter.finish().map(Some),
                };
                (part.map(|part| Some(inspect(&call, &part?))), splitter, data)
            };
            let (part, mut splitter, rest) = offload(&memory.part_turns, decode).await.0;
            let excess = splitter.buffered().saturating_sub(FREE_BYTES);
            (self.splitter, data) = (Some(splitter), rest);
            let Some(inspected) = part? else {
                return self.reservation.grow_to(excess, memory).ok_or(DecodeError::NotBuffered);
            };
            match inspected {
                Ok(inspected) => self.observe_part(&inspected.observation).await,
                Err(error) => self.note_gap(error),
            }
            if data.is_none() {
                self.summary.listings.iter_mut().for_each(|it| it.filtered |= self.has_gap);
                active.gate.guards.observe(&active.context(), &self.summary).await;
                return Ok(());
            }
        }
    }

    async fn observe_part(&mut self, part: &Observation) {
        let (guards, summary) = (&self.active.gate.guards, &mut self.summary);
        // One part does not show that an item is absent from the list.
        let items = Observation { shown: part.shown.clone(), ..Observation::default() };
        guards.observe(&self.active.context(), &items).await;

        let needed = items.shown.into_iter().filter(|it| guards.is_checked_against_lists(it));
        summary.shown.extend(needed);
        self.has_gap |= summary.shown.len() > MOST_REMEMBERED;
        summary.shown.truncate(MOST_REMEMBERED);
        if summary.listings.is_empty() {
            summary.listings.clone_from(&part.listings);
        }
        for (whole, part) in summary.listings.iter_mut().zip(&part.listings) {
            whole.finished &= part.finished;
            whole.filtered |= part.filtered;
        }
    }

    fn note_gap(&mut self, error: DecodeError) {
        if std::mem::replace(&mut self.has_gap, true) {
            return;
        }
        let call = &self.active.call;
        let (client, operation) = (&*call.client.name, &*call.operation);
        tracing::warn!(client, operation, %error, "the guards could not read all of a large list");
    }
}

fn inspect(active: &ActiveCall, part: &Bytes) -> Result<Arc<InspectedAnswer>> {
    let headers = HeaderMap::new();
    let answer =
        Answer { status: StatusCode::OK, headers: &headers, trailers: None, body: Some(part) };
    active.inspect(&answer, &|_| false)
}
