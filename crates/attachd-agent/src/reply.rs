//! A reply as it is written, and the events that tell of it.

use attachd_core::{Check, Citation, Message, Notice, Part, Role, Status, Usage};
use attachd_documents::Spent;
use serde::{Deserialize, Serialize};

use crate::{attachments::Attachment, ledger::Ledger};

/// One step in the writing of a reply. The last is always `Status`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Event {
    /// A text part begins.
    PartStart {
        index: usize,
        part_type: String,
    },
    Delta {
        index: usize,
        text: String,
    },
    /// A part, whole.
    Part {
        index: usize,
        part: Box<Part>,
    },
    Notice(Notice),
    Status {
        status: Status,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_code: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        citations: Vec<Citation>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        checks: Vec<Check>,
    },
}

/// The codes of the notices that tell of the moment, and are not kept with the reply.
const WAITING: &str = "provider_waiting";
const REVIEWING: &str = "review_progress";

impl Event {
    pub fn name(&self) -> &'static str {
        match self {
            Self::PartStart { .. } => "part-start",
            Self::Delta { .. } => "delta",
            Self::Part { .. } => "part",
            Self::Notice(_) => "notice",
            Self::Status { .. } => "status",
        }
    }

    /// What this adds to the reply as plain text, in which a blank line parts one text from the next.
    pub fn into_text(self, has_text: &mut bool) -> Option<String> {
        match self {
            Self::PartStart { .. } => std::mem::replace(has_text, true).then(|| "\n\n".to_owned()),
            Self::Delta { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn is_last(&self) -> bool {
        matches!(self, Self::Status { .. })
    }

    /// The event that ends a finished message.
    pub fn status_of(message: &Message) -> Self {
        Self::Status {
            status: message.status.unwrap_or(Status::Complete),
            error: message.error.clone(),
            error_code: message.error_code.clone(),
            citations: message.citations.clone(),
            checks: message.checks.clone(),
        }
    }

    /// The event that ends a reply which the server itself has failed.
    pub fn failure(error: String) -> Self {
        let (citations, checks) = Default::default();
        Self::Status { status: Status::Error, error: Some(error), error_code: None, citations, checks }
    }

    /// What to tell the user, if this says that the model is being waited for.
    pub fn as_waiting(&self) -> Option<&str> {
        match self {
            Self::Notice(notice) if [WAITING, REVIEWING].contains(&notice.code.as_str()) => Some(&notice.message),
            _ => None,
        }
    }

    /// The events of a finished message, as if it were written again.
    pub fn replay(message: &Message) -> Vec<Self> {
        let mut events = Vec::new();
        let mut emit = |event| events.push(event);
        let mut reply = Reply::new(&mut emit);
        message.notices.iter().for_each(|notice| reply.notice(notice.clone()));
        for part in &message.parts {
            match part.as_text() {
                Some(text) => reply.write(text),
                None => reply.push(part.clone()),
            }
            reply.end_text();
        }
        events.push(Self::status_of(message));
        events
    }
}

/// What the model has written so far. It outlives a turn that is cancelled or fails.
pub struct Reply<'a> {
    message: Message,
    text: Option<String>,
    /// What the prompt gives the model, and what its tools and earlier steps have.
    pub(crate) planned: Ledger,
    pub(crate) fetched: Ledger,
    /// Every attachment of the conversation, with what earlier replies were given.
    pub(crate) earlier: Ledger,
    /// One for each request to the provider, however it ended.
    pub(crate) spent: Vec<Spent>,
    emit: &'a mut (dyn FnMut(Event) + Send),
}

impl<'a> Reply<'a> {
    pub fn new(emit: &'a mut (dyn FnMut(Event) + Send)) -> Self {
        Self {
            message: Message::new(Role::Assistant, Vec::new()),
            text: None,
            planned: Ledger::default(),
            fetched: Ledger::default(),
            earlier: Ledger::default(),
            spent: Vec::new(),
            emit,
        }
    }

    pub fn take_spent(&mut self) -> Vec<Spent> {
        std::mem::take(&mut self.spent)
    }

    /// The reply's parts, notices, usage and citations, and what it was written from.
    pub fn finish(mut self) -> Message {
        self.end_text();
        self.planned.merge(&self.fetched);
        self.message.given = self.planned.record();
        self.message
    }

    /// What the model has been given, for this reply or an earlier one.
    pub(crate) fn all_given(&self) -> Ledger {
        let mut all = self.earlier.clone();
        [&self.planned, &self.fetched].into_iter().for_each(|ledger| all.merge(ledger));
        all
    }

    pub(crate) fn set_checked(&mut self, citations: Vec<Citation>, checks: Vec<Check>) {
        (self.message.citations, self.message.checks) = (citations, checks);
    }

    /// Takes note of what the reply may cite.
    pub(crate) fn follow(&mut self, history: &[Message], attachments: Vec<Attachment>) {
        for attachment in attachments {
            self.earlier.of(&attachment);
        }
        history.iter().flat_map(|message| &message.given).for_each(|given| self.earlier.recall(given));
    }

    /// Adds a notice, unless it has been given.
    pub fn notice(&mut self, notice: Notice) {
        if !self.message.notices.contains(&notice) {
            self.message.notices.push(notice.clone());
            (self.emit)(Event::Notice(notice));
        }
    }

    pub(crate) fn waiting(&mut self, message: String) {
        (self.emit)(Event::Notice(Notice::new(WAITING, message)));
    }

    pub(crate) fn reviewing(&mut self, done: usize, all: usize) {
        let mut notice = Notice::new(REVIEWING, format!("Reading the files: {done} of {all} parts are done."));
        notice.percent = u8::try_from(100 * done / all.max(1)).ok();
        (self.emit)(Event::Notice(notice));
    }

    pub(crate) fn parts(&self) -> &[Part] {
        &self.message.parts
    }

    pub(crate) fn write(&mut self, text: &str) {
        let index = self.message.parts.len();
        if self.text.is_none() {
            (self.emit)(Event::PartStart { index, part_type: "textPart".to_owned() });
        }
        self.text.get_or_insert_default().push_str(text);
        (self.emit)(Event::Delta { index, text: text.to_owned() });
    }

    pub(crate) fn end_text(&mut self) {
        if let Some(text) = self.text.take() {
            self.push(Part::text(text));
        }
    }

    pub(crate) fn push(&mut self, part: Part) {
        self.end_text();
        (self.emit)(Event::Part { index: self.message.parts.len(), part: Box::new(part.clone()) });
        self.message.parts.push(part);
    }

    pub(crate) fn count(&mut self, usage: Usage) {
        let total = self.message.usage.get_or_insert_default();
        total.input_tokens = total.input_tokens.saturating_add(usage.input_tokens);
        total.output_tokens = total.output_tokens.saturating_add(usage.output_tokens);
        let cached = total.cached_input_tokens.unwrap_or(0).saturating_add(usage.cached_input_tokens.unwrap_or(0));
        let written = total.cache_write_tokens.saturating_add(usage.cache_write_tokens);
        *total = total.with_cached(cached).with_cache_writes(written);
    }
}
