//! One socket. A reader answers pings, a writer sends, and between them frames are handled in order.
//! Both queues are short, so a flood or a slow reader only makes the other end wait.

use std::time::Duration;

use attachd_core::{ErrorKind, Result};
use attachd_limits::Allowance;
use axum::extract::ws::{CloseFrame, Message, WebSocket};
use futures::{SinkExt, StreamExt};
use serde::Serialize;
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, timeout, timeout_at},
};

use super::{
    DOOR, attachments,
    frames::{self, Frame, Kind},
    handshake::Seat,
    inbox::{self, End, Inbox},
    messages::Scope,
    outgoing::{ServerFrame, encode},
};
use crate::{account::Account, server::Inflow, sign_in::SignIn};

/// Frames that wait to be handled, or to be sent. Chunks that wait together are stored together.
const QUEUE: usize = 16;

/// What a fetched chunk takes: as it is read, in base64, in its frame and in the socket's buffer.
const FETCH_BYTES: u64 = 3 << 20;

// Close codes.
const TOKEN_ENDED: u16 = 4001;
const SILENT: u16 = 4002;
const REFUSED: u16 = 4003;
const TOO_BIG: u16 = 1009;
const RESTARTING: u16 = 1012;
const TRY_LATER: u16 = 1013;

#[derive(Clone)]
pub(super) struct Outbox(mpsc::Sender<Message>);

impl Outbox {
    /// A frame for a client that has gone is dropped. What it must not miss is in its channel's feed.
    pub(super) async fn send(&self, frame: impl Serialize) {
        let _ = self.0.send(Message::text(encode(&frame))).await;
    }

    /// Waits until no frame is queued.
    async fn emptied(&self) {
        let _ = self.0.reserve_many(QUEUE).await;
    }

    async fn close(&self, code: u16) {
        let _ = self.0.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await;
    }
}

pub(super) struct Caller {
    pub(super) account: Account,
    /// Checked again at each heartbeat.
    pub(super) token: String,
}

pub(super) struct Connection {
    pub(super) account: Account,
    pub(super) out: Outbox,
    pub(super) seat: Option<Seat>,
    /// How many `abort` frames have come and wait for their turn.
    pub(super) aborts: watch::Sender<usize>,
    /// One of them has stopped a message whose files were being read.
    pub(super) has_cut_short: bool,
    for_fetches: Allowance,
}

pub(super) async fn run(socket: WebSocket, caller: Result<Caller>, inflow: Inflow) {
    let (mut sink, mut source) = socket.split();
    let (out, mut outgoing) = mpsc::channel(QUEUE);
    let write = async move {
        while let Some(message) = outgoing.recv().await {
            let is_last = matches!(message, Message::Close(_));
            if sink.send(message).await.is_err() || is_last {
                break;
            }
        }
    };
    let converse = async move {
        let out = Outbox(out);
        match caller {
            Ok(caller) => {
                let (queue, queued) = mpsc::channel(QUEUE);
                let aborts = watch::Sender::new(0);
                let connection = Connection {
                    account: caller.account.clone(),
                    out: out.clone(),
                    seat: None,
                    aborts: aborts.clone(),
                    has_cut_short: false,
                    for_fetches: inbox::allowance(&caller.account),
                };
                let inbox = Inbox::new(&mut source, &caller.account, inflow);
                tokio::join!(
                    read(inbox, &caller, Queue { frames: queue, aborts }, &out),
                    Box::pin(connection.serve(queued))
                );
            }
            Err(error) => {
                out.send(ServerFrame::from(&error)).await;
                // The client speaks first, and must find the socket open when it does.
                let _ = timeout(Duration::from_secs(1), source.next()).await;
                out.close(REFUSED).await;
            }
        }
        drop(out);
        // Closing with input unread would reset the connection, and lose the last frames.
        let _ = timeout(Duration::from_secs(1), async { while let Some(Ok(_)) = source.next().await {} }).await;
    };
    tokio::join!(write, converse);
}

/// Where the reader leaves frames to be handled.
struct Queue {
    frames: mpsc::Sender<Result<Frame>>,
    aborts: watch::Sender<usize>,
}

async fn read(mut inbox: Inbox<'_>, caller: &Caller, queue: Queue, out: &Outbox) {
    let app = &caller.account.app;
    let period = Duration::from_millis(app.config.gateway.heartbeat_ms);
    let most = app.config.gateway.max_payload();
    let mut beat = Instant::now() + period;
    let mut silent_beats = 0;
    let mut has_spoken = false;
    loop {
        if Instant::now() >= beat {
            beat = Instant::now() + period;
            silent_beats += 1;
            if silent_beats > 2 {
                return out.close(SILENT).await;
            }
            let signed_in = SignIn::to(app).with_token(Some(&caller.token), DOOR).await;
            if signed_in.is_err_and(|error| error.kind() == ErrorKind::Unauthorized) {
                return out.close(TOKEN_ENDED).await;
            }
            // The client takes the first frame that it gets for the answer to its hello.
            if has_spoken {
                out.send(ServerFrame::Ping).await;
            }
        }
        let message = tokio::select! {
            message = timeout_at(beat, inbox.next()) => message,
            () = queue.frames.closed() => return out.close(RESTARTING).await,
        };
        let frame = match message {
            Err(_) => continue,
            Ok(Ok(message)) => inbox.frame(message).await,
            Ok(Err(End::Closed)) => return,
            Ok(Err(End::Broken)) => {
                out.send(ServerFrame::from(&frames::oversize(most))).await;
                return out.close(TOO_BIG).await;
            }
            Ok(Err(End::NoMemory(error))) => {
                out.send(ServerFrame::from(&error)).await;
                return out.close(TRY_LATER).await;
            }
        };
        silent_beats = 0;
        has_spoken = true;
        match &frame {
            Ok(pong) if pong.kind == Kind::Pong => {}
            Ok(ping) if ping.kind == Kind::Ping => out.send(ping.answered(ServerFrame::Pong)).await,
            _ => {
                if frame.as_ref().is_ok_and(|frame| frame.kind == Kind::Abort) {
                    queue.aborts.send_modify(|count| *count += 1);
                }
                drop(queue.frames.send(frame).await);
            }
        }
    }
}

/// Waits until the channel's feed may have grown.
async fn stirred(seat: &mut Option<Seat>) {
    match seat {
        Some(seat) => seat.listener.stirred().await,
        None => std::future::pending().await,
    }
}

impl Connection {
    async fn serve(mut self, mut queued: mpsc::Receiver<Result<Frame>>) {
        let draining = self.account.app.draining.clone();
        loop {
            let mut frames = Vec::new();
            let is_answered = !self.is_waiting();
            tokio::select! {
                biased;
                count = queued.recv_many(&mut frames, QUEUE) => if count == 0 { return },
                () = stirred(&mut self.seat) => {}
                () = draining.cancelled(), if is_answered => return,
            }
            self.answer_all(&frames).await;
            let was_stirred = frames.is_empty();
            if was_stirred || self.is_waiting() {
                self.catch_up().await;
            }
        }
    }

    /// Whether a message has yet to get its final frame.
    fn is_waiting(&self) -> bool {
        self.seat.as_ref().is_some_and(|seat| seat.listener.is_waiting)
    }

    async fn answer_all(&mut self, frames: &[Result<Frame>]) {
        let is_chunk = |frame: &Result<Frame>| frame.as_ref().is_ok_and(|frame| frame.kind == Kind::AttachmentChunk);
        for run in frames.chunk_by(|a, b| is_chunk(a) && is_chunk(b)) {
            if is_chunk(&run[0]) && self.seat.is_some() {
                attachments::put_chunks(&self.account, run.iter().flatten().collect(), &self.out).await;
                continue;
            }
            for frame in run {
                match frame {
                    Ok(frame) => self.answer(frame).await,
                    Err(error) => self.out.send(ServerFrame::from(error)).await,
                }
            }
        }
    }

    async fn answer(&mut self, frame: &Frame) {
        match self.handle(frame).await {
            Ok(None) => {}
            Ok(Some(answer)) => self.out.send(frame.answered(answer)).await,
            Err(error) => self.out.send(frame.answered(ServerFrame::from(&error))).await,
        }
    }

    async fn handle(&mut self, frame: &Frame) -> Result<Option<ServerFrame>> {
        if frame.kind == Kind::Abort {
            self.aborts.send_modify(|count| *count -= 1);
        }
        if self.counts_to_rate(frame.kind) {
            self.account.count_request()?;
        }
        let account = &self.account;
        let answer = match frame.kind {
            Kind::Ping | Kind::Pong | Kind::Unknown => return Ok(None),
            Kind::Hello | Kind::Join => return self.greet(frame).await,
            _ if self.seat.is_none() => {
                ServerFrame::Error { code: None, message: "Not joined to a session. Send hello first.".to_owned() }
            }
            Kind::Message => return self.accept(frame).await,
            Kind::Abort => return self.abort(Scope::of(frame)).await,
            Kind::Leave => return Ok(self.seat.take().map(|seat| ServerFrame::Left { session_id: seat.session_id })),
            Kind::AttachmentReserve => attachments::reserve(account, frame).await?,
            Kind::AttachmentChunk => attachments::put_chunk(account, frame).await?,
            Kind::AttachmentStatus => attachments::status(account, frame).await?,
            Kind::AttachmentClose => attachments::close(account, frame).await?,
            Kind::AttachmentFetch => {
                self.for_fetches.raise_to(FETCH_BYTES).await?;
                self.out.emptied().await;
                attachments::fetch(account, frame).await?
            }
        };
        Ok(Some(answer))
    }

    /// The rest only go on with a transfer, or stop something. The upgrade has paid for the first `hello`.
    fn counts_to_rate(&self, kind: Kind) -> bool {
        match kind {
            Kind::Message | Kind::AttachmentReserve | Kind::AttachmentClose | Kind::AttachmentStatus => true,
            Kind::Hello | Kind::Join => self.seat.is_some(),
            _ => false,
        }
    }
}
