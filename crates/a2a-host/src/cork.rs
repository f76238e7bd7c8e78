//! Gathers a connection's small writes. HTTP/2 flushes after every reply, which would be a system call for each.

use std::{
    future::poll_fn,
    io::{ErrorKind, IoSlice, Result},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::{Buf, BytesMut};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A larger write goes straight to the socket. HTTP/2's frames are mostly half of this at most.
const LARGE: usize = 32 << 10;
/// The most bytes that are held back.
const MOST: usize = 128 << 10;

/// A socket that ignores flushes. Whoever polls the connection calls [`release`](Self::release) afterwards.
pub(crate) struct Corked<Io>(Arc<Mutex<Inner<Io>>>);

struct Inner<Io> {
    io: Io,
    held: BytesMut,
}

impl<Io: AsyncWrite + Unpin> Corked<Io> {
    /// Two handles on one socket.
    pub(crate) fn pair(io: Io) -> (Self, Self) {
        let inner = Arc::new(Mutex::new(Inner { io, held: BytesMut::new() }));
        (Self(inner.clone()), Self(inner))
    }

    /// Sends what is held. Dropping the future loses nothing.
    pub(crate) fn release(&self) -> impl Future<Output = Result<()>> + Unpin {
        poll_fn(|cx| {
            let mut inner = self.0.lock();
            ready!(inner.poll_drain(cx))?;
            // A connection that waits keeps no buffer.
            inner.held = BytesMut::new();
            Pin::new(&mut inner.io).poll_flush(cx)
        })
    }
}

impl<Io: AsyncWrite + Unpin> Inner<Io> {
    fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        while !self.held.is_empty() {
            match ready!(Pin::new(&mut self.io).poll_write(cx, &self.held))? {
                0 => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                some => self.held.advance(some),
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl<Io: AsyncRead + Unpin> AsyncRead for Corked<Io> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.0.lock().io).poll_read(cx, into)
    }
}

impl<Io: AsyncWrite + Unpin> AsyncWrite for Corked<Io> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(self: Pin<&mut Self>, cx: &mut Context<'_>, slices: &[IoSlice<'_>]) -> Poll<Result<usize>> {
        let (mut inner, length) = (self.0.lock(), slices.iter().map(|slice| slice.len()).sum::<usize>());
        if length > LARGE || inner.held.len() + length > MOST {
            ready!(inner.poll_drain(cx))?;
        }
        if length > LARGE {
            return Pin::new(&mut inner.io).poll_write_vectored(cx, slices);
        }
        inner.held.reserve(length);
        slices.iter().for_each(|slice| inner.held.extend_from_slice(slice));
        Poll::Ready(Ok(length))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        let mut inner = self.0.lock();
        ready!(inner.poll_drain(cx))?;
        Pin::new(&mut inner.io).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test]
    async fn writes_wait_for_the_release_and_keep_their_order_on_a_slow_socket() {
        let (near, mut far) = duplex(100);
        let (mut writer, socket) = Corked::pair(near);
        writer.write_all(b"held").await.unwrap();
        writer.flush().await.unwrap();
        assert!(far.read_u32().now_or_never().is_none());
        socket.release().await.unwrap();
        assert_eq!(&far.read_u32().await.unwrap().to_be_bytes(), b"held");

        let pieces: Vec<_> = (1..)
            .zip([1, LARGE, LARGE, LARGE, LARGE, LARGE + 1, 7, 3 * MOST, 250])
            .map(|(it, n)| vec![it; n])
            .collect();
        let write = async {
            for piece in &pieces {
                writer.write_all(piece).await.unwrap();
                assert!(socket.0.lock().held.len() <= MOST);
            }
            writer.shutdown().await.unwrap();
        };
        let mut read = Vec::new();
        tokio::join!(write, far.read_to_end(&mut read)).1.unwrap();
        assert!(read == pieces.concat());
    }
}
