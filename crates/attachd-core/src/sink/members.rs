//! The files within a file. A reader adds each as a child. Each is then read apart, and its pages follow the
//! file's own.

use std::collections::HashSet;

use super::Sink;
use crate::{
    Cause, MediaType, Member, Omission, Omitted, PageToSee, Result,
    document::{Block, writer::Writer},
};

/// Both hold for a file with all that is within it, at any depth.
const MAX_CHILDREN: usize = 20_000;
const MAX_UNPACKED_BYTES: u64 = 256 << 20;
const MAX_PATH_BYTES: usize = 250;

/// A file within a file, which has yet to be read.
#[non_exhaustive]
pub struct Child {
    /// Within the file that it is in.
    pub path: String,
    /// All of it.
    pub bytes: Vec<u8>,
}

/// What was written of a file within a file.
pub struct MemberReading {
    path: String,
    writer: Writer,
    omissions: Vec<Omission>,
    /// The files within it in turn.
    pub children: Vec<Child>,
}

#[derive(Default)]
pub(super) struct Members {
    waiting: Waiting,
    count: usize,
    bytes: u64,
    /// How many members are being read, one within another.
    depth: usize,
    pub(super) listed: Vec<Member>,
    /// The file's own, once a member is listed.
    pub(super) pages_before: Option<usize>,
}

/// The children of the file that is being read.
#[derive(Default)]
struct Waiting {
    children: Vec<Child>,
    paths: HashSet<String>,
}

impl Members {
    pub(super) fn is_in_one(&self) -> bool {
        self.depth > 0
    }
}

impl MemberReading {
    /// Whether it has any words or pictures of its own.
    pub fn has_text(&self) -> bool {
        self.writer.has_text
    }

    /// The pages that it will take. An archive has none of its own.
    pub fn page_count(&self) -> usize {
        let is_written = self.has_text() || !self.pages_to_see().is_empty();
        if is_written { self.writer.contents.pages.len() } else { 0 }
    }

    /// Its pages that show something which their text lacks.
    pub fn pages_to_see(&self) -> &[PageToSee] {
        &self.writer.pages_to_see
    }
}

impl Sink<'_> {
    /// Adds a file that is within this one, such as a member of an archive. attachd reads it as it does any file, and
    /// its pages follow this one's.
    ///
    /// Gives the path that it is known by: `path` as one line, with no `..`, and unlike any other. A child for which
    /// there is no room is an omission.
    pub fn child(&mut self, path: &str, bytes: Vec<u8>) -> String {
        let plain = plain_path(path);
        if !self.has_room_for_child(&plain, bytes.len() as u64) {
            return plain;
        }
        let Members { waiting, count, bytes: unpacked, .. } = &mut self.members;
        *count += 1;
        *unpacked += bytes.len() as u64;
        let path = if waiting.paths.contains(&plain) { numbered(&plain, *count) } else { plain };
        waiting.paths.insert(path.clone());
        waiting.children.push(Child { path: path.clone(), bytes });
        path
    }

    /// Whether a child of this size can be added. If not, it is named as an omission, and need not be unpacked.
    pub fn has_room_for_child(&mut self, path: &str, size: u64) -> bool {
        if self.members.count >= MAX_CHILDREN {
            let reason = format!("only the first {MAX_CHILDREN} files within a file are read");
            self.omit_for(Cause::Limit, Omitted::Other("further files".to_owned()), &reason);
            return false;
        }
        let fits = size <= MAX_UNPACKED_BYTES - self.members.bytes;
        if !fits {
            let reason =
                format!("it is past the limit of {} MiB unpacked, for all files together", MAX_UNPACKED_BYTES >> 20);
            self.omit_for(Cause::Limit, Omitted::Other(plain_path(path)), &reason);
        }
        fits
    }

    /// Whether any child has been added.
    pub fn has_children(&self) -> bool {
        !self.members.waiting.children.is_empty()
    }

    /// The children that have been added, for whoever reads them.
    pub fn take_children(&mut self) -> Vec<Child> {
        std::mem::take(&mut self.members.waiting).children
    }

    /// Keeps apart what `read` writes, as the reading of the member at `path`. If that fails, none of it stays.
    pub fn read_member(&mut self, path: &str, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<MemberReading> {
        let (writer, omissions) = (std::mem::take(&mut self.writer), std::mem::take(&mut self.omissions));
        let (waiting, pictures) = (std::mem::take(&mut self.members.waiting), self.pictures().len());
        self.members.depth += 1;
        let outcome = read(self);
        self.members.depth -= 1;
        let reading = MemberReading {
            path: path.to_owned(),
            writer: std::mem::replace(&mut self.writer, writer),
            omissions: std::mem::replace(&mut self.omissions, omissions),
            children: std::mem::replace(&mut self.members.waiting, waiting).children,
        };
        outcome.map(|()| reading).inspect_err(|_| self.pictures.truncate(pictures))
    }

    /// Adds a member to the outline. Its `page_count` pages follow those of the members before it, after one page that
    /// lists them all. Gives the first.
    pub fn list_member(&mut self, path: &str, mime_type: &MediaType, size: u64, page_count: usize) -> usize {
        let own_pages = self.page_count();
        let after_listing = *self.members.pages_before.get_or_insert(own_pages) + 2;
        let first = self.members.listed.last().map_or(after_listing, |last| last.pages.end);
        let (path, mime_type) = (path.to_owned(), mime_type.clone());
        self.members.listed.push(Member { path, mime_type, size, pages: first..first + page_count });
        first
    }

    /// Adds a member's pages and its omissions. Each page ends with what `closing` gives for its own number.
    pub fn append_member(&mut self, member: MemberReading, closing: &dyn Fn(usize) -> Option<Block>) {
        let has_pages = member.page_count() > 0;
        let MemberReading { path, writer, omissions, .. } = member;
        for Omission { what, cause, reason } in omissions {
            let joint = if let Omitted::Pages { .. } = what { " of" } else { ", in" };
            self.omit_for(cause, Omitted::Other(format!("{what}{joint} {path}")), &reason);
        }
        if has_pages && !self.writer.append(&path, writer, closing) {
            self.omit_page_breaks();
        }
    }
}

fn plain_path(path: &str) -> String {
    let hides = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let path = path.replace(hides, " ");
    let segments: Vec<&str> =
        path.split(['/', '\\']).map(str::trim).filter(|it| !matches!(*it, "" | "." | "..")).collect();
    let path = segments.join("/");
    let end = &path[path.ceil_char_boundary(path.len().saturating_sub(MAX_PATH_BYTES))..];
    if end.is_empty() { "unnamed".to_owned() } else { end.to_owned() }
}

/// The extension stays last, since it may tell the type.
fn numbered(path: &str, number: usize) -> String {
    match path.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')) {
        Some((stem, extension)) => format!("{stem} ({number}).{extension}"),
        None => format!("{path} ({number})"),
    }
}
