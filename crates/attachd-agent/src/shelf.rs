//! The files of a conversation, each under a name that is its own and stays so from turn to turn.

use std::collections::{HashMap, HashSet};

use attachd_core::{BlobRef, Cid, FileName, Message, Part, Role};

use crate::path_segment;

/// One attachment, or one file that the agent made.
pub(crate) struct Item {
    pub(crate) part: Part,
    pub(crate) blob: BlobRef,
    pub(crate) name: FileName,
    /// What the model calls it.
    pub(crate) handle: String,
    pub(crate) message: usize,
    pub(crate) is_output: bool,
    /// The user may no longer read it.
    pub(crate) is_withheld: bool,
    /// The earlier item that is this same file.
    pub(crate) repeats: Option<usize>,
}

impl Item {
    /// Where it is in the sandbox's working directory.
    pub(crate) fn path(&self) -> String {
        if self.is_output { self.handle.clone() } else { format!("attachments/{}", self.handle) }
    }
}

/// In the order of the messages and their parts.
pub(crate) fn items<'a>(messages: impl IntoIterator<Item = &'a Message>, withheld: &[Cid]) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    let (mut firsts, mut taken) = (HashMap::<(Cid, FileName), usize>::new(), HashSet::new());
    for (message, Message { role, parts, .. }) in messages.into_iter().enumerate() {
        for (part, (blob, name)) in parts.iter().filter_map(|part| Some((part, part.attachment()?))) {
            let unnamed = || {
                format!("attachment.{}", blob.mime_type.as_str().rsplit('/').next().unwrap_or_default())
                    .parse()
                    .unwrap_or_default()
            };
            let (name, is_output) = (name.cloned().unwrap_or_else(unnamed), *role == Role::Assistant);
            let first =
                if is_output { items.len() } else { *firsts.entry((blob.cid, name.clone())).or_insert(items.len()) };
            let handle = match items.get(first) {
                Some(earlier) => earlier.handle.clone(),
                None => (0..)
                    .map(|clashes| path_segment(&name, clashes))
                    .find(|handle| is_output || taken.insert(handle.clone()))
                    .unwrap_or_default(),
            };
            let (is_withheld, repeats) =
                (!is_output && withheld.contains(&blob.cid), Some(first).filter(|&first| first < items.len()));
            items.push(Item {
                part: part.clone(),
                blob: blob.clone(),
                name,
                handle,
                message,
                is_output,
                is_withheld,
                repeats,
            });
        }
    }
    items
}

/// The items that tools can reach: each attachment once, and the newest output of each name.
pub(crate) fn reachable(items: &[Item]) -> Vec<&Item> {
    let mut paths = HashSet::new();
    let mut found: Vec<&Item> = items
        .iter()
        .rev()
        .filter(|item| !item.is_withheld && item.repeats.is_none() && paths.insert(item.path()))
        .collect();
    found.reverse();
    found
}

/// The path in the sandbox of each file of the last of these messages.
pub fn staged_paths(messages: &[Message]) -> Vec<String> {
    items(messages, &[]).iter().filter(|item| item.message + 1 == messages.len()).map(Item::path).collect()
}
