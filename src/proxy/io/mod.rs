//! Streams and bodies that do not wait for ever, and move their bytes in few system calls.

mod coalesce;
mod idle_timeout;
mod socket;

use std::io;
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

pub use coalesce::CoalescedReads;
pub use idle_timeout::{ReceivedBody, with_idle_timeout};
pub use socket::Socket;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// A connection, through however many layers of TLS and proxies.
pub type Link = Box<dyn Stream>;

const CHUNK_BYTES: usize = 64 * 1024;

/// Reads what has arrived into a buffer of its own, so that a waiting reader holds none.
/// An empty chunk is the end of the stream.
pub fn poll_chunk(
    reader: &mut (impl AsyncRead + Unpin),
    cx: &mut Context<'_>,
) -> Poll<io::Result<Bytes>> {
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    std::task::ready!(pin!(reader.read_buf(&mut chunk)).poll(cx))?;
    Poll::Ready(Ok(chunk.into()))
}

pub async fn within<T>(
    limit: Duration,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    tokio::time::timeout(limit, work).await.map_err(|_| io::ErrorKind::TimedOut)?
}

/// All of `AsyncWrite` but `poll_write_vectored`, for a wrapper around the stream in `$field`.
macro_rules! write_through {
    ($field:ident) => {
        fn poll_write(
            self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            bytes: &[u8],
        ) -> Poll<io::Result<usize>> {
            self.poll_write_vectored(cx, &[io::IoSlice::new(bytes)])
        }

        fn is_write_vectored(&self) -> bool {
            true
        }

        fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
            Pin::new(&mut self.$field).poll_flush(cx)
        }

        fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
            Pin::new(&mut self.$field).poll_shutdown(cx)
        }
    };
}
use write_through;
