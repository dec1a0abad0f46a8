//! The list of a file's members, and their pages after it.

use attachd_core::{
    Label, Sink,
    document::{Block, Row, Text},
};

use super::Entry;

pub(super) fn write(entries: Vec<Entry>, sink: &mut Sink<'_>) {
    let mut rows = vec![Row::header(["Path", "Type", "Bytes", "Text"])];
    for Entry { path, mime_type, size, reading, .. } in &entries {
        let count = reading.as_ref().map_or(0, |reading| reading.page_count());
        let first = sink.list_member(path, mime_type, *size, count);
        let state = match (reading, count) {
            (Err(reason), _) => format!("not read: {reason}"),
            (_, 0) => "none".to_owned(),
            (_, 1) => format!("page {first}"),
            _ => format!("pages {first}-{}", first + count - 1),
        };
        rows.push(Row::of([path, mime_type.as_str(), &size.to_string(), &state]));
    }
    sink.start_page(Label::Page);
    sink.block(&Block::heading(1, Text::added(&format!("Files within this one: {}", entries.len()))));
    sink.block(&Block::table(rows));
    for Entry { reading, page_pictures, .. } in entries {
        reading.into_iter().for_each(|reading| sink.append_member(reading, &|page| page_pictures.get(&page).cloned()));
    }
}
