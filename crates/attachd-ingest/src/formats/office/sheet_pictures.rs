//! The pictures that lie on a workbook's sheets.

use std::collections::HashMap;

use attachd_core::Sink;
use roxmltree::Node;

use super::{
    package::{Package, attribute, named},
    sheets::sheet_parts,
};
use crate::formats::pictures;

/// A picture, by the part that holds it.
struct Placed {
    sheet: String,
    path: String,
    /// Its top row, from 1.
    row: Option<usize>,
}

/// For each sheet, by its name, a line for each of its pictures.
pub(super) fn marks(package: &mut Package<'_>, sink: &mut Sink<'_>) -> HashMap<String, String> {
    let mut lines: HashMap<String, String> = HashMap::new();
    if !package.has_media() {
        return lines;
    }
    let mut placed = package.xml("content.xml", of_ods);
    placed.extend(of_xlsx(package));
    for Placed { sheet, path, row } in placed {
        if let Some(mark) = package.bytes(&path).and_then(|bytes| pictures::mark(&bytes, sink)) {
            let place = row.map(|row| format!(" at row {row}")).unwrap_or_default();
            *lines.entry(sheet).or_default() += &format!("\n{mark}{place}\n");
        }
    }
    lines
}

fn of_ods(root: Node<'_, '_>) -> Vec<Placed> {
    let mut placed = Vec::new();
    for table in named(root, "table") {
        let sheet = attribute(table, "name").unwrap_or_default();
        // A frame lists the forms of one picture, and the last is the one that any program can show.
        for image in named(table, "frame").filter_map(|frame| named(frame, "image").last()) {
            let path = attribute(image, "href").unwrap_or_default().trim_start_matches("./");
            placed.push(Placed { sheet: sheet.to_owned(), path: path.to_owned(), row: None });
        }
    }
    placed
}

fn of_xlsx(package: &mut Package<'_>) -> Vec<Placed> {
    let mut placed = Vec::new();
    for sheet in sheet_parts(package) {
        for (_, drawing) in package.related(&sheet.path, "/drawing") {
            let paths: HashMap<String, String> = package.related(&drawing, "/image").into_iter().collect();
            let place = |blip: Node<'_, '_>| {
                let path = paths.get(attribute(blip, "embed")?)?.clone();
                Some(Placed { sheet: sheet.name.clone(), path, row: top_row(blip) })
            };
            placed.extend(package.xml(&drawing, |root| named(root, "blip").filter_map(place).collect::<Vec<_>>()));
        }
    }
    placed
}

fn top_row(blip: Node<'_, '_>) -> Option<usize> {
    let anchor = blip.ancestors().find(|node| node.tag_name().name().ends_with("Anchor"))?;
    named(anchor, "row").next()?.text()?.trim().parse::<usize>().ok()?.checked_add(1)
}
