//! A message in a stored conversation, and the reply to it.

use std::{collections::HashMap, sync::Arc};

use attachd_agent::{Collections, Effort, Event, Model, Options};
use attachd_core::{Cid, Error, ErrorKind, Generation, Message, Notice, Part, Result, Role, Status};
use attachd_outbound::{Again, retrying};
use attachd_store::{FileUse, Record, SendKey, unless_gone};
use tokio_util::sync::CancellationToken;

use super::{
    Turns,
    follow::Relay,
    history::Asked,
    history::History,
    repeats,
    running::{Admission, Brief, Running},
};
use crate::{app::public_message, branches::Tree, clock};

const MAX_MESSAGES: usize = 20_000;
pub(crate) const MAX_ATTEMPT: u32 = 1000;
/// The waits between tries to save a reply double, up to this.
const SAVE_RETRIES: u32 = 6;

/// A user's message.
#[derive(Default)]
pub(crate) struct Outgoing {
    pub(crate) parts: Vec<Part>,
    /// The message that it follows. Default: the newest. Empty: none.
    pub(crate) parent: Option<String>,
    /// The model that is to reply, if any is.
    pub(crate) model: Option<Arc<Model>>,
    /// What else is asked of the reply.
    pub(crate) generation: Generation,
    pub(crate) key: Option<SendKey>,
    /// Earlier attachments that the user may no longer read.
    pub(crate) withheld: Vec<Cid>,
    /// Its files that came by their ids.
    pub(crate) uses: Vec<FileUse>,
}

pub(crate) struct Sent {
    pub(crate) rkey: String,
    pub(crate) reply_rkey: Option<String>,
}

/// A reply that is registered, and not yet written.
struct Pending {
    running: Running,
    model: Arc<Model>,
    record: Record,
}

impl Turns {
    /// Stores a message, and starts the reply. A reply whose parent is still being written waits for it.
    pub(crate) async fn send(&self, skey: &str, outgoing: Outgoing) -> Result<Sent> {
        self.send_as(skey, outgoing, Admission::Checked).await
    }

    pub(super) async fn send_as(&self, skey: &str, outgoing: Outgoing, admission: Admission) -> Result<Sent> {
        self.account.app.detached(self.clone().store_and_start(skey.to_owned(), outgoing, admission)).await
    }

    async fn store_and_start(self, skey: String, outgoing: Outgoing, admission: Admission) -> Result<Sent> {
        let Outgoing { mut parts, parent, model, generation, key, withheld, uses } = outgoing;
        // Two messages that took the same parent would leave one of them out of every later turn.
        let _place = self.account.app.node.senders.lock(&self.conversation_key(&skey)).await;
        let (count, newest) = self.account.records().extent(&skey).await?;
        let conversation = self.account.records().conversation(&skey).await?;
        if count >= MAX_MESSAGES {
            return Err(Error::invalid(format!(
                "A conversation holds at most {MAX_MESSAGES} messages. Start a new one."
            )));
        }
        if let Some(parent) = parent.as_ref().filter(|parent| !parent.is_empty()) {
            self.check_parent(&skey, parent).await?;
        }
        let rkey = clock::tid(newest.as_deref());
        if let Some(rkey) = repeats::made_before(&self.account, &skey, key.as_ref(), &rkey).await? {
            let Some(model) = model else { return Ok(Sent { rkey, reply_rkey: None }) };
            let reply_rkey = reply_key(&rkey, generation.attempt.unwrap_or(0));
            // A PDS takes one record at a time, so the first send may have failed between the two.
            if unless_gone(self.account.records().message(&skey, &reply_rkey).await)?.is_none() {
                self.start_reply(&skey, &rkey, model, &generation).await?;
            }
            return Ok(Sent { rkey, reply_rkey: Some(reply_rkey) });
        }
        self.name_collections(&mut parts).await?;
        if !uses.is_empty() {
            self.account.documents.files()?.note_uses(&skey, &uses).await?;
        }
        let parent = match (parent, &conversation.head) {
            (None, Some(head)) => {
                Tree::of(&*self.account.records(), &skey).await?.branch(Some(head)).first().map(|&leaf| leaf.to_owned())
            }
            (parent, _) => parent.or(newest).filter(|parent| !parent.is_empty()),
        };
        let mut question = Record { rkey: rkey.clone(), value: dated(Role::User, parts, parent) };
        question.value.generation = Some(generation.clone()).filter(|asked| *asked != Generation::default());
        let pending = match model {
            Some(model) => Some(self.register_reply(&skey, &rkey, model, &generation, admission).await?),
            None => None,
        };
        self.store(&skey, &question, pending.as_ref(), admission).await?;
        // The message is stored, so its sender must hear of success whatever becomes of this.
        let _ = self.account.conversations().follow_new(&conversation, &question).await;
        let reply_rkey = pending.as_ref().map(|pending| pending.record.rkey.clone());
        if let Some(pending) = pending {
            let asked = Asked { rkey: question.rkey, parent: question.value.parent };
            let brief = Brief { withheld, ..brief(&skey, &pending.model, &generation, conversation.instructions) };
            self.account.app.spawn(self.clone().answer(pending, asked, brief));
        }
        Ok(Sent { rkey, reply_rkey })
    }

    /// Starts another reply to the user's message `rkey`, and gives its key. `outgoing` has no parts.
    pub(crate) async fn regenerate(&self, skey: &str, rkey: &str, outgoing: Outgoing) -> Result<String> {
        self.account.app.detached(self.clone().start_again(skey.to_owned(), rkey.to_owned(), outgoing)).await
    }

    async fn start_again(self, skey: String, rkey: String, outgoing: Outgoing) -> Result<String> {
        let _place = self.account.app.node.senders.lock(&self.conversation_key(&skey)).await;
        let question = self.account.records().message(&skey, &rkey).await?;
        let Some(model) = outgoing.model.filter(|_| question.role == Role::User) else {
            return Err(Error::invalid("Only a user's message can be answered again."));
        };
        let (mut generation, attempt) = (outgoing.generation, self.free_attempt(&skey, &rkey).await?);
        generation.attempt = Some(attempt);
        let reply_rkey = reply_key(&rkey, attempt);
        if let Some(made) = repeats::made_before(&self.account, &skey, outgoing.key.as_ref(), &reply_rkey).await? {
            return Ok(made);
        }
        self.start_reply(&skey, &rkey, model, &generation).await?;
        self.account.records().set_head(&skey, Some(&reply_rkey)).await.map(|()| reply_rkey)
    }

    /// To the message `rkey`, which is stored.
    async fn start_reply(&self, skey: &str, rkey: &str, model: Arc<Model>, generation: &Generation) -> Result<()> {
        let conversation = self.account.records().conversation(skey).await?;
        let asked = Asked { rkey: rkey.to_owned(), parent: self.account.records().message(skey, rkey).await?.parent };
        let pending = self.register_reply(skey, rkey, model, generation, Admission::Checked).await?;
        self.account.records().put(skey, std::slice::from_ref(&pending.record)).await?;
        let brief = brief(skey, &pending.model, generation, conversation.instructions);
        self.account.app.spawn(self.clone().answer(pending, asked, brief));
        Ok(())
    }

    /// A first reply has 0, unless its sender chose another.
    async fn free_attempt(&self, skey: &str, question: &str) -> Result<u32> {
        for attempt in 1..=MAX_ATTEMPT {
            if unless_gone(self.account.records().message(skey, &reply_key(question, attempt)).await)?.is_none() {
                return Ok(attempt);
            }
        }
        Err(Error::invalid(format!("A message may have at most {MAX_ATTEMPT} replies.")))
    }

    /// Gives each collection its present name, and refuses one that the user may not read.
    async fn name_collections(&self, parts: &mut [Part]) -> Result<()> {
        for part in parts {
            let Part::Collection(attached) = part else { continue };
            let collection = unless_gone(self.account.documents.collections()?.open(&attached.id).await)?;
            *part = collection.ok_or_else(|| Error::invalid("You have no such collection."))?.part();
        }
        Ok(())
    }

    async fn check_parent(&self, skey: &str, parent: &str) -> Result<()> {
        match self.account.records().message(skey, parent).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(Error::invalid("The parent is no message of this conversation."))
            }
            found => found.map(drop),
        }
    }

    async fn register_reply(
        &self,
        skey: &str,
        to: &str,
        model: Arc<Model>,
        generation: &Generation,
        admission: Admission,
    ) -> Result<Pending> {
        let mut value = dated(Role::Assistant, Vec::new(), Some(to.to_owned()));
        value.model = Some(model.reference());
        value.status = Some(Status::Pending);
        value.effort.clone_from(&generation.effort);
        let record = Record { rkey: reply_key(to, generation.attempt.unwrap_or(0)), value };
        Ok(Pending { running: Running::begin(self, skey, &record.rkey, admission).await?, model, record })
    }

    /// Writes a message and its pending reply together.
    async fn store(&self, skey: &str, question: &Record, reply: Option<&Pending>, admission: Admission) -> Result<()> {
        let mut records = vec![question.clone()];
        records.extend(reply.map(|reply| reply.record.clone()));
        let stored = self.account.records().put(skey, &records).await;
        if admission == Admission::Checked {
            self.account.audit().staging(&question.value.parts, Some(skey), stored.as_ref().err()).await;
        }
        // After any other failure the reply may be on record, pending, and must be left for recovery.
        if let (Err(error), Some(reply)) = (&stored, reply)
            && matches!(
                error.kind(),
                ErrorKind::InvalidRequest | ErrorKind::NotFound | ErrorKind::PayloadTooLarge | ErrorKind::QuotaExceeded
            )
        {
            reply.running.end().await;
        }
        stored
    }

    async fn answer(self, Pending { running, model, record }: Pending, asked: Asked, brief: Brief) {
        let skey = &running.key.skey;
        let relay = Relay::start(&self, &running);
        let ended = CancellationToken::new();
        let writing = async {
            let _until_the_end = ended.drop_guard_ref();
            running.write(brief, History::stored(&self.account, skey, &asked, &model)).await.reply
        };
        let (mut reply, ()) = tokio::join!(writing, self.checkpoint(&running, &record, &ended));
        relay.finish().await;

        reply.created_at = record.value.created_at;
        reply.parent = record.value.parent;
        reply.effort = record.value.effort;
        let record = Record { rkey: record.rkey, value: reply };
        match self.save(skey, &record).await {
            Ok(()) => {
                running.end().await;
                running.emit(Event::status_of(&record.value));
            }
            Err(error) => {
                let told = format!("The reply could not be saved. {}", public_message(&error));
                // One that is refused for what it holds must not stay pending.
                let mut value = record.value;
                (value.parts, value.status, value.error) = (Vec::new(), Some(Status::Error), Some(told.clone()));
                let failure = [Record { rkey: record.rkey, value }];
                if error.retry_after().is_none() && self.account.records().put(skey, &failure).await.is_ok() {
                    running.end().await;
                }
                running.emit(Event::failure(told));
            }
        }
    }

    /// A finished reply is worth waiting out a short outage for.
    async fn save(&self, skey: &str, record: &Record) -> Result<()> {
        let put = || async { self.account.records().put(skey, std::slice::from_ref(record)).await };
        let is_halted = || self.account.app.node.halted.is_cancelled();
        let again = |error: &Error| if error.retry_after().is_none() || is_halted() { Again::No } else { Again::Soon };
        // Its conversation may have been deleted.
        unless_gone(retrying(SAVE_RETRIES, put, again).await).map(drop)
    }
}

fn reply_key(question: &str, attempt: u32) -> String {
    format!("{question}.r{attempt}")
}

fn brief(skey: &str, model: &Arc<Model>, generation: &Generation, instructions: Option<String>) -> Brief {
    let effort = generation.effort.as_deref().and_then(|name| serde_json::from_value::<Effort>(name.into()).ok());
    let unknown = generation.tools.iter().flatten().filter(|tool| !attachd_agent::is_own_tool(tool));
    let notice = |tool| Notice::new("tool_unavailable", format!("This server has no tool called {tool}."));
    Brief {
        model: model.clone(),
        skey: Some(skey.to_owned()),
        hidden_state: HashMap::new(),
        instructions,
        options: Options { effort, reviews_files: generation.review_files, ..Options::default() },
        caller_tools: Vec::new(),
        own_tools: true,
        withheld: Vec::new(),
        collections: Collections::default(),
        notices: unknown.map(notice).collect(),
    }
}

fn dated(role: Role, parts: Vec<Part>, parent: Option<String>) -> Message {
    let mut message = Message::new(role, parts);
    message.created_at = clock::rfc3339(clock::now());
    message.parent = parent;
    message
}
