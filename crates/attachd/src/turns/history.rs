//! The messages that a reply answers, and the memory that answering them takes.

use std::{collections::HashSet, time::Duration};

use attachd_agent::Model;
use attachd_core::{ErrorKind, Message, Part, Result, Status};
use attachd_limits::Allowance;
use attachd_store::{Order, Record};
use futures::TryStreamExt;

use crate::account::Account;

/// No real text has more bytes to a token, so older messages than fill this many cannot be sent.
const BYTES_A_TOKEN: u64 = 8;
/// For reading a batch of messages.
const LOADING_BYTES: u64 = 12 << 20;
/// A text is held as it is read, as it is planned, and as it is sent.
const COPIES: u64 = 4;
const PATIENCE: Duration = Duration::from_secs(60);

/// The keys of a stored question, and of the message before it.
pub(super) struct Asked {
    pub(super) rkey: String,
    pub(super) parent: Option<String>,
}

/// Oldest first.
pub(super) struct History {
    pub(super) messages: Vec<Message>,
    pub(super) memory: Allowance,
}

fn text_bytes(message: &Message) -> u64 {
    let of_part = |part: &Part| match part {
        Part::Text(part) => part.text.len(),
        Part::ToolCall(call) => call.input.len(),
        Part::ToolResult(result) => result.output.len(),
        _ => 0,
    };
    message.parts.iter().map(of_part).sum::<usize>() as u64
}

/// Its files still count, and so does the number of its calls.
fn drop_text(message: &mut Message) {
    for part in &mut message.parts {
        match part {
            Part::Text(part) => part.text = String::new(),
            Part::ToolCall(call) => call.input = String::new(),
            Part::ToolResult(result) => result.output = String::new(),
            _ => {}
        }
    }
}

/// Counts a history's text from the newest message back, and drops what is too old to be sent.
pub(crate) struct TextRoom {
    most_bytes: u64,
    bytes: u64,
}

impl TextRoom {
    pub(crate) fn of(model: &Model) -> Self {
        Self { most_bytes: model.context_tokens as u64 * BYTES_A_TOKEN, bytes: 0 }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes > self.most_bytes
    }

    pub(crate) fn admit(&mut self, message: &mut Message) {
        if self.is_full() {
            drop_text(message);
        }
        self.bytes += text_bytes(message);
    }

    /// What the text that is kept takes while its turn runs.
    pub(crate) fn weight(&self) -> u64 {
        COPIES * self.bytes
    }
}

/// Roughly what a turn holds at its peak.
fn weight(messages: &[Message], model: &Model) -> u64 {
    let most_text = model.context_tokens as u64 * BYTES_A_TOKEN;
    let (mut files, mut pictures, mut parts) = (0, 0, 0);
    for part in messages.iter().flat_map(|message| &message.parts) {
        parts += 1;
        let Some((blob, _)) = part.attachment() else { continue };
        files += part.extracted().map_or(0, |extracted| extracted.text.size.min(most_text));
        pictures += if model.vision && !blob.mime_type.matches("text/") { (2 * blob.size).min(3 << 20) } else { 0 };
    }
    let texts: u64 = messages.iter().map(text_bytes).sum();
    COPIES * (texts + files.min(8 * most_text) + pictures.min(model.max_request_bytes as u64) + 500 * parts)
}

fn allowance(account: &Account) -> Allowance {
    account.app.memory.allowance(Some(&account.user.did), PATIENCE)
}

impl History {
    /// For messages that their request has drawn for already.
    pub(super) async fn given(account: &Account, messages: Vec<Message>, model: &Model) -> Result<Self> {
        let texts: u64 = messages.iter().map(text_bytes).sum();
        let memory = allowance(account);
        memory.raise_to((weight(&messages, model) - COPIES * texts).min(memory.most() / 2)).await?;
        Ok(Self { messages, memory })
    }

    /// The line of messages that ends with `last`, once none of them is being written. Until then it holds none.
    pub(super) async fn stored(account: &Account, skey: &str, last: &Asked, model: &Model) -> Result<Self> {
        let mut awaited = HashSet::new();
        let mut pending = match &last.parent {
            Some(parent) if account.turns().under_way(skey).await?.contains(parent) => Some(parent.clone()),
            _ => None,
        };
        loop {
            if let Some(rkey) = pending {
                account.turns().follow(skey, &rkey).await?.try_for_each(async |_| Ok(())).await?;
                awaited.insert(rkey);
            }
            let loading = allowance(account);
            loading.raise_to(LOADING_BYTES.min(loading.most())).await?;
            let line = line(account, skey, &last.rkey, TextRoom::of(model)).await?;
            let is_unwritten =
                |record: &&Record| record.value.status == Some(Status::Pending) && !awaited.contains(&record.rkey);
            pending = line.iter().find(is_unwritten).map(|record| record.rkey.clone());
            if pending.is_some() {
                continue;
            }
            let messages: Vec<Message> = line.into_iter().rev().map(|record| record.value).collect();
            let needed = weight(&messages, model).min(loading.most());
            let memory = if needed < LOADING_BYTES {
                drop(loading);
                allowance(account)
            } else {
                loading
            };
            memory.raise_to(needed).await?;
            return Ok(Self { messages, memory });
        }
    }
}

/// Newest first. Those beyond the `room` have no text.
async fn line(account: &Account, skey: &str, last: &str, mut room: TextRoom) -> Result<Vec<Record>> {
    let records = account.records();
    let mut all = records.stream(skey, Order::NewestFirst).await?;
    let (mut line, mut seen) = (Vec::new(), HashSet::new());
    let mut wanted = Some(last.to_owned());
    while let Some(rkey) = wanted.take_if(|rkey| seen.insert(rkey.clone())) {
        let mut found = None;
        while found.is_none()
            && let Some(record) = all.try_next().await?
        {
            found = Some(record.value).filter(|_| record.rkey == rkey);
        }
        // A device with a wrong clock may have given a parent a later key than its child.
        let mut value = match found {
            Some(value) => value,
            None => match records.message(skey, &rkey).await {
                Err(error) if error.kind() == ErrorKind::NotFound => break,
                value => value?,
            },
        };
        room.admit(&mut value);
        wanted = value.parent.clone();
        line.push(Record { rkey, value });
    }
    Ok(line)
}
