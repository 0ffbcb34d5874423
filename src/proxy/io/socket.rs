//! A TCP connection as the proxy uses it.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, Bytes};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::idle_timeout::IdleTimeout;
use super::{CHUNK_BYTES, poll_chunk, write_through};

/// Finds a vanished peer within two minutes, and keeps NAT gateways from forgetting a live one.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(30)).with_interval(Duration::from_secs(10));

/// Fails once nothing has moved either way for a time. During a large transfer it reads ahead,
/// because rustls asks for only 4 KiB at once.
pub struct Socket {
    stream: TcpStream,
    idle_timeout: IdleTimeout,
    ahead: Bytes,
    /// The last read got all that it asked for, so more is likely to be waiting.
    in_bulk: bool,
}

impl Socket {
    pub fn new(stream: TcpStream, idle_timeout: Duration) -> Self {
        // These fail only on a connection that is already gone, which its first read will show.
        stream.set_nodelay(true).ok();
        SockRef::from(&stream).set_tcp_keepalive(&KEEPALIVE).ok();
        Self {
            stream,
            idle_timeout: IdleTimeout::new(idle_timeout),
            ahead: Bytes::new(),
            in_bulk: false,
        }
    }

    fn poll_fill(&mut self, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.ahead.is_empty() {
            if !self.in_bulk || buf.remaining() >= CHUNK_BYTES {
                return Pin::new(&mut self.stream).poll_read(cx, buf);
            }
            self.ahead = ready!(poll_chunk(&mut self.stream, cx))?;
        }
        let length = self.ahead.len().min(buf.remaining());
        buf.put_slice(&self.ahead[..length]);
        self.ahead.advance(length);
        if self.ahead.is_empty() {
            self.ahead = Bytes::new();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let attempt = self.poll_fill(cx, buf);
        self.in_bulk = buf.remaining() == 0;
        self.idle_timeout.watch(cx, attempt).map(Result::flatten)
    }
}

impl AsyncWrite for Socket {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let stream = Pin::new(&mut self.stream);
        let attempt = match slices {
            // `send` skips the file layer that `writev` goes through.
            [only] => stream.poll_write(cx, only),
            _ => stream.poll_write_vectored(cx, slices),
        };
        self.idle_timeout.watch(cx, attempt).map(Result::flatten)
    }

    write_through!(stream);
}
