//! The reading end of a socket, which draws on the memory budget for its buffer and for each frame.

use std::time::Duration;

use attachd_core::{Error, Result};
use attachd_limits::Allowance;
use axum::extract::ws::{Message, Utf8Bytes, WebSocket};
use futures::{StreamExt, stream::SplitStream};

use super::frames::{self, Frame};
use crate::{
    account::Account,
    api::values::{COST_OF_BYTE, COST_OF_TOKEN, QUICK_BYTES},
    server::Inflow,
};

/// The client has no way to send a frame again, so it waits long.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Inbox<'a> {
    source: &'a mut SplitStream<WebSocket>,
    account: &'a Account,
    inflow: Inflow,
    /// What had been read when the last message was whole.
    read_before: u64,
    /// For the socket's buffer, which grows to its largest message and does not shrink.
    buffer: Allowance,
}

/// Why nothing more can be read.
pub(super) enum End {
    Closed,
    /// A frame was too large even to be skipped, unless the socket is simply gone.
    Broken,
    NoMemory(Error),
}

pub(super) fn allowance(account: &Account) -> Allowance {
    account.app.memory.allowance(Some(&account.user.did), PATIENCE)
}

impl<'a> Inbox<'a> {
    pub(super) fn new(source: &'a mut SplitStream<WebSocket>, account: &'a Account, inflow: Inflow) -> Self {
        let read_before = *inflow.borrow();
        Self { source, account, inflow, read_before, buffer: allowance(account) }
    }

    /// Nothing is lost if this is dropped before it ends.
    pub(super) async fn next(&mut self) -> Result<Message, End> {
        loop {
            let read = *self.inflow.borrow_and_update();
            self.buffer.raise_to(read - self.read_before).await.map_err(End::NoMemory)?;
            let message = tokio::select! {
                message = self.source.next() => message,
                Ok(()) = self.inflow.changed() => continue,
            };
            self.read_before = *self.inflow.borrow();
            return match message {
                None | Some(Ok(Message::Close(_))) => Err(End::Closed),
                Some(message) => message.map_err(|_| End::Broken),
            };
        }
    }

    pub(super) async fn frame(&self, message: Message) -> Result<Frame> {
        let most = self.account.app.config.gateway.max_payload();
        self.buffer.raise_to(length(&message) as u64).await?;
        match message {
            Message::Text(text) if text.len() > most => Err(frames::oversize(most)),
            Message::Text(text) => self.parse(text).await,
            Message::Binary(_) => Err(Error::invalid("Frames must be JSON text, not binary.")),
            _ => Ok(Frame::pong()),
        }
    }

    async fn parse(&self, text: Utf8Bytes) -> Result<Frame> {
        let values = memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).take(frames::MAX_VALUES).count();
        let memory = allowance(self.account);
        memory.raise_to(COST_OF_BYTE * text.len() as u64 + COST_OF_TOKEN * values as u64).await?;
        let is_quick = text.len() < QUICK_BYTES;
        let work = move || Frame::parse(&text, memory);
        if is_quick { work() } else { self.account.documents.cores().run(work).await? }
    }
}

fn length(message: &Message) -> usize {
    match message {
        Message::Text(text) => text.len(),
        Message::Binary(bytes) => bytes.len(),
        _ => 0,
    }
}
