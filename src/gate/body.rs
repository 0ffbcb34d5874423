//! A body that may have been read ahead, and that is passed on exactly as it came.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::future::poll_immediate;
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::codec::LARGEST_BODY;

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A body that takes longer than this to arrive is passed on as it comes.
const READ_AHEAD_TIMEOUT: Duration = Duration::from_secs(10);

/// An answer of unknown length is a stream if less than [`FREE_BYTES`] arrive in this time.
const TRICKLE_TIMEOUT: Duration = Duration::from_secs(2);

/// An answer with one of these in its content type is a stream of events.
const STREAM_TYPES: [&str; 4] = ["eventstream", "event-stream", "ndjson", "stream="];

/// A decoded tree can take many times the memory of its body.
const DECODED_AT_ONCE: usize = 2;

/// This much of each body is read ahead without drawing on the [`BodyMemory`].
const FREE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Body {
    ahead: Bytes,
    /// Trailers or an error that reading ahead met.
    ending: VecDeque<Result<Frame<Bytes>, BoxError>>,
    rest: Option<UnsyncBoxBody<Bytes, BoxError>>,
}

/// The memory that all large bodies may take together while they are inspected.
pub(super) struct BodyMemory {
    bytes: Arc<Semaphore>,
    /// Turns at decoding a large body.
    pub turns: Arc<Semaphore>,
    /// Turns at decoding one part of a list, which is too short to wait behind whole bodies.
    pub part_turns: Arc<Semaphore>,
}

/// A body's part of the [`BodyMemory`], which is given back when this is dropped.
#[derive(Default)]
pub(super) struct Reservation(Option<OwnedSemaphorePermit>);

impl BodyMemory {
    pub fn new(bytes: usize) -> Self {
        let turns = || Arc::new(Semaphore::new(DECODED_AT_ONCE));
        Self { bytes: Semaphore::new(bytes).into(), turns: turns(), part_turns: turns() }
    }
}

impl Reservation {
    /// `None` if there is no room for a body of this size.
    pub fn grow_to(&mut self, size: usize, body_memory: &BodyMemory) -> Option<()> {
        let held = FREE_BYTES + self.0.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        if size <= held {
            return Some(());
        }
        let more = u32::try_from(size - held).ok().filter(|_| size <= LARGEST_BODY)?;
        let permit = Arc::clone(&body_memory.bytes).try_acquire_many_owned(more).ok()?;
        match &mut self.0 {
            Some(reserved) => reserved.merge(permit),
            none => *none = Some(permit),
        }
        Some(())
    }
}

/// Bytes that stay reserved until the last slice of them has been written to a socket.
struct Reserved {
    bytes: Bytes,
    _reservation: Reservation,
}

impl AsRef<[u8]> for Reserved {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A body that was read to its end.
#[derive(Clone)]
pub(super) struct Whole {
    pub bytes: Bytes,
    pub trailers: Option<HeaderMap>,
}

impl Body {
    pub fn new<B>(body: B) -> Self
    where
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        let rest = (!body.is_end_stream()).then(|| body.map_err(Into::into).boxed_unsync());
        Self { rest, ..Self::default() }
    }

    pub(super) fn with_trailers(mut self, trailers: Option<HeaderMap>) -> Self {
        self.ending.extend(trailers.map(|trailers| Ok(Frame::trailers(trailers))));
        self
    }

    /// Reads ahead to the end. `None` if the body is too large, too slow or broken; whoever reads
    /// it later then gets the same bytes, and the same error.
    pub(super) async fn read_ahead(&mut self, body_memory: &BodyMemory) -> Option<Whole> {
        self.read_to_end(body_memory, READ_AHEAD_TIMEOUT).await
    }

    /// Like [`Self::read_ahead`], but it does not keep a client waiting for a stream to end.
    pub(super) async fn read_answer_ahead(
        &mut self,
        headers: &HeaderMap,
        body_memory: &BodyMemory,
    ) -> Option<Whole> {
        if http_body::Body::size_hint(self).exact().is_some() {
            return self.read_ahead(body_memory).await;
        }
        let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if kind.is_some_and(|kind| STREAM_TYPES.iter().any(|stream| kind.contains(stream))) {
            return None;
        }
        self.read_to_end(body_memory, TRICKLE_TIMEOUT).await
    }

    async fn read_to_end(&mut self, memory: &BodyMemory, small_timeout: Duration) -> Option<Whole> {
        if self.rest.is_some() {
            let (mut joined, mut reservation) = (BytesMut::new(), Reservation::default());
            let finished =
                self.read_rest(&mut joined, &mut reservation, memory, small_timeout).await;
            if !joined.is_empty() {
                self.ahead = joined.freeze();
            }
            if reservation.0.is_some() {
                let bytes = std::mem::take(&mut self.ahead);
                self.ahead = Bytes::from_owner(Reserved { bytes, _reservation: reservation });
            }
            finished?;
        }
        let trailers = self.ending.iter().flatten().find_map(|frame| frame.trailers_ref().cloned());
        Some(Whole { bytes: self.ahead.clone(), trailers })
    }

    /// A body that comes in one piece stays in `ahead`, uncopied. Others gather in `joined`.
    /// `small_timeout` applies until more than [`FREE_BYTES`] have arrived.
    async fn read_rest(
        &mut self,
        joined: &mut BytesMut,
        reservation: &mut Reservation,
        memory: &BodyMemory,
        small_timeout: Duration,
    ) -> Option<()> {
        let declared = usize::try_from(http_body::Body::size_hint(self).lower()).ok()?;
        reservation.grow_to(declared, memory)?;
        let mut began = None;
        while let Some(rest) =
            self.rest.as_mut().filter(|rest| !http_body::Body::is_end_stream(*rest))
        {
            // Most bodies come with their head, and need no timer.
            let frame = match poll_immediate(rest.frame()).await {
                Some(frame) => frame,
                None => {
                    let is_small = self.ahead.len() + joined.len() <= FREE_BYTES;
                    let limit = if is_small { small_timeout } else { READ_AHEAD_TIMEOUT };
                    let deadline = *began.get_or_insert_with(Instant::now) + limit;
                    timeout_at(deadline, rest.frame()).await.ok()?
                }
            };
            match frame.map(|frame| frame.map(Frame::into_data)) {
                None => break,
                Some(Ok(Ok(data))) if self.ahead.is_empty() && joined.is_empty() => {
                    self.ahead = data
                }
                Some(Ok(Ok(data))) => {
                    joined.reserve(declared.saturating_sub(joined.len()));
                    joined.extend_from_slice(&std::mem::take(&mut self.ahead));
                    joined.extend_from_slice(&data);
                }
                Some(Ok(Err(trailers))) => self.ending.push_back(Ok(trailers)),
                Some(Err(error)) => {
                    self.ending.push_back(Err(error));
                    self.rest = None;
                    return None;
                }
            }
            reservation.grow_to(self.ahead.len() + joined.len(), memory)?;
        }
        self.rest = None;
        Some(())
    }

    /// Whether reading ahead met an error.
    pub(super) fn is_broken(&self) -> bool {
        self.ending.iter().any(Result::is_err)
    }
}

impl From<Bytes> for Body {
    fn from(ahead: Bytes) -> Self {
        Self { ahead, ..Self::default() }
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        if !self.ahead.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.ahead)))));
        }
        if let Some(frame) = self.ending.pop_front() {
            return Poll::Ready(Some(frame));
        }
        Poll::Ready(match &mut self.rest {
            Some(rest) => ready!(Pin::new(rest).poll_frame(cx)),
            None => None,
        })
    }

    fn is_end_stream(&self) -> bool {
        self.ahead.is_empty()
            && self.ending.is_empty()
            && self.rest.as_ref().is_none_or(|rest| rest.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        let ahead = self.ahead.len() as u64;
        let rest = match &self.rest {
            Some(rest) => rest.size_hint(),
            // A known length would leave HTTP/1.1 no way to send trailers or to show a cut.
            None if !self.ending.is_empty() => SizeHint::new(),
            None => SizeHint::with_exact(0),
        };
        let mut hint = SizeHint::new();
        hint.set_lower(rest.lower().saturating_add(ahead));
        if let Some(upper) = rest.upper() {
            hint.set_upper(upper.saturating_add(ahead));
        }
        hint
    }
}
