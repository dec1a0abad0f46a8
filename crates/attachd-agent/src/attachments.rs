//! The attachments of a conversation, each under a name that is its own and stays so from turn to turn.

use std::collections::{HashMap, HashSet};

use attachd_core::{BlobRef, Cid, Error, FileName, Message, Part, Result, Role, document::marks};
use attachd_documents::{AttachedFile, ConversationDocuments};

/// File systems take 255 bytes for a name.
const MAX_STEM_BYTES: usize = 220;
const MAX_EXTENSION_BYTES: usize = 16;

/// A file in a message: the user's, or one that the agent made.
pub(crate) struct Attachment {
    pub(crate) part: Part,
    pub(crate) blob: BlobRef,
    pub(crate) name: FileName,
    /// What the model calls it. The versions of a file that code has made share one.
    pub(crate) alias: String,
    pub(crate) message: usize,
    pub(crate) is_output: bool,
    /// The user may no longer read it.
    pub(crate) is_withheld: bool,
    /// The earlier attachment that is this same file.
    pub(crate) repeats: Option<usize>,
}

impl Attachment {
    /// One that is in no message.
    pub(crate) fn named(alias: String, part: Part) -> Option<Self> {
        let (blob, name) = part.attachment().map(|(blob, name)| (blob.clone(), name.cloned().unwrap_or_default()))?;
        Some(Self { part, blob, name, alias, message: 0, is_output: false, is_withheld: false, repeats: None })
    }

    pub(crate) fn open(&self, documents: &ConversationDocuments) -> Result<AttachedFile> {
        documents.document(&self.part).ok_or_else(|| Error::not_found("file"))
    }

    /// Where it is in the sandbox's working directory.
    pub(crate) fn path(&self) -> String {
        if self.is_output { path_segment(&self.name, 0) } else { format!("attachments/{}", self.alias) }
    }
}

/// In the order of the messages and their parts.
pub(crate) fn of<'a>(messages: impl IntoIterator<Item = &'a Message>, withheld: &[Cid]) -> Vec<Attachment> {
    let mut all: Vec<Attachment> = Vec::new();
    let mut firsts: HashMap<(Cid, FileName), usize> = HashMap::new();
    let mut taken = HashMap::new();
    for (message, Message { role, parts, .. }) in messages.into_iter().enumerate() {
        let is_output = *role == Role::Assistant;
        for part in parts {
            let Some((blob, name)) = part.attachment() else { continue };
            let name = name.cloned().unwrap_or_else(|| name_by_type(blob));
            let identity = (blob.cid, name.clone());
            let repeats = if is_output { None } else { firsts.get(&identity).copied() };
            let alias = match repeats {
                Some(first) => all[first].alias.clone(),
                None if is_output => String::new(),
                None => {
                    firsts.insert(identity, all.len());
                    free_alias(&name, &mut taken)
                }
            };
            let is_withheld = !is_output && withheld.contains(&blob.cid);
            let (part, blob) = (part.clone(), blob.clone());
            all.push(Attachment { part, blob, name, alias, message, is_output, is_withheld, repeats });
        }
    }
    // What code makes never takes the name of a file of the user's.
    let mut made: HashMap<FileName, String> = HashMap::new();
    for output in all.iter_mut().filter(|it| it.is_output) {
        output
            .alias
            .clone_from(made.entry(output.name.clone()).or_insert_with(|| free_alias(&output.name, &mut taken)));
    }
    all
}

fn name_by_type(blob: &BlobRef) -> FileName {
    let subtype = blob.mime_type.as_str().rsplit('/').next().unwrap_or_default();
    format!("attachment.{subtype}").parse().unwrap_or_default()
}

/// `taken` has each alias, with the number of clashes that its name has had.
fn free_alias(name: &FileName, taken: &mut HashMap<String, usize>) -> String {
    let plain = path_segment(name, 0);
    let mut clashes = taken.get(&plain).copied().unwrap_or(0);
    while taken.contains_key(&path_segment(name, clashes)) {
        clashes += 1;
    }
    taken.insert(path_segment(name, clashes), 0);
    taken.insert(plain, clashes);
    path_segment(name, clashes)
}

/// Those that tools can reach: each of the user's once, and the newest output of each name.
pub(crate) fn reachable(attachments: &[Attachment]) -> Vec<&Attachment> {
    let mut paths = HashSet::new();
    let usable = attachments.iter().rev().filter(|it| !it.is_withheld && it.repeats.is_none());
    let mut found: Vec<&Attachment> = usable.filter(|it| paths.insert(it.path())).collect();
    found.reverse();
    found
}

/// The path in the sandbox of each file of the last of these messages.
pub fn staged_paths(messages: &[Message]) -> Vec<String> {
    of(messages, &[]).iter().filter(|it| it.message + 1 == messages.len()).map(Attachment::path).collect()
}

/// A name as one segment of a path. After `clashes` others of that name it is `NAME_1.ext`, and so on.
pub fn path_segment(name: &FileName, clashes: usize) -> String {
    let name = marks::unlike_a_mark(&name.as_str().replace(['/', '\\'], "_"));
    let dot = name.rfind('.').filter(|&dot| dot > 0 && name.len() - dot <= MAX_EXTENSION_BYTES);
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    let stem = &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)];
    if clashes == 0 { format!("{stem}{extension}") } else { format!("{stem}_{clashes}{extension}") }
}
