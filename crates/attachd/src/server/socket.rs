//! A TCP connection that counts what it reads, gives up on a stalled reader, and closes gently.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    sync::watch,
    time::{Instant, Sleep, sleep},
};

use super::lobby::Guest;

/// How long a closing connection waits after the last byte from a client that is still sending.
const LINGER_QUIET: Duration = Duration::from_millis(500);
/// How long it goes on reading in all.
const LINGER_IN_ALL: Duration = Duration::from_secs(10);

/// How many bytes a connection has read so far. Each request has it as an extension.
pub(crate) type Inflow = watch::Receiver<u64>;

pub(super) struct Socket {
    stream: TcpStream,
    guest: Arc<Guest>,
    bytes_read: watch::Sender<u64>,
    patience: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
    closing: Option<Closing>,
}

struct Closing {
    /// Ends once the client has sent nothing for a while.
    quiet: Pin<Box<Sleep>>,
    end: Instant,
}

impl Closing {
    fn begin() -> Self {
        Self { quiet: Box::pin(sleep(LINGER_QUIET)), end: Instant::now() + LINGER_IN_ALL }
    }
}

impl Socket {
    pub(super) fn new(stream: TcpStream, patience: Duration, guest: Arc<Guest>) -> Self {
        let _ = stream.set_nodelay(true);
        Self { stream, guest, bytes_read: watch::Sender::new(0), patience, stalled: None, closing: None }
    }

    pub(super) fn inflow(&self) -> Inflow {
        self.bytes_read.subscribe()
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        let bytes = buffer.filled().len() - before;
        self.guest.has_read(bytes);
        self.bytes_read.send_modify(|in_all| *in_all += bytes as u64);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if let Poll::Ready(written) = Pin::new(&mut self.stream).poll_write_vectored(cx, slices) {
            self.stalled = None;
            return Poll::Ready(written);
        }
        let patience = self.patience;
        let stalled = self.stalled.get_or_insert_with(|| Box::pin(sleep(patience)));
        ready!(stalled.as_mut().poll(cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    /// Closing with unread input resets the connection, and a client that is still sending a refused
    /// upload would never see the refusal. So what it sends is read and dropped for a while.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { stream, closing, .. } = self.get_mut();
        if closing.is_none() {
            ready!(Pin::new(&mut *stream).poll_shutdown(cx))?;
        }
        let Closing { quiet, end } = closing.get_or_insert_with(Closing::begin);
        let mut discard = [0; 16 << 10];
        loop {
            let mut buffer = ReadBuf::new(&mut discard);
            match Pin::new(&mut *stream).poll_read(cx, &mut buffer) {
                Poll::Pending => return quiet.as_mut().poll(cx).map(Ok),
                Poll::Ready(Ok(())) if !buffer.filled().is_empty() && Instant::now() < *end => {
                    quiet.as_mut().reset(Instant::now() + LINGER_QUIET)
                }
                Poll::Ready(_) => return Poll::Ready(Ok(())),
            }
        }
    }
}
