//! One socket. A reader answers pings, a writer sends, and between them frames are handled in order.
//! Both queues are short, so a flood or a slow reader only makes the other end wait.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Result};
use attachd_store::{Door, HeadStart};
use axum::extract::ws::{CloseFrame, Message, WebSocket};
use futures::{SinkExt, StreamExt, stream::SplitStream};
use serde_json::{Value, json};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout, timeout_at},
};

use super::{
    frames::{self, Frame},
    handshake::Joined,
};
use crate::{account::Account, api::auth};

/// Frames that wait to be handled, or to be sent. Chunks that wait together are stored together.
pub(super) const QUEUE: usize = 16;

// Close codes.
const TOKEN_ENDED: u16 = 4001;
const SILENT: u16 = 4002;
const REFUSED: u16 = 4003;
const TOO_BIG: u16 = 1009;
const RESTARTING: u16 = 1012;

#[derive(Clone)]
pub(super) struct Outbox(mpsc::Sender<Message>);

impl Outbox {
    /// A frame for a client that has gone is dropped. What it must not miss is in its session's feed.
    pub(super) async fn send(&self, frame: Value) {
        let _ = self.0.send(Message::text(frame.to_string())).await;
    }

    async fn close(&self, code: u16) {
        let _ = self.0.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await;
    }
}

pub(super) struct Connection {
    pub(super) account: Account,
    pub(super) out: Outbox,
    pub(super) joined: Option<Joined>,
    pub(super) head_start: HeadStart,
}

pub(super) async fn run(socket: WebSocket, account: Result<(Account, String)>) {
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
        match account {
            Ok((account, token)) => {
                let (queue, queued) = mpsc::channel(QUEUE);
                let connection = Connection {
                    account: account.clone(),
                    out: out.clone(),
                    joined: None,
                    head_start: HeadStart::default(),
                };
                tokio::join!(read(&mut source, &account, &token, queue, &out), Box::pin(connection.serve(queued)));
            }
            Err(error) => {
                out.send(frames::refusal(&error)).await;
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

async fn read(
    source: &mut SplitStream<WebSocket>,
    account: &Account,
    token: &str,
    queue: mpsc::Sender<Result<Frame>>,
    out: &Outbox,
) {
    let settings = &account.app.config.gateway;
    let (period, most) = (Duration::from_millis(settings.heartbeat_ms), settings.max_payload());
    let (mut beat, mut silent_beats, mut has_spoken) = (Instant::now() + period, 0, false);
    loop {
        if Instant::now() >= beat {
            (beat, silent_beats) = (Instant::now() + period, silent_beats + 1);
            if silent_beats > 2 {
                return out.close(SILENT).await;
            }
            if auth::sign_in(&account.app, Some(token), Door::Gateway)
                .await
                .is_err_and(|error| error.kind() == ErrorKind::Unauthorized)
            {
                return out.close(TOKEN_ENDED).await;
            }
            // The client takes the first frame that it gets for the answer to its hello.
            if has_spoken {
                out.send(json!({"type": "ping"})).await;
            }
        }
        let message = tokio::select! {
            message = timeout_at(beat, source.next()) => message,
            () = queue.closed() => return out.close(RESTARTING).await,
        };
        let frame = match message {
            Err(_) => continue,
            Ok(None | Some(Ok(Message::Close(_)))) => return,
            Ok(Some(Err(_))) => {
                // If the socket is not simply gone, a frame was too large even to be skipped.
                out.send(frames::refusal(&frames::oversize(most))).await;
                return out.close(TOO_BIG).await;
            }
            Ok(Some(Ok(Message::Text(text)))) if text.len() > most => Err(frames::oversize(most)),
            Ok(Some(Ok(Message::Text(text)))) => Frame::parse(&text),
            Ok(Some(Ok(Message::Binary(_)))) => Err(Error::invalid("Frames must be JSON text, not binary.")),
            Ok(Some(Ok(_))) => Ok(Frame { fields: json!({"type": "pong"}), data: None }),
        };
        (silent_beats, has_spoken) = (0, true);
        match frame.as_ref().map(|frame| (frame.kind(), frame)) {
            Ok(("pong", _)) => {}
            Ok(("ping", frame)) => out.send(frame.answered(json!({"type": "pong"}))).await,
            _ => drop(queue.send(frame).await),
        }
    }
}

impl Connection {
    async fn serve(mut self, mut queued: mpsc::Receiver<Result<Frame>>) {
        let draining = self.account.app.draining.clone();
        loop {
            let mut frames = Vec::new();
            let is_answered = self.joined.as_ref().is_none_or(|joined| !joined.is_waiting);
            tokio::select! {
                biased;
                count = queued.recv_many(&mut frames, QUEUE) => if count == 0 { return },
                () = Joined::stirred(&mut self.joined) => {}
                () = draining.cancelled(), if is_answered => return,
            }
            let is_chunk = |frame: &Result<Frame>| frame.as_ref().is_ok_and(|frame| frame.kind() == "attachment_chunk");
            let is_news = frames.is_empty();
            for run in frames.chunk_by(|a, b| is_chunk(a) && is_chunk(b)) {
                match &run[0] {
                    Err(error) => self.out.send(frames::refusal(error)).await,
                    Ok(_) if is_chunk(&run[0]) && self.joined.is_some() => {
                        self.put_chunks(run.iter().flatten().collect()).await
                    }
                    Ok(_) => {
                        for frame in run.iter().flatten() {
                            self.answer(frame).await;
                        }
                    }
                }
            }
            if is_news || self.joined.as_ref().is_some_and(|joined| joined.is_waiting) {
                self.catch_up().await;
            }
        }
    }

    async fn answer(&mut self, frame: &Frame) {
        // The rest only go on with a transfer, or stop something.
        let counted = if ["message", "attachment_reserve", "attachment_close", "attachment_status"]
            .contains(&frame.kind())
            || (self.joined.is_some() && ["hello", "join"].contains(&frame.kind()))
        {
            self.account.count_request()
        } else {
            Ok(())
        };
        let answer = match frame.kind() {
            _ if counted.is_err() => counted.map(|()| None),
            "hello" | "join" => self.greet(frame).await,
            kind @ ("message" | "abort" | "leave" | "attachment_reserve" | "attachment_chunk" | "attachment_status"
            | "attachment_close" | "attachment_fetch") => match self.joined.is_some() {
                true if kind.starts_with("attachment_") => self.use_store(frame).await.map(Some),
                true => self.converse(frame).await,
                false => Ok(Some(json!({"type": "error", "message": "Not joined to a session. Send hello first."}))),
            },
            // Later clients may send frames that this server does not know.
            _ => Ok(None),
        };
        if let Some(answer) = answer.unwrap_or_else(|error| Some(frames::refusal(&error))) {
            self.out.send(frame.answered(answer)).await;
        }
    }
}
