//! Workbooks. calamine reads them, because anydoc drops hidden sheets and filtered rows without a
//! word, and refuses sheets of more than some 600,000 cells.

use std::{borrow::Cow, collections::HashMap, io::Cursor};

use attachd_core::{Error, Result};
use calamine::{Data, ExcelDateTime, Range, Reader, SheetType, SheetVisible, open_workbook_auto_from_rs};

use super::{
    damaged, locked,
    package::{Package, attribute, named, words},
    word::{annotations, comment, comment_list},
};
use crate::formats::table::Table;

/// Finding formulas takes a second pass. Only programs write them without values, in small files.
const FORMULA_FILE_BYTES: usize = 1 << 20;

pub(super) fn read(bytes: &[u8], package: Option<&mut Package<'_>>) -> Result<String> {
    let mut book = open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| why_not(bytes))?;
    let mut comments = package.map(comments).unwrap_or_default();
    let (mut pages, mut has_cells) = (Vec::new(), false);
    for sheet in book.sheets_metadata().to_vec().into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let mut cells = book.worksheet_range(&sheet.name).map_err(|_| damaged())?;
        if bytes.len() <= FORMULA_FILE_BYTES {
            cells = with_bare_formulas(cells, &book.worksheet_formula(&sheet.name).unwrap_or_default());
        }
        let table = render(&cells);
        has_cells |= !table.is_empty();
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { " (hidden)" };
        let comments = comment_list("\n### Comments", &comments.remove(&sheet.name).unwrap_or_default());
        pages.push(format!(
            "## {}{hidden}\n\n{}{comments}",
            sheet.name,
            if table.is_empty() { "(empty)\n" } else { &table }
        ));
    }
    Ok(if has_cells { pages.join("\u{c}") } else { String::new() })
}

/// Opening as any kind hides the cause.
fn why_not(bytes: &[u8]) -> Error {
    let is_locked = matches!(calamine::Xls::new(Cursor::new(bytes)), Err(calamine::XlsError::Password))
        || matches!(calamine::Ods::new(Cursor::new(bytes)), Err(calamine::OdsError::Password));
    if is_locked { locked() } else { damaged() }
}

fn with_bare_formulas(cells: Range<Data>, formulas: &Range<String>) -> Range<Data> {
    let place = |start: Option<(u32, u32)>, row: usize, column: usize| {
        start.map_or((0, 0), |(top, left)| (top + row as u32, left + column as u32))
    };
    let is_bare = |at: (u32, u32)| cells.get_value(at).is_none_or(|value| *value == Data::Empty);
    let bare = formulas
        .used_cells()
        .map(|(row, column, formula)| (place(formulas.start(), row, column), formula))
        .filter(|(at, _)| is_bare(*at));
    let mut all: Vec<_> =
        bare.map(|(at, formula)| calamine::Cell::new(at, Data::String(format!("={formula}")))).collect();
    if all.is_empty() {
        return cells;
    }
    all.extend(
        cells
            .used_cells()
            .map(|(row, column, value)| calamine::Cell::new(place(cells.start(), row, column), value.clone())),
    );
    all.sort_by_key(calamine::Cell::get_position);
    Range::from_sparse(all).unwrap_or(cells)
}

/// The cells as a table, without the columns that are empty.
fn render(cells: &Range<Data>) -> String {
    let mut is_used = vec![false; cells.width()];
    cells.used_cells().for_each(|(_, column, _)| is_used[column] = true);
    let mut table = Table::new(is_used.iter().filter(|used| **used).count());
    for row in cells.rows() {
        table
            .push(&row.iter().zip(&is_used).filter(|(_, used)| **used).map(|(cell, _)| show(cell)).collect::<Vec<_>>());
    }
    table.finish()
}

fn show(cell: &Data) -> Cow<'_, str> {
    match cell {
        Data::String(text) => text.into(),
        // Excel shows 15 digits, so 0.1 + 0.2 is 0.3.
        Data::Float(number) if number.fract() != 0.0 => {
            format!("{number:.14e}").parse().unwrap_or(*number).to_string().into()
        }
        Data::Bool(true) => "TRUE".into(),
        Data::Bool(false) => "FALSE".into(),
        Data::DateTime(moment) => show_moment(moment).into(),
        Data::DateTimeIso(moment) => moment.trim_end_matches("T00:00:00").replace('T', " ").into(),
        Data::DurationIso(span) => span.trim_start_matches("PT").trim_end_matches('S').replace(['H', 'M'], ":").into(),
        other => other.to_string().into(),
    }
}

/// In ISO 8601, which no reader can take for another date.
fn show_moment(moment: &ExcelDateTime) -> String {
    if moment.is_duration() || moment.as_f64() < 1.0 {
        let (sign, seconds) =
            (if moment.as_f64() < 0.0 { "-" } else { "" }, (moment.as_f64().abs() * 86_400.0).round() as u64);
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}").trim_end_matches(" 00:00:00").to_owned()
}

/// Each sheet's comments, by its name.
fn comments(package: &mut Package<'_>) -> HashMap<String, Vec<String>> {
    const MAIN: &str = "xl/workbook.xml";
    if package.text("content.xml").is_some_and(|content| content.contains(":annotation")) {
        return package.xml("content.xml", |root| {
            named(root, "table")
                .filter_map(|sheet| Some((attribute(sheet, "name")?.to_owned(), annotations(sheet))))
                .collect()
        });
    }
    let paths: HashMap<String, String> = package.related(MAIN, "/worksheet").into_iter().collect();
    let sheets: Vec<(String, String)> = package.xml(MAIN, |root| {
        named(root, "sheet")
            .filter_map(|sheet| {
                Some((attribute(sheet, "name")?.to_owned(), paths.get(attribute(sheet, "id")?)?.clone()))
            })
            .collect()
    });
    let read = |root: roxmltree::Node<'_, '_>| -> Vec<String> {
        // Excel writes each threaded comment here too, behind a paragraph about older versions.
        let text = |node| {
            Some(words(node))
                .map(|text| text.split_once("linkid=870924 Comment: ").map_or(&*text, |(_, rest)| rest).to_owned())
        };
        named(root, "comment")
            .filter_map(|node| Some(comment(None, attribute(node, "ref").map(str::to_owned), &text(node)?)))
            .collect()
    };
    let mut of_sheet =
        |path: &str| package.related(path, "/comments").iter().flat_map(|(_, part)| package.xml(part, read)).collect();
    sheets.into_iter().map(|(name, path)| (name, of_sheet(&path))).collect()
}
