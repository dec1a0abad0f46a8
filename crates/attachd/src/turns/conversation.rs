//! A message in a stored conversation, and the reply to it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use attachd_agent::{Event, Model, Options, Reply, Turn};
use attachd_core::{Cid, Error, ErrorKind, Message, Part, Result, Role, Status};
use attachd_store::{Record, clock};
use futures::TryStreamExt;

use super::{Running, public_message};
use crate::account::Account;

const MAX_MESSAGES: usize = 20_000;
const TITLE_CHARS: usize = 60;

/// A user's message.
#[derive(Default)]
pub(crate) struct Outgoing {
    pub(crate) parts: Vec<Part>,
    /// The message that it follows. Default: the newest.
    pub(crate) parent: Option<String>,
    /// The model that is to reply, if any is.
    pub(crate) model: Option<Arc<Model>>,
    /// Earlier attachments that the user may no longer read.
    pub(crate) withheld: Vec<Cid>,
    /// The door has counted this turn against the limit, and recorded its files, while it staged them.
    pub(crate) is_admitted: bool,
}

pub(crate) struct Sent {
    pub(crate) rkey: String,
    pub(crate) reply_rkey: Option<String>,
}

impl Account {
    /// Stores a message, and starts the reply. A reply whose parent is still being written waits for it.
    pub(crate) async fn send(&self, skey: &str, outgoing: Outgoing) -> Result<Sent> {
        let (account, skey) = (self.clone(), skey.to_owned());
        self.app.detached(async move { account.store_and_start(skey, outgoing).await }).await
    }

    async fn store_and_start(
        self,
        skey: String,
        Outgoing { parts, parent, model, withheld, is_admitted }: Outgoing,
    ) -> Result<Sent> {
        // Two messages that took the same parent would leave one of them out of every later turn.
        let _place = self.app.turns.senders.lock(&self.session(&skey)).await;
        let records = self.records();
        // Only a reply needs the earlier messages themselves.
        let mut earlier = if model.is_some() { records.messages(&skey).await? } else { Vec::new() };
        let (count, newest) = match model {
            Some(_) => (earlier.len(), earlier.last().map(|record| record.rkey.clone())),
            None => records.extent(&skey).await?,
        };
        if count >= MAX_MESSAGES {
            return Err(Error::invalid(format!(
                "A conversation holds at most {MAX_MESSAGES} messages. Start a new one."
            )));
        }
        if let Some(parent) = &parent {
            records.message(&skey, parent).await.map_err(|error| match error.kind() {
                ErrorKind::NotFound => Error::invalid("The parent is no message of this conversation."),
                _ => error,
            })?;
        }
        let rkey = clock::tid(newest.as_deref());
        let question = Record { rkey: rkey.clone(), value: dated(Role::User, parts, parent.or(newest)) };
        let mut written = vec![question.clone()];
        let mut turn = None;
        if let Some(model) = model {
            let mut reply =
                Record { rkey: format!("{rkey}.r1"), value: dated(Role::Assistant, Vec::new(), Some(rkey.clone())) };
            (reply.value.model, reply.value.status) = (Some(model.reference()), Some(Status::Pending));
            written.push(reply.clone());
            let most = if is_admitted { u64::MAX } else { self.app.config.limits.concurrent_turns };
            turn = Some((self.register(&skey, &reply.rkey, most).await?, model, reply));
        }
        let stored = records.put(&skey, &written).await;
        if !is_admitted {
            self.audit_staging(&question.value.parts, Some(&skey), stored.as_ref().err()).await;
        }
        if let Err(error) = stored {
            // After any other failure the reply may be on record, pending, and must be left for burial.
            if let Some((running, ..)) = turn.filter(|_| {
                matches!(error.kind(), ErrorKind::InvalidRequest | ErrorKind::NotFound | ErrorKind::PayloadTooLarge)
            }) {
                running.end().await;
            }
            return Err(error);
        }
        if count == 0 {
            // The message is stored, so its sender must hear of success even without a title.
            let _ = records.set_title(&skey, &title(&question.value)).await;
        }
        let reply_rkey = turn.as_ref().map(|(_, _, reply)| reply.rkey.clone());
        if let Some((running, model, reply)) = turn {
            earlier.push(question);
            self.app.work.clone().spawn(self.answer(running, model, earlier, withheld, reply));
        }
        Ok(Sent { rkey, reply_rkey })
    }

    async fn answer(
        self,
        running: Running,
        model: Arc<Model>,
        records: Vec<Record>,
        withheld: Vec<Cid>,
        mut record: Record,
    ) {
        let skey = &running.key.skey;
        let mut emit = |event| running.emit(event);
        let mut reply = Reply::new(&mut emit);
        let relay = self.relay(&running);
        let work = async {
            let history = self.history(skey, records).await?;
            let files = self.turn_files(skey);
            let turn = Turn {
                model: &model,
                files: &*files,
                history,
                carried: HashMap::new(),
                instructions: None,
                options: Options::default(),
                caller_tools: Vec::new(),
                own_tools: true,
                session: Some(self.session(skey)),
                withheld,
                shows_finish: false,
            };
            running.generate(turn, &mut reply).await
        };
        let outcome = running.guard(work).await;
        let (written, message) = (reply.finish(), &mut record.value);
        (message.parts, message.notices, message.usage) = (written.parts, written.notices, written.usage);
        match outcome {
            Some(Ok(_)) => message.status = Some(Status::Complete),
            Some(Err(error)) => fail(message, &error),
            None => message.status = Some(Status::Cancelled),
        }
        relay.finish().await;
        match self.save(skey, &record).await {
            Ok(()) => {
                running.end().await;
                running.emit(Event::status_of(&record.value));
            }
            Err(error) => {
                running.emit(Event::failure(format!("The reply could not be saved. {}", public_message(&error))));
            }
        }
    }

    /// The line of messages that ends with the last of `records`, once none of them is being written.
    async fn history(&self, skey: &str, records: Vec<Record>) -> Result<Vec<Message>> {
        let mut next = records.last().map(|record| record.rkey.clone());
        let mut by_key: HashMap<String, Message> =
            records.into_iter().map(|record| (record.rkey, record.value)).collect();
        let mut line = Vec::new();
        while let Some((rkey, mut message)) = next.and_then(|rkey| by_key.remove_entry(&rkey)) {
            if message.status == Some(Status::Pending) {
                self.follow(skey, &rkey).await?.try_for_each(async |_| Ok(())).await?;
                message = self.records().message(skey, &rkey).await?;
            }
            next = message.parent.clone();
            line.push(message);
        }
        line.reverse();
        Ok(line)
    }

    /// A finished reply is worth waiting out a short outage for.
    async fn save(&self, skey: &str, record: &Record) -> Result<()> {
        let mut wait = Duration::from_millis(250);
        loop {
            match self.records().put(skey, std::slice::from_ref(record)).await {
                // Its conversation has been deleted.
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    self.app.agent.end_session(&self.session(skey));
                    return Ok(());
                }
                Err(error)
                    if error.retry_after().is_some()
                        && wait.as_secs() < 16
                        && !self.app.turns.halted.is_cancelled() =>
                {
                    tokio::time::sleep(wait).await;
                }
                other => return other,
            }
            wait *= 2;
        }
    }

    /// Deletes a conversation, stopping its replies first.
    pub(crate) async fn delete_conversation(&self, skey: &str) -> Result<()> {
        self.records().conversation(skey).await?;
        self.cancel_turns(skey).await?;
        self.records().delete(skey).await?;
        self.app.agent.end_session(&self.session(skey));
        Ok(())
    }

    /// Names a conversation among all users'.
    pub(crate) fn session(&self, skey: &str) -> String {
        format!("{} {skey}", self.user.did)
    }
}

fn fail(reply: &mut Message, error: &Error) {
    reply.status = Some(Status::Error);
    reply.error = Some(public_message(error));
    reply.error_code = error.code().map(str::to_owned);
    reply.retry_after_seconds = error.retry_after().map(|wait| wait.as_secs_f64().ceil() as u64);
}

fn dated(role: Role, parts: Vec<Part>, parent: Option<String>) -> Message {
    let mut message = Message::new(role, parts);
    (message.created_at, message.parent) = (clock::rfc3339(clock::now()), parent);
    message
}

fn title(first: &Message) -> String {
    let text = first.text();
    let name = first.parts.iter().find_map(|part| part.attachment()?.1).map(|name| name.as_str());
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).or(name).unwrap_or("Attachment");
    match line.char_indices().nth(TITLE_CHARS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line.to_owned(),
    }
}
