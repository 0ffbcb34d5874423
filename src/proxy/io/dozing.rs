//! Not asking again what has already said "not yet".

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// Polls a future only when it has itself been woken. Beside a busy connection in one task, its
/// timers and shared channels then cost a call nothing.
pub async fn aside(future: impl Future<Output = ()>) {
    let (mut future, mut doze) = (Box::pin(future), Doze::default());
    poll_fn(|cx| doze.poll(cx, |cx| future.as_mut().poll(cx))).await;
}

/// Answers the reads and flushes that have nothing to do. hyper tries about five of each for one
/// that has, and each would go through TLS down to the socket and its timer.
pub struct Dozing<T> {
    stream: T,
    reads: Doze,
    unflushed: bool,
}

/// Repeats a `Pending` until the waker that it was given with is woken.
#[derive(Default)]
struct Doze(Option<(Arc<Bell>, Waker)>);

struct Bell {
    rung: AtomicBool,
    task: Waker,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.rung.store(true, Ordering::Release);
        self.task.wake_by_ref();
    }
}

impl Doze {
    fn poll<T>(
        &mut self,
        cx: &mut Context<'_>,
        attempt: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        self.0.take_if(|(bell, _)| !bell.task.will_wake(cx.waker()));
        let (bell, waker) = self.0.get_or_insert_with(|| {
            let bell = Arc::new(Bell { rung: AtomicBool::new(true), task: cx.waker().clone() });
            (Arc::clone(&bell), bell.into())
        });
        if !bell.rung.load(Ordering::Acquire) {
            return Poll::Pending;
        }
        bell.rung.swap(false, Ordering::AcqRel);
        let output = ready!(attempt(&mut Context::from_waker(waker)));
        self.rouse();
        Poll::Ready(output)
    }

    fn rouse(&self) {
        self.0.iter().for_each(|(bell, _)| bell.rung.store(true, Ordering::Release));
    }
}

impl<T: Unpin> Dozing<T> {
    pub fn new(stream: T) -> Self {
        Self { stream, reads: Doze::default(), unflushed: true }
    }

    fn poll_output<R>(&mut self, attempt: impl FnOnce(Pin<&mut T>) -> Poll<R>) -> Poll<R> {
        let attempt = attempt(Pin::new(&mut self.stream));
        // Reads and writes share a deadline, which now wakes the writer and not the bell.
        if attempt.is_pending() {
            self.reads.rouse();
        }
        attempt
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for Dozing<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { stream, reads, .. } = self.get_mut();
        reads.poll(cx, |cx| pin!(stream).poll_read(cx, buf))
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Dozing<T> {
    super::write_vectored!();

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.unflushed = true;
        self.poll_output(|stream| stream.poll_write_vectored(cx, slices))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.unflushed {
            ready!(self.poll_output(|stream| stream.poll_flush(cx)))?;
            self.unflushed = false;
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_output(|stream| stream.poll_shutdown(cx))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter, duplex};
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_future_aside_is_polled_only_when_it_is_woken() {
        let ((sender, mut receiver), polls) = (oneshot::channel(), Cell::new(0));
        let counted = poll_fn(|cx| {
            polls.set(polls.get() + 1);
            receiver.poll_unpin(cx).map(Result::unwrap)
        });
        let busy = async {
            for _ in 0..100 {
                tokio::task::yield_now().await;
            }
            sender.send(()).unwrap();
        };
        tokio::join!(aside(counted), busy);
        assert_eq!(polls.get(), 2);
    }

    #[tokio::test]
    async fn a_read_that_moves_to_another_task_wakes_that_one() {
        let (near, far) = duplex(64);
        let (mut near, mut far) = (Dozing::new(near), Dozing::new(BufWriter::new(far)));
        assert!(near.read_u8().now_or_never().is_none());
        let reader = tokio::spawn(async move { [near.read_u8().await, near.read_u8().await] });
        for byte in [7, 8] {
            tokio::task::yield_now().await;
            far.write_u8(byte).await.unwrap();
            far.flush().await.unwrap();
        }
        assert_eq!(reader.await.unwrap().map(Result::unwrap), [7, 8]);
    }
}
