//! The messages up to the newest question: which of them fit, and their entries.

use attachd_core::{Message, Part, Result, Role};
use attachd_limits::Cores;
use attachd_search::count_tokens;

use super::{MAX_BYTES_A_TOKEN, budget::Plan, cost};
use crate::{
    attachments::Attachment,
    request::{Content, Entry},
    step::is_blank,
    tariff::Tariff,
};

/// Old messages go this many at a time, so that the prompt's start changes seldom.
const CUT_STEP: usize = 8;
const CUT_NOTE: &str = "[Earlier messages are left out, because the conversation is too long.]";
/// Providers take four marks. One more ends the question, and the last follows the tool loop.
const FILE_MARKS: usize = 2;

pub(super) struct Transcript<'a> {
    messages: &'a [Message],
    /// The entries of each message. A user's has its text only.
    entries: Vec<Vec<Entry>>,
    /// The first message that is sent.
    pub(super) first: usize,
    /// Of each message, once they have been fitted.
    pub(super) tokens: Vec<usize>,
}

/// A message at which the transcript could begin, and the tokens that it would take from there.
#[derive(Clone, Copy)]
struct Start {
    index: usize,
    tokens: usize,
}

impl<'a> Transcript<'a> {
    pub(super) fn new(messages: &'a [Message], entries: Vec<Vec<Entry>>) -> Self {
        Self { messages, entries, first: 0, tokens: Vec::new() }
    }

    /// Leaves out the old messages that do not fit in `room`, and gives the tokens used. The newest always stays.
    pub(super) async fn fit(&mut self, room: usize, tariff: Tariff, cores: &Cores) -> Result<usize> {
        let all = std::mem::take(&mut self.entries);
        let count = move || {
            let (mut costs, mut total) = (Vec::new(), 0);
            for entries in all.iter().rev() {
                let is_far_too_long =
                    entries.iter().flat_map(Entry::texts).map(str::len).sum::<usize>() > room * MAX_BYTES_A_TOKEN;
                let is_lost = !costs.is_empty() && (total > room || is_far_too_long);
                costs.push(if is_lost { room + 1 } else { cost::of_entries(entries, tariff) });
                total += costs[costs.len() - 1];
            }
            (all, costs)
        };
        let costs;
        (self.entries, costs) = cores.run(count).await?;
        self.tokens = costs.iter().rev().copied().collect();
        let mut starts = Vec::new();
        let mut tokens = count_tokens(CUT_NOTE);
        for (index, cost) in (0..self.entries.len()).rev().zip(costs) {
            tokens += cost;
            if tokens > room && !starts.is_empty() {
                break;
            }
            if index == 0 || self.messages[index].role == Role::User {
                starts.push(Start { index, tokens });
            }
        }
        let steady = starts.iter().rev().take(starts.len() / 2).find(|start| start.index % CUT_STEP == 0);
        let start = steady.or(starts.last()).copied().unwrap_or(Start { index: 0, tokens });
        self.first = start.index;
        Ok(start.tokens)
    }

    pub(super) fn bytes(&self) -> usize {
        self.entries[self.first..].iter().flatten().flat_map(Entry::texts).map(str::len).sum()
    }

    /// The entries, with what the plan shows of each attachment in the place of its part. The files of messages
    /// that are left out go first.
    pub(super) fn entries(self, attachments: &[Attachment], mut plan: Plan) -> Vec<Entry> {
        let mut with_files: Vec<usize> = attachments
            .iter()
            .filter(|attachment| !attachment.is_output)
            .map(|attachment| attachment.message)
            .collect();
        with_files.dedup();
        let marked = &with_files[with_files.len().saturating_sub(FILE_MARKS)..];

        let mut shown = plan.shown.into_iter();
        let mut all = Vec::new();
        if self.first > 0 {
            add_user(&mut all, vec![Content::Text(CUT_NOTE.to_owned())]);
        }
        for (index, (message, entries)) in self.messages.iter().zip(self.entries).enumerate() {
            let attachments = message.parts.iter().filter_map(Part::attachment).count();
            let mut files: Vec<Vec<Content>> = shown.by_ref().take(attachments).collect();
            if let Some(last) = files.last_mut().filter(|last| marked.contains(&index) && !last.is_empty()) {
                last.push(Content::CacheMark);
            }
            match message.role {
                _ if index < self.first => add_user(&mut all, files.concat()),
                Role::User => add_user(&mut all, user_content(message, files)),
                _ => all.extend(entries),
            }
            if let Some(excerpts) = plan.excerpts.remove(&index) {
                add_user(&mut all, excerpts);
            }
        }
        if let Some(Entry::User(newest)) = all.last_mut() {
            if !matches!(newest.last(), Some(Content::CacheMark)) {
                newest.push(Content::CacheMark);
            }
            newest.extend(plan.closing);
        }
        all
    }
}

/// Some providers insist that the roles take turns, and a failed reply may have said nothing.
fn add_user(entries: &mut Vec<Entry>, content: Vec<Content>) {
    match entries.last_mut() {
        Some(Entry::User(earlier)) => earlier.extend(content),
        _ => entries.push(Entry::User(content)),
    }
}

/// A user's message, given what is shown of each of its attachments.
fn user_content(message: &Message, files: Vec<Vec<Content>>) -> Vec<Content> {
    let mut parts: Vec<&Part> = message.parts.iter().collect();
    // Documents go before the question that leads them, so that another question finds them in the cache.
    let is_attachment = |part: &&Part| part.attachment().is_some();
    if parts.is_sorted_by_key(is_attachment) && parts.iter().any(|part| matches!(part, Part::File(_))) {
        parts.sort_by_key(|part| !is_attachment(part));
    }
    let mut files = files.into_iter();
    let mut content = Vec::new();
    for part in parts {
        match part.as_text() {
            Some(text) if !is_blank(text) => content.push(Content::Text(text.to_owned())),
            None if is_attachment(&part) => content.extend(files.next().unwrap_or_default()),
            _ => {}
        }
    }
    if content.is_empty() {
        content.push(Content::Text("(empty)".to_owned()));
    }
    content
}
