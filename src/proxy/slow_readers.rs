//! Bounds the memory of answers that their clients are not reading.
//!
//! Each such answer keeps about 650 KiB of buffers full. When there are too many, the connections
//! that have kept theirs waiting longest are closed.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use hyper::body::Incoming;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub const TICK: Duration = Duration::from_millis(250);
const MOST_UNREAD: usize = 400;
/// An answer is unread once its client has taken no chunk for this many ticks.
const UNREAD_AFTER: u64 = 4;
/// An answer that is known to have no more than this left is not followed.
const SMALL_BYTES: u64 = 64 << 10;
/// In place of a tick, while it is the cloud that is being waited for.
const NOT_WAITING: u64 = u64::MAX;

#[derive(Default)]
pub struct SlowReaders {
    ticks: AtomicU64,
    /// By the address of each entry.
    answers: Mutex<HashMap<usize, Arc<Progress>>>,
}

struct Progress {
    waiting_since: AtomicU64,
    close: CancellationToken,
}

/// What a client's connection has of [`SlowReaders`].
pub struct Reader {
    pub all: Arc<SlowReaders>,
    /// It is cancelled when the connection is to be closed.
    pub too_slow: CancellationToken,
}

impl SlowReaders {
    pub fn tick(&self) {
        let now = self.ticks.fetch_add(1, Relaxed) + 1;
        let answers = self.answers.lock();
        let waits =
            answers.values().map(|it| (now.saturating_sub(it.waiting_since.load(Relaxed)), it));
        let mut unread = Vec::from_iter(waits.filter(|(waited, _)| *waited >= UNREAD_AFTER));
        unread.sort_unstable_by_key(|(waited, _)| *waited);
        unread.iter().skip(MOST_UNREAD).for_each(|(_, answer)| answer.close.cancel());
    }
}

/// An answer that notes how long its reader keeps it waiting.
pub struct Followed {
    body: Incoming,
    reader: Arc<Reader>,
    progress: Option<Arc<Progress>>,
}

impl Followed {
    pub fn new(body: Incoming, reader: &Arc<Reader>) -> Self {
        Self { body, reader: Arc::clone(reader), progress: None }
    }
}

impl http_body::Body for Followed {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Self { body, reader, progress } = self.get_mut();
        let polled = Pin::new(&mut *body).poll_frame(cx);
        let has_chunk = matches!(polled, Poll::Ready(Some(Ok(_))));
        let waiting_since = if has_chunk { reader.all.ticks.load(Relaxed) } else { NOT_WAITING };
        if let Some(progress) = progress {
            progress.waiting_since.store(waiting_since, Relaxed);
        } else if has_chunk && !is_nearly_done(body) {
            let close = reader.too_slow.clone();
            let new = Arc::new(Progress { waiting_since: waiting_since.into(), close });
            reader.all.answers.lock().insert(Arc::as_ptr(&new).addr(), Arc::clone(&new));
            *progress = Some(new);
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Followed {
    fn drop(&mut self) {
        if let Some(progress) = &self.progress {
            self.reader.all.answers.lock().remove(&Arc::as_ptr(progress).addr());
        }
    }
}

fn is_nearly_done(body: &impl http_body::Body) -> bool {
    body.is_end_stream() || body.size_hint().upper().is_some_and(|left| left <= SMALL_BYTES)
}
