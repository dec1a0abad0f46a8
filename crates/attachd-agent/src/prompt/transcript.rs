//! The messages of a request: which of them fit, and their entries.

use std::collections::HashMap;

use attachd_core::{Error, Message, Part, Result, Role};
use serde_json::{Value, json};

use crate::{
    request::{Answer, Call, Content, Entry},
    shelf::Item,
    text::estimate,
};

/// What a provider's own framing takes for each entry.
const ENTRY_TOKENS: usize = 8;
/// Old messages go this many at a time, so that the prompt's start changes seldom.
const CUT_STEP: usize = 8;
const ELIDED: &str = "[This output is left out. Call the tool again if you need it.]";
const CUT_NOTE: &str = "[Earlier messages are left out, because the conversation is too long.]";

pub(super) struct Transcript<'a> {
    messages: &'a [&'a Message],
    /// The entries of each message. A user's has its text only.
    entries: Vec<Vec<Entry>>,
    /// The first message that is sent.
    pub(super) first: usize,
}

impl<'a> Transcript<'a> {
    /// Without `has_calls`, the request defines no tools, and earlier calls are told as text.
    pub(super) fn new(
        messages: &'a [&'a Message],
        items: &[Item],
        has_calls: bool,
        signatures: &HashMap<String, Vec<String>>,
    ) -> Self {
        // Tools may have quoted a file that is now withheld.
        let tainted =
            items.iter().find(|item| item.is_withheld).map_or(usize::MAX, |item| item.message)..messages.len() - 1;
        let entries = messages.iter().enumerate().map(|(index, message)| match message.role {
            Role::User => vec![Entry::User(vec![Content::Text(message.text())])],
            // A preview repeats the whole prompt, and would double it at every turn.
            _ if message.model.as_ref().is_some_and(|model| model.provider == "preview") => {
                vec![said("[An earlier preview.]".to_owned())]
            }
            _ => {
                let mut entries = steps(&message.parts, signatures);
                if tainted.contains(&index) {
                    outputs(&mut entries).for_each(|output| ELIDED.clone_into(output));
                }
                if has_calls { entries } else { as_text(entries) }
            }
        });
        Self { messages, entries: entries.collect(), first: 0 }
    }

    /// Leaves out what does not fit beside `reserved` tokens of files, and gives the tokens used.
    pub(super) fn fit(&mut self, window: usize, reserved: usize, model: &str) -> Result<usize> {
        let newest = self.messages.iter().rposition(|message| message.role == Role::User).unwrap_or(0);
        let room = window - reserved;
        let mut used: usize =
            self.entries[newest..].iter().map(|entries| tokens(entries)).sum::<usize>() + estimate(CUT_NOTE);
        let mut earlier_outputs: Vec<&mut String> =
            self.entries[newest..].iter_mut().flat_map(|entries| outputs(entries)).collect();
        earlier_outputs.pop();
        for output in earlier_outputs {
            if used > room.max(window * 3 / 4) && output.len() > 2 * ELIDED.len() {
                used = (used + estimate(ELIDED)).saturating_sub(estimate(output));
                ELIDED.clone_into(output);
            }
        }
        if used > window {
            return Err(Error::invalid(format!(
                "The message is too long for the model {model}: about {used} tokens, with room for {window}. Attach the text as a file."
            )));
        }
        // Where the transcript could start, newest first, and what it would take from there.
        let mut starts = vec![(newest, used)];
        for index in (0..newest).rev() {
            used += tokens(&self.entries[index]);
            if used > room {
                break;
            }
            starts.extend((index == 0 || self.messages[index].role == Role::User).then_some((index, used)));
        }
        let earliest = starts[starts.len() - 1];
        let steady = starts.iter().rev().take(starts.len() / 2).find(|(index, _)| index % CUT_STEP == 0);
        let (first, used) = *steady.unwrap_or(&earliest);
        self.first = first;
        Ok(used)
    }

    pub(super) fn bytes(&self) -> usize {
        self.entries[self.first..].iter().flatten().flat_map(Entry::texts).map(str::len).sum()
    }

    /// The entries, with what is `shown` of each item in the place of its part. The files of messages
    /// that are left out go first.
    pub(super) fn entries(self, items: &[Item], shown: Vec<Vec<Content>>) -> Vec<Entry> {
        let mut shown = items.iter().zip(shown).peekable();
        let mut content = Vec::from_iter((self.first > 0).then(|| Content::Text(CUT_NOTE.to_owned())));
        let mut all: Vec<Entry> = Vec::new();
        for (index, (message, entries)) in self.messages.iter().zip(self.entries).enumerate() {
            for part in &message.parts {
                match part.as_text() {
                    Some(text) if index >= self.first && message.role == Role::User && !text.trim().is_empty() => {
                        content.push(Content::Text(text.to_owned()))
                    }
                    _ => content.extend(
                        shown.next_if(|_| part.attachment().is_some()).into_iter().flat_map(|(_, shown)| shown),
                    ),
                }
            }
            // Some providers insist that the roles take turns, and a failed reply may have said nothing.
            match (message.role, all.last_mut()) {
                _ if index < self.first => {}
                (Role::User, Some(Entry::User(earlier))) => earlier.append(&mut content),
                (Role::User, _) if content.is_empty() => {
                    all.push(Entry::User(vec![Content::Text("(empty)".to_owned())]))
                }
                (Role::User, _) => all.push(Entry::User(std::mem::take(&mut content))),
                _ => all.extend(entries),
            }
        }
        all
    }
}

fn said(text: String) -> Entry {
    Entry::Assistant { text, calls: Vec::new() }
}

fn tokens(entries: &[Entry]) -> usize {
    let calls = |entry: &Entry| match entry {
        Entry::Assistant { calls, .. } => {
            calls.iter().map(|call| estimate(&call.arguments.to_string()) + 4 * ENTRY_TOKENS).sum()
        }
        _ => 0,
    };
    entries
        .iter()
        .map(|entry| ENTRY_TOKENS + calls(entry) + entry.texts().into_iter().map(estimate).sum::<usize>())
        .sum()
}

fn outputs(entries: &mut [Entry]) -> impl Iterator<Item = &mut String> {
    entries
        .iter_mut()
        .filter_map(|entry| if let Entry::Answers(answers) = entry { Some(answers) } else { None })
        .flatten()
        .map(|answer| &mut answer.output)
}

/// A reply's parts as the steps in which it was written. Every call gets an answer.
fn steps(parts: &[Part], signatures: &HashMap<String, Vec<String>>) -> Vec<Entry> {
    let parts: Vec<&Part> = parts.iter().filter(|part| part.attachment().is_none()).collect();
    let is_result = |part: &Part| matches!(part, Part::ToolResult(_));
    let mut entries = Vec::new();
    for step in parts.chunk_by(|before, next| !is_result(before) || is_result(next)) {
        let (mut calls, mut answers) = (Vec::new(), Vec::<Answer>::new());
        for part in step {
            match part {
                Part::ToolCall(call) => {
                    let arguments =
                        serde_json::from_str(&call.input).ok().filter(Value::is_object).unwrap_or_else(|| json!({}));
                    let (id, name) = (call.call_id.clone(), call.tool.clone());
                    answers.push(Answer {
                        call_id: id.clone(),
                        name: name.clone(),
                        output: "The call was stopped before it ended.".to_owned(),
                    });
                    calls.push(Call { signatures: signatures.get(&id).cloned(), id, name, arguments });
                }
                Part::ToolResult(result) => answers
                    .iter_mut()
                    .filter(|answer| answer.call_id == result.call_id)
                    .for_each(|answer| result.output.clone_into(&mut answer.output)),
                _ => {}
            }
        }
        let text = step.iter().filter_map(|part| part.as_text()).collect::<Vec<_>>().join("\n\n");
        if !calls.is_empty() {
            entries.extend([Entry::Assistant { text, calls }, Entry::Answers(answers)]);
        } else if !text.trim().is_empty() {
            entries.push(said(text));
        }
    }
    entries
}

fn as_text(entries: Vec<Entry>) -> Vec<Entry> {
    let told = entries.into_iter().map(|entry| match entry {
        Entry::Assistant { text, calls } => {
            said(calls.iter().fold(text, |text, call| format!("{text}\n[Called {}: {}]", call.name, call.arguments)))
        }
        Entry::Answers(answers) => Entry::User(
            answers
                .iter()
                .map(|answer| Content::Text(format!("[Output of {}]\n{}", answer.name, answer.output)))
                .collect(),
        ),
        user => user,
    });
    told.collect()
}
