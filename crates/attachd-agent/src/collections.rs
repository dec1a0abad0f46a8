//! The collections that a turn draws on. Their files become its attachments as they are needed.
//!
//! A small collection's files all stand where it was attached. Of a large one, those that a question is likeliest to
//! be about stand with that question. A tool's call takes further ones, which the prompt does not show. Nothing of this
//! is stored: each turn asks anew what the user may read.

use std::collections::HashSet;

use attachd_core::{Cid, ErrorKind, Extent, Message, Notice, Part, Result, Role};
use attachd_documents::{Listed, Scope, Selection};
use attachd_search::{Query, clip};
use parking_lot::Mutex;

use crate::{
    HiddenState, Reply, Turn,
    attachments::{self, Attachment},
    prompt::{as_data, fence_mixed, query_at},
};

/// Of a large collection, for one question or one search.
pub const SHORTLIST: usize = 12;
/// Every so many questions the files of earlier ones go. Until then the prompt only grows, which caches need.
const QUESTIONS_KEPT: usize = 4;
/// So many of the files that earlier replies read can still be cited.
const MAX_RECALLED: usize = 64;
/// The names of a large collection's files take at most one part in this many of the context.
const LIST_PARTS: usize = 64;
const MAX_LIST_TOKENS: usize = 1000;

#[derive(Default)]
pub struct Collections {
    pub(crate) scopes: Vec<Scope>,
    /// The most that files may take of the prompt, if the caller has said.
    pub(crate) most_tokens: Option<usize>,
    /// The files that only tools reach.
    beside: Mutex<Vec<Part>>,
    /// What the model is told after the question.
    pub(crate) note: String,
}

impl Collections {
    /// Those that a caller has named beside the history, which may attach others.
    pub fn new(scopes: Vec<Scope>, most_tokens: Option<usize>) -> Self {
        Self { scopes, most_tokens, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.scopes.is_empty()
    }
}

impl Turn<'_> {
    /// Those of the history and of `reply`, and then those that tools have taken from collections.
    pub(crate) fn attachments(&self, reply: &[Part]) -> Vec<Attachment> {
        let taken = Message::new(Role::User, self.collections.beside.lock().clone());
        let reply = Message::new(Role::Assistant, reply.to_vec());
        attachments::of(self.history.iter().chain([&reply, &taken]), &self.withheld)
    }

    /// Lets tools reach these files.
    pub(crate) fn take(&self, files: impl IntoIterator<Item = Listed>) {
        let parts = self.parts_for(files);
        self.collections.beside.lock().extend(parts);
    }

    /// For those that the turn does not have yet.
    fn parts_for(&self, files: impl IntoIterator<Item = Listed>) -> Vec<Part> {
        let own = self.history.iter().flat_map(|message| &message.parts).filter_map(Part::attachment);
        let own: HashSet<Cid> = own.map(|(blob, _)| blob.cid).filter(|it| !self.documents.is_taken(it)).collect();
        let beside = self.collections.beside.lock();
        let all = self.history.iter().flat_map(|message| &message.parts).chain(&*beside).filter_map(Part::attachment);
        let mut known: HashSet<_> = all.map(|(blob, name)| (blob.cid, name.cloned())).collect();
        let is_new = |Listed { item, name, .. }: &Listed| {
            !own.contains(&item.blob.cid) && known.insert((item.blob.cid, Some(name.clone())))
        };
        files.into_iter().filter(is_new).map(|file| self.documents.take(&file)).collect()
    }

    /// Puts the collections' files into the history.
    pub(crate) async fn add_collections(&mut self, reply: &mut Reply<'_>) -> Result<()> {
        let mut selections = Vec::new();
        for (scope, message) in self.scopes(reply).await? {
            match scope.now().await {
                Err(error) if error.kind() == ErrorKind::NotFound => self.tell_gone(scope.collection.name(), reply),
                selection => {
                    let selection = selection?;
                    self.add_files(&scope, &selection, message).await?;
                    self.introduce(&selection, reply);
                    self.collections.scopes.push(scope);
                    selections.push(selection);
                }
            }
        }
        let given = self.history.iter().rev().flat_map(|message| &message.given);
        let mut seen = HashSet::new();
        let given = given.filter(|it| it.extent != Extent::None && seen.insert(it.cid)).map(|it| it.cid);
        let mut recalled: HashSet<Cid> = given.take(MAX_RECALLED).collect();
        recalled.extend(self.hidden_state.values().flat_map(HiddenState::sources));
        for selection in &selections {
            self.take(selection.matching(|item, _| recalled.contains(&item.blob.cid)));
        }
        Ok(())
    }

    /// Each with the message that attaches it. The caller's come with the first question.
    async fn scopes(&mut self, reply: &mut Reply<'_>) -> Result<Vec<(Scope, usize)>> {
        let first = self.questions().next().unwrap_or_default();
        let mut all: Vec<(Scope, usize)> = self.collections.scopes.drain(..).map(|scope| (scope, first)).collect();
        let mut attached = Vec::new();
        for (index, message) in self.history.iter().enumerate() {
            let own = message.parts.iter().filter_map(|it| if let Part::Collection(it) = it { Some(it) } else { None });
            attached.extend(own.map(|part| (part.clone(), index)));
        }
        let mut seen = HashSet::new();
        for (part, message) in attached.into_iter().filter(|(part, _)| seen.insert(part.id.clone())) {
            match async { self.documents.collections()?.open(&part.id).await }.await {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Forbidden) => {
                    self.tell_gone(&part.name, reply);
                }
                collection => all.push((Scope::all_of(collection?), message)),
            }
        }
        Ok(all)
    }

    fn questions(&self) -> impl Iterator<Item = usize> {
        (0..self.history.len()).filter(|&it| self.history[it].role == Role::User)
    }

    async fn add_files(&mut self, scope: &Scope, selection: &Selection, from: usize) -> Result<()> {
        if selection.is_few() {
            self.put(from, selection.all());
            return Ok(());
        }
        let questions: Vec<usize> = self.questions().filter(|&it| it >= from).collect();
        for &question in &questions[questions.len().saturating_sub(1) / QUESTIONS_KEPT * QUESTIONS_KEPT..] {
            let query: Query = query_at(&self.history[..=question]);
            self.put(question, scope.shortlist(&query, SHORTLIST).await?);
        }
        Ok(())
    }

    fn put(&mut self, message: usize, files: impl IntoIterator<Item = Listed>) {
        let parts = self.parts_for(files);
        self.history[message].parts.splice(0..0, parts);
    }

    /// Tells the model and the user which of its files are not among the attachments.
    fn introduce(&mut self, selection: &Selection, reply: &mut Reply<'_>) {
        let (name, counts) = (selection.collection.name(), selection.counts);
        let mut facts = vec![format!("Files in the collection “{}”: {}.", as_data(name), counts.total())];
        for notice in selection.unread() {
            facts.push(as_data(&notice.message));
            reply.notice(notice);
        }
        let has_tools = self.own_tools && self.model.tools;
        let mut list = String::new();
        if !selection.is_few() {
            let chosen = selection.matching(|item, _| self.documents.is_taken(&item.blob.cid)).count();
            facts.push(format!("Only the {chosen} that best match the messages are attached."));
            let (advice, reach) = match has_tools {
                true => ("search_files, find_text and read_file reach all the others.", "It can search the rest."),
                false => ("Say so if the answer may be in the others.", "The rest were left out."),
            };
            facts.push(advice.to_owned());
            let message =
                format!("Of the {} files of {name}, the model got the {chosen} that best match.", counts.ready);
            reply.notice(Notice::new("collection_searched", format!("{message} {reach}")));
            list = format!("\nSome of its files:\n{}", fence_mixed(&self.some_names(selection)));
        }
        facts.extend(has_tools.then(|| "Code gets one of them only if it has the file's name in it.".to_owned()));
        self.collections.note += &format!("[{}]{list}\n", facts.join(" "));
    }

    fn some_names(&self, selection: &Selection) -> String {
        let tokens = (self.model.context_tokens / LIST_PARTS).min(MAX_LIST_TOKENS);
        let names: String = selection.all().take(tokens).map(|file| as_data(file.name.as_str()) + "\n").collect();
        clip(&names, tokens).rsplit_once('\n').unwrap_or_default().0.to_owned()
    }

    fn tell_gone(&mut self, name: &str, reply: &mut Reply<'_>) {
        let why = "has been deleted, has expired, or is no longer shared";
        self.collections.note += &format!("[The collection “{}” {why}, so its files are left out.]\n", as_data(name));
        reply.notice(Notice::new("collection_gone", format!("The collection {name} {why}. Its files were left out.")));
    }
}
