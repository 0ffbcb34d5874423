//! A body that may have been read ahead, and that is passed on exactly as it came.

use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::future::poll_immediate;
use http::HeaderMap;
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::codec::LARGEST_BODY;

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A body that takes longer than this to arrive is a stream, and is passed on uninspected.
const READ_AHEAD_TIMEOUT: Duration = Duration::from_secs(10);

/// This much of each body is read ahead without drawing on the [`BodyMemory`].
const FREE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Body {
    ahead: Bytes,
    /// Trailers or an error that reading ahead met.
    ending: VecDeque<Result<Frame<Bytes>, BoxError>>,
    rest: Option<UnsyncBoxBody<Bytes, BoxError>>,
    reserved: Option<OwnedSemaphorePermit>,
}

/// The memory that all large bodies may take together while they are inspected.
pub(super) struct BodyMemory(Arc<Semaphore>);

impl BodyMemory {
    pub fn new(bytes: usize) -> Self {
        Self(Arc::new(Semaphore::new(bytes)))
    }
}

/// A body that was read to its end.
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
        if let Some(rest) = &self.rest {
            let declared = usize::try_from(http_body::Body::size_hint(rest).lower()).ok()?;
            self.reserve(declared, body_memory)?;
            let mut joined = BytesMut::new();
            let finished = {
                let mut reading = pin!(self.read_rest(declared, &mut joined, body_memory));
                // Most bodies come with their head, and need no timer.
                match poll_immediate(&mut reading).await {
                    Some(finished) => Ok(finished),
                    None => tokio::time::timeout(READ_AHEAD_TIMEOUT, reading).await,
                }
            };
            if !joined.is_empty() {
                self.ahead = joined.freeze();
            }
            finished.ok()??;
        }
        let trailers = self.ending.iter().flatten().find_map(|frame| frame.trailers_ref().cloned());
        Some(Whole { bytes: self.ahead.clone(), trailers })
    }

    /// A body that comes in one piece stays in `ahead`, uncopied. Others gather in `joined`.
    async fn read_rest(
        &mut self,
        declared: usize,
        joined: &mut BytesMut,
        body_memory: &BodyMemory,
    ) -> Option<()> {
        while let Some(rest) =
            self.rest.as_mut().filter(|rest| !http_body::Body::is_end_stream(*rest))
        {
            match rest.frame().await.map(|frame| frame.map(Frame::into_data)) {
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
            self.reserve(self.ahead.len() + joined.len(), body_memory)?;
        }
        self.rest = None;
        Some(())
    }

    fn reserve(&mut self, size: usize, body_memory: &BodyMemory) -> Option<()> {
        let held = FREE_BYTES + self.reserved.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        if size <= held {
            return Some(());
        }
        let more = u32::try_from(size - held).ok().filter(|_| size <= LARGEST_BODY)?;
        let permit = Arc::clone(&body_memory.0).try_acquire_many_owned(more).ok()?;
        match &mut self.reserved {
            Some(reserved) => reserved.merge(permit),
            none => *none = Some(permit),
        }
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
        self.reserved = None;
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
