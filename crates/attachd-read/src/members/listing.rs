//! The list of a file's members, and their pages after it.

use attachd_core::{Label, Member, Sink};

use super::Entry;
use crate::formats::table::write_row;

const MEMBER_HEADING: &str = "# File: ";
const COLUMNS: [&str; 4] = ["Path", "Type", "Bytes", "Text"];

impl Entry {
    /// An archive has none of its own.
    fn written_pages(&self) -> &[(Label, String)] {
        self.pages
            .as_deref()
            .ok()
            .filter(|pages| pages.iter().any(|(_, text)| !text.trim().is_empty()))
            .unwrap_or_default()
    }
}

pub(super) fn write(entries: Vec<Entry>, sink: &mut Sink<'_>) -> Vec<Member> {
    let mut members = Vec::new();
    let mut next_page = sink.extent().0 + 2;
    let mut listing = format!("# Files within this one: {}\n\n", entries.len());
    write_row(&mut listing, COLUMNS, COLUMNS.len());
    write_row(&mut listing, ["---"; COLUMNS.len()], COLUMNS.len());
    for entry in &entries {
        let count = entry.written_pages().len();
        let state = match (&entry.pages, count) {
            (Err(reason), _) => format!("not read: {reason}"),
            (_, 0) => "none".to_owned(),
            (_, 1) => format!("page {next_page}"),
            _ => format!("pages {next_page}-{}", next_page + count - 1),
        };
        write_row(
            &mut listing,
            [&entry.path, entry.mime_type.as_str(), &entry.size.to_string(), &state],
            COLUMNS.len(),
        );
        members.push(Member::new(
            entry.path.clone(),
            entry.mime_type.clone(),
            entry.size,
            next_page..next_page + count,
        ));
        next_page += count;
    }
    sink.page(Label::Page, &listing);
    for entry in entries {
        let pages = entry.written_pages();
        for ((label, text), number) in pages.iter().zip(1..) {
            let page = if pages.len() > 1 { format!(", page {number}") } else { String::new() };
            let end = if text.ends_with('\n') { "" } else { "\n" };
            sink.page(label.clone(), &format!("{MEMBER_HEADING}{}{page}\n\n{text}{end}", entry.path));
        }
    }
    members
}
