//! An idle timeout that reads no clock and resets no timer while bytes are moving.

use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use tokio::task::unconstrained;
use tokio::time::{Instant, Sleep};

use crate::gate::Body;

/// The timer fires this often within the limit, so a stall is noticed at most a quarter late.
const CHECKS: u32 = 4;

pub struct IdleTimeout {
    limit: Duration,
    /// Made at the first wait, which most bodies never come to.
    timer: Option<Pin<Box<Sleep>>>,
    /// The task that the timer will wake.
    waker: Waker,
    silent_checks: u32,
}

impl IdleTimeout {
    pub fn new(limit: Duration) -> Self {
        Self { limit, timer: None, waker: Waker::noop().clone(), silent_checks: 0 }
    }

    /// Passes `attempt` on, unless every attempt has been pending for the limit.
    pub fn watch<T>(&mut self, cx: &mut Context<'_>, attempt: Poll<T>) -> Poll<io::Result<T>> {
        if attempt.is_ready() {
            self.silent_checks = 0;
            return attempt.map(Ok);
        }
        let is_running = self.timer.as_ref().is_some_and(|timer| !timer.is_elapsed());
        if is_running && self.waker.will_wake(cx.waker()) {
            return Poll::Pending;
        }
        self.waker.clone_from(cx.waker());
        let period = self.limit / CHECKS;
        let timer = self.timer.get_or_insert_with(|| Box::pin(tokio::time::sleep(period)));
        while self.silent_checks <= CHECKS {
            // A task that is out of budget would otherwise leave no waker with the timer.
            ready!(pin!(unconstrained(timer.as_mut())).poll(cx));
            timer.as_mut().reset(Instant::now() + period);
            self.silent_checks += 1;
        }
        Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, "the peer fell silent")))
    }
}

pub trait ReceivedBody:
    http_body::Body<Data = Bytes, Error = hyper::Error> + Send + Unpin + 'static
{
}

impl<B> ReceivedBody for B where
    B: http_body::Body<Data = Bytes, Error = hyper::Error> + Send + Unpin + 'static
{
}

/// A body that fails once it has been silent for `limit`. It keeps `held` for as long as it lives.
pub fn with_idle_timeout(
    body: impl ReceivedBody,
    limit: Duration,
    held: impl Send + Sync + Unpin + 'static,
) -> Body {
    if body.is_end_stream() {
        return Body::default();
    }
    Body::new(TimedBody { body, idle_timeout: IdleTimeout::new(limit), _held: held })
}

struct TimedBody<B, H> {
    body: B,
    idle_timeout: IdleTimeout,
    _held: H,
}

impl<B: ReceivedBody, H: Unpin> http_body::Body for TimedBody<B, H> {
    type Data = Bytes;
    type Error = tower::BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let attempt = Pin::new(&mut self.body).poll_frame(cx).map_err(Into::into);
        self.idle_timeout
            .watch(cx, attempt)
            .map(|seen| seen.unwrap_or_else(|e| Some(Err(e.into()))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use super::*;

    async fn wait(idle_timeout: &mut IdleTimeout, seconds: u64) -> io::Result<()> {
        let mut peer = pin!(tokio::time::sleep(Duration::from_secs(seconds)));
        poll_fn(|cx| {
            let attempt = peer.as_mut().poll(cx);
            idle_timeout.watch(cx, attempt)
        })
        .await
    }

    #[tokio::test(start_paused = true)]
    async fn slow_progress_goes_on_and_silence_ends() {
        let mut idle_timeout = IdleTimeout::new(Duration::from_secs(60));
        for _ in 0..20 {
            wait(&mut idle_timeout, 59).await.unwrap();
        }
        assert_eq!(wait(&mut idle_timeout, 76).await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
