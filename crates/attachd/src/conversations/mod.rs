//! One user's conversations at one door. Messages are written by [`crate::turns`].

mod files;

use std::{
    collections::{HashMap, HashSet},
    future::ready,
    sync::Arc,
};

use attachd_core::{Did, Error, Message, Part, Result};
use attachd_documents::Documents;
pub(crate) use attachd_store::{Conversation, Recency, Record};
use attachd_store::{Order, RecordStore, TitleSource, folded, unless_gone};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

pub(crate) use self::files::{Download, Wanted};
use crate::{
    account::Account,
    branches::{Tree, title_from},
    clock,
};

const MAX_WINDOW_BYTES: usize = 2 << 20;
const READS_AT_ONCE: usize = 4;
const MAX_TITLE_CHARS: usize = 300;
/// A PDS is asked for each conversation that is searched, and all users share its limit on calls.
const SEARCHED_ON_A_PDS: usize = 20;

pub(crate) struct Conversations<'a> {
    account: &'a Account,
    /// Set if they are not the account's user's.
    visit: Option<Visit>,
    documents: Documents,
    records: Box<dyn RecordStore>,
}

/// What a viewer gets of someone else's conversation: the branch that its owner is on.
struct Visit {
    host: Did,
    conversation: Conversation,
    rkeys: Arc<HashSet<String>>,
}

pub(crate) type Messages = BoxStream<'static, Result<Record>>;

pub(crate) struct Page {
    /// Each with the message in which the words were found, if that is not on the owner's branch.
    pub(crate) conversations: Vec<(Conversation, Option<String>)>,
    /// Where the next page begins, if there is one.
    pub(crate) cursor: Option<String>,
}

/// Some of a conversation's messages.
pub(crate) struct Window {
    /// Oldest first.
    pub(crate) records: Vec<Record>,
    pub(crate) has_older: bool,
    /// For those of a branch that have other versions, the keys of them all.
    pub(crate) versions: HashMap<String, Arc<[String]>>,
}

impl Window {
    async fn of(mut newest_first: BoxStream<'_, Result<Record>>, limit: usize) -> Result<Self> {
        let (mut records, mut bytes) = (Vec::new(), 0);
        let has_older = loop {
            let Some(record) = newest_first.try_next().await? else { break false };
            if records.len() == limit || bytes > MAX_WINDOW_BYTES {
                break true;
            }
            bytes += serde_json::to_vec(&record.value).map_err(Error::internal)?.len();
            records.push(record);
        };
        records.reverse();
        Ok(Self { records, has_older, versions: HashMap::new() })
    }
}

impl<'a> Conversations<'a> {
    pub(crate) fn new(account: &'a Account) -> Self {
        Self { account, visit: None, records: account.records(), documents: account.documents.clone() }
    }

    /// Someone else's conversation `skey`, for reading.
    pub(crate) async fn visited(account: &'a Account, host: Did, documents: Documents, skey: &str) -> Result<Self> {
        let records = documents.home().records(&account.door);
        let mut conversation = records.conversation(skey).await?;
        let tree = Tree::of(&*records, skey).await?;
        let branch = tree.branch(conversation.head.take().as_deref());
        if conversation.title.as_deref().is_some_and(|title| tree.gave(title)) {
            conversation.title = tree.title_of(&branch).map(str::to_owned);
        }
        let rkeys = Arc::new(branch.into_iter().map(str::to_owned).collect());
        Ok(Self { account, visit: Some(Visit { host, conversation, rkeys }), records, documents })
    }

    /// The messages that the account may see.
    async fn visible(&self, skey: &str, order: Order) -> Result<Messages> {
        let all = self.records.stream(skey, order).await?;
        let Some(rkeys) = self.visit.as_ref().map(|visit| visit.rkeys.clone()) else { return Ok(all) };
        Ok(all.try_filter(move |record| ready(rkeys.contains(&record.rkey))).boxed())
    }

    /// Puts the owner on the newest branch that goes through the message `rkey`.
    pub(crate) async fn choose_branch(&self, skey: &str, rkey: &str) -> Result<()> {
        self.records.message(skey, rkey).await?;
        self.records.set_head(skey, Some(rkey)).await
    }

    /// Puts the owner on the branch of a message that they have just sent. A first message gives the title, also in
    /// place of one that an earlier version of it gave.
    pub(crate) async fn follow_new(
        &self,
        Conversation { skey, title, head, .. }: &Conversation,
        sent: &Record,
    ) -> Result<()> {
        if head.is_some() {
            self.records.set_head(skey, None).await?;
        }
        let is_to_be_named = match title {
            _ if sent.value.parent.is_some() => false,
            Some(title) => Tree::of(&*self.records, skey).await?.gave(title),
            None => true,
        };
        if is_to_be_named {
            self.records.set_title(skey, &title_from(&sent.value), TitleSource::Generated).await?;
        }
        Ok(())
    }

    pub(crate) async fn create(&self) -> Result<Conversation> {
        self.records.create(&clock::tid(None), &clock::rfc3339(clock::now())).await
    }

    /// Newest first. With `words`, only those that have them all in their title, text or files' names.
    pub(crate) async fn page(&self, order: Recency, cursor: Option<&str>, limit: usize, words: &str) -> Result<Page> {
        let words: Vec<String> = words.split_whitespace().map(folded).collect();
        let candidates =
            self.records.list(order, cursor, if words.is_empty() { limit + 1 } else { usize::MAX }).await?;
        let searched = if self.documents.home().may_leave_traces() { usize::MAX } else { SEARCHED_ON_A_PDS };
        let mut conversations = Vec::new();
        for (index, conversation) in candidates.into_iter().enumerate() {
            if conversations.len() <= limit
                && let Some(rkeys) = self.find(&conversation, &words, index < searched).await?
            {
                let aside = self.off_branch(&conversation, rkeys).await?;
                conversations.push((conversation, aside));
            }
        }
        let has_more = conversations.len() > limit;
        conversations.truncate(limit);
        let cursor = conversations.last().filter(|_| has_more).map(|(last, _)| order.cursor(last));
        Ok(Page { conversations, cursor })
    }

    /// The messages that have those of the words which the title lacks. `None` if a word is nowhere.
    async fn find(
        &self,
        conversation: &Conversation,
        words: &[String],
        in_messages: bool,
    ) -> Result<Option<Vec<String>>> {
        let title = folded(conversation.title.as_deref().unwrap_or_default());
        let sought: Vec<&String> = words.iter().filter(|word| !title.contains(*word)).collect();
        if sought.is_empty() || !in_messages {
            return Ok(sought.is_empty().then(Vec::new));
        }
        let Some(mut records) = unless_gone(self.stream(&conversation.skey).await)? else { return Ok(None) };
        let (mut missing, mut rkeys) = (sought.clone(), Vec::new());
        while let Some(Record { rkey, value }) = records.try_next().await? {
            let names = value.parts.iter().filter_map(|part| Some(part.attachment()?.1?.as_str()));
            let texts: Vec<String> = value.parts.iter().filter_map(Part::as_text).chain(names).map(folded).collect();
            let has = |word: &&String| texts.iter().any(|text| text.contains(*word));
            missing.retain(|word| !has(word));
            rkeys.extend(sought.iter().any(has).then_some(rkey));
        }
        Ok(missing.is_empty().then_some(rkeys))
    }

    /// The newest of these messages, if none of them is on the owner's branch.
    async fn off_branch(&self, conversation: &Conversation, mut rkeys: Vec<String>) -> Result<Option<String>> {
        if rkeys.is_empty() {
            return Ok(None);
        }
        let tree = Tree::of(&*self.records, &conversation.skey).await?;
        let branch: HashSet<&str> = tree.branch(conversation.head.as_deref()).into_iter().collect();
        Ok(if rkeys.iter().any(|rkey| branch.contains(rkey.as_str())) { None } else { rkeys.pop() })
    }

    pub(crate) async fn rename(&self, skey: &str, title: &str) -> Result<()> {
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        if !(1..=MAX_TITLE_CHARS).contains(&title.chars().count()) {
            return Err(Error::invalid(format!("A title has 1 to {MAX_TITLE_CHARS} characters.")));
        }
        self.records.set_title(skey, &title, TitleSource::User).await
    }

    /// The newest `limit` messages whose keys sort before `before`.
    pub(crate) async fn window(&self, skey: &str, before: Option<&str>, limit: usize) -> Result<Window> {
        let before = before.map(str::to_owned);
        let is_before = move |record: &Record| ready(before.as_ref().is_none_or(|before| record.rkey < *before));
        Window::of(self.visible(skey, Order::NewestFirst).await?.try_filter(is_before).boxed(), limit).await
    }

    /// The last `limit` messages of the branch that the owner is on, or of those that lead to the message `before`.
    pub(crate) async fn branch(&self, skey: &str, before: Option<&str>, limit: usize) -> Result<Window> {
        let (tree, head) = (Tree::of(&*self.records, skey).await?, self.records.conversation(skey).await?.head);
        let mut rkeys = tree.branch(before.or(head.as_deref()));
        if let Some(before) = before {
            let place = rkeys.iter().position(|&rkey| rkey == before).ok_or_else(|| Error::not_found("message"))?;
            rkeys.drain(..=place);
        }
        rkeys.retain(|&rkey| self.visit.as_ref().is_none_or(|visit| visit.rkeys.contains(rkey)));
        let read = async |rkey: String| Ok(Record { value: self.records.message(skey, &rkey).await?, rkey });
        let reads: Vec<_> = rkeys.into_iter().take(limit.saturating_add(1)).map(|it| read(it.to_owned())).collect();
        let mut window = Window::of(stream::iter(reads).buffered(READS_AT_ONCE).boxed(), limit).await?;
        if self.visit.is_none() {
            let all = tree.versions();
            let of_record = |record: &Record| Some((record.rkey.clone(), all.get(record.rkey.as_str())?.clone()));
            window.versions = window.records.iter().filter_map(of_record).collect();
        }
        Ok(window)
    }

    pub(crate) async fn get(&self, skey: &str) -> Result<Conversation> {
        match &self.visit {
            Some(visit) => Ok(visit.conversation.clone()),
            None => self.records.conversation(skey).await,
        }
    }

    /// Oldest first, a few at a time.
    pub(crate) async fn stream(&self, skey: &str) -> Result<Messages> {
        self.visible(skey, Order::OldestFirst).await
    }

    pub(crate) async fn message(&self, skey: &str, rkey: &str) -> Result<Message> {
        self.records.message(skey, rkey).await
    }
}
