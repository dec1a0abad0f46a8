//! The branch of a conversation that its owner is on. Editing a message, or asking again, begins another.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use attachd_core::{Message, Part, Result};
use attachd_store::{Order, RecordStore, by_age};
use futures::TryStreamExt;

/// What a conversation is called while it has no first message to be named after.
pub(crate) const UNTITLED: &str = "Untitled";
const TITLE_CHARS: usize = 60;

/// How a conversation's messages follow each other.
pub(crate) struct Tree {
    /// Each message's key and its parent's, oldest first.
    links: Vec<(String, Option<String>)>,
    /// The title that each message without a parent would give, by its key.
    titles: HashMap<String, String>,
}

impl Tree {
    pub(crate) async fn of(records: &dyn RecordStore, skey: &str) -> Result<Self> {
        let mut tree = Self { links: Vec::new(), titles: HashMap::new() };
        let mut all = records.stream(skey, Order::OldestFirst).await?;
        while let Some(record) = all.try_next().await? {
            if record.value.parent.is_none() {
                tree.titles.insert(record.rkey.clone(), title_from(&record.value));
            }
            tree.links.push((record.rkey, record.value.parent));
        }
        tree.links.sort_by(|a, b| by_age(&a.0).cmp(&by_age(&b.0)));
        Ok(tree)
    }

    pub(crate) fn children(&self, rkey: &str) -> impl Iterator<Item = &str> {
        self.links.iter().filter(move |(_, parent)| parent.as_deref() == Some(rkey)).map(|(child, _)| child.as_str())
    }

    /// For each message that has other versions, the keys of them all, oldest first.
    pub(crate) fn versions(&self) -> HashMap<&str, Arc<[String]>> {
        let mut by_parent: HashMap<Option<&str>, Vec<&str>> = HashMap::new();
        self.links.iter().for_each(|(rkey, parent)| by_parent.entry(parent.as_deref()).or_default().push(rkey));
        let mut versions = HashMap::new();
        for rkeys in by_parent.into_values().filter(|rkeys| rkeys.len() > 1) {
            let all: Arc<[String]> = rkeys.iter().map(|&rkey| rkey.to_owned()).collect();
            versions.extend(rkeys.into_iter().map(|rkey| (rkey, all.clone())));
        }
        versions
    }

    /// The keys of the newest branch that goes through `head`, or of the newest of all, newest first.
    pub(crate) fn branch(&self, head: Option<&str>) -> Vec<&str> {
        let mut parents: HashMap<&str, Option<&str>> =
            self.links.iter().map(|(rkey, parent)| (rkey.as_str(), parent.as_deref())).collect();
        let mut leaf = self.links.last().map(|(rkey, _)| rkey.as_str());
        if let Some((&head, _)) = head.and_then(|head| parents.get_key_value(head)) {
            let mut below = HashSet::from([head]);
            leaf = Some(head);
            for (rkey, parent) in &self.links {
                if parent.as_deref().is_some_and(|parent| below.contains(parent)) {
                    below.insert(rkey);
                    leaf = Some(rkey);
                }
            }
        }
        let mut branch = Vec::new();
        // Each is taken out as it is met, since a record on a PDS may name any parent.
        while let Some((rkey, parent)) = leaf.and_then(|rkey| parents.remove_entry(rkey)) {
            branch.push(rkey);
            leaf = parent;
        }
        branch
    }

    /// Whether a title came from a first message, and not from the user.
    pub(crate) fn gave(&self, title: &str) -> bool {
        title == UNTITLED || self.titles.values().any(|given| given == title)
    }

    /// The title that a branch's first message gives.
    pub(crate) fn title_of(&self, branch: &[&str]) -> Option<&str> {
        self.titles.get(*branch.last()?).map(String::as_str)
    }
}

pub(crate) fn title_from(first: &Message) -> String {
    let text = first.text();
    let name = first.parts.iter().find_map(|part| match part {
        Part::Collection(collection) => Some(collection.name.as_str()).filter(|name| !name.is_empty()),
        _ => Some(part.attachment()?.1?.as_str()),
    });
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).or(name).unwrap_or("Attachment");
    match line.char_indices().nth(TITLE_CHARS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line.to_owned(),
    }
}
