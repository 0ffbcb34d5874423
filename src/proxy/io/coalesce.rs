//! Reading every TLS record that has arrived, not only the first.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::write_through;

/// A shorter record than this is taken for the end of a message.
const LARGE_RECORD: usize = 4096;

/// Lets a large answer cross the proxy in a few large chunks: each costs a task switch and a write.
pub struct CoalescedReads<T> {
    stream: T,
    /// An error that came after bytes, which are delivered first.
    error: Option<io::Error>,
}

impl<T> CoalescedReads<T> {
    pub fn new(stream: T) -> Self {
        Self { stream, error: None }
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for CoalescedReads<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if let Some(error) = self.error.take() {
            return Poll::Ready(Err(error));
        }
        let mut remaining = buf.remaining();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buf))?;
        while remaining - buf.remaining() >= LARGE_RECORD && buf.remaining() > 0 {
            remaining = buf.remaining();
            if let Poll::Ready(Err(error)) = Pin::new(&mut self.stream).poll_read(cx, buf) {
                self.error = Some(error);
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for CoalescedReads<T> {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices)
    }

    write_through!(stream);
}
