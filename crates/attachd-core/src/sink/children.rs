//! The files within a file, on their way to being read.

use std::collections::HashSet;

use super::{PLACEHOLDER, Sink};
use crate::{Label, Omitted};

/// Both hold for a file with all that is within it, at any depth.
const MAX_CHILDREN: usize = 20_000;
const MAX_UNPACKED_BYTES: u64 = 256 << 20;
const MAX_PATH_BYTES: usize = 250;

/// A file within a file.
#[doc(hidden)]
pub struct Child {
    pub path: String,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Children {
    waiting: Vec<Child>,
    paths: HashSet<String>,
    count: usize,
    bytes: u64,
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
        let children = &mut self.children;
        let path = if children.paths.contains(&plain) { numbered(&plain, children.count + 1) } else { plain };
        children.paths.insert(path.clone());
        children.count += 1;
        children.bytes += bytes.len() as u64;
        children.waiting.push(Child { path: path.clone(), bytes });
        path
    }

    /// Whether a child of this size can be added. If not, it is named as an omission, and need not be unpacked.
    pub fn has_room_for_child(&mut self, path: &str, size: u64) -> bool {
        if self.children.count >= MAX_CHILDREN {
            let reason = format!("only the first {MAX_CHILDREN} files within a file are read");
            self.omit(Omitted::Other("further files".to_owned()), &reason);
            return false;
        }
        let fits = size <= MAX_UNPACKED_BYTES - self.children.bytes;
        if !fits {
            let reason =
                format!("it is past the limit of {} MiB unpacked, for all files together", MAX_UNPACKED_BYTES >> 20);
            self.omit(Omitted::Other(plain_path(path)), &reason);
        }
        fits
    }

    #[doc(hidden)]
    pub fn has_children(&self) -> bool {
        !self.children.waiting.is_empty()
    }

    #[doc(hidden)]
    pub fn take_children(&mut self) -> Vec<Child> {
        std::mem::take(&mut self.children.waiting)
    }

    /// A sink for a child's own reading, which has the room that this one has left.
    #[doc(hidden)]
    pub fn for_child(&self) -> Sink<'static> {
        let mut sink = Sink::new(&|_| {});
        (sink.children.count, sink.children.bytes) = (self.children.count, self.children.bytes);
        sink
    }

    /// Takes over a child's pictures, omissions and use of room. Gives its pages, to be written here.
    #[doc(hidden)]
    pub fn adopt(&mut self, path: &str, child: Sink<'_>) -> Vec<(Label, String)> {
        (self.children.count, self.children.bytes) = (child.children.count, child.children.bytes);
        for omission in &child.outline.omissions {
            let what = match &omission.what {
                Omitted::Pages { first, last } if first == last => format!("page {first} of {path}"),
                Omitted::Pages { first, last } => format!("pages {first}-{last} of {path}"),
                Omitted::Other(words) => format!("{words}, in {path}"),
            };
            self.omit(Omitted::Other(what), &omission.reason);
        }
        let marks: Vec<String> = child.pictures.iter().map(|bytes| self.picture(bytes)).collect();
        let mut text = String::with_capacity(child.text.len());
        let mut copied = 0;
        for mark in &child.outline.pictures {
            text.extend([&child.text[copied..mark.at as usize], &marks[mark.number - 1]]);
            copied = mark.at as usize + format!("[Picture {}]", mark.number).len();
        }
        text += &child.text[copied..];
        let labels = child.outline.pages.into_iter().map(|page| page.label).chain(std::iter::repeat(Label::Page));
        labels.zip(text.split(super::FORM_FEED).map(str::to_owned)).collect()
    }

    /// How many pages there are so far, and whether any has text.
    #[doc(hidden)]
    pub fn extent(&self) -> (usize, bool) {
        (self.page_count, !self.text.trim().is_empty())
    }
}

fn plain_path(path: &str) -> String {
    let hides =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | PLACEHOLDER);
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
