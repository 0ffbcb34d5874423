//! Work that outlives whoever waits for it.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TrackedFuture;

/// Runs in its waiter's task, and moves to a task of its own only if it is dropped unfinished.
/// Either way the tracker waits for it.
pub(super) struct Detached<F: Future<Output: Send> + Send + 'static>(
    Option<Pin<Box<TrackedFuture<F>>>>,
);

impl<F: Future<Output: Send> + Send + 'static> Detached<F> {
    pub fn new(tracker: &TaskTracker, work: F) -> Self {
        Self(Some(Box::pin(tracker.track_future(work))))
    }
}

impl<F: Future<Output: Send> + Send + 'static> Future for Detached<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let Some(work) = &mut self.0 else { return Poll::Pending };
        let output = ready!(work.as_mut().poll(cx));
        self.0 = None;
        Poll::Ready(output)
    }
}

impl<F: Future<Output: Send> + Send + 'static> Drop for Detached<F> {
    fn drop(&mut self) {
        if let Some(work) = self.0.take()
            && !std::thread::panicking()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(work);
        }
    }
}
