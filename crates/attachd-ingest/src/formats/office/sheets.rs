//! Workbooks. calamine reads them, because anydoc drops hidden sheets and filtered rows without a
//! word, and refuses sheets of more than some 600,000 cells.

use std::{borrow::Cow, collections::HashMap, io::Cursor};

use attachd_core::{Error, Label, Omitted, Result, Sink};
use calamine::{Data, ExcelDateTime, Range, Reader, SheetType, SheetVisible, open_workbook_auto_from_rs};
use roxmltree::Node;

use super::{
    damaged, locked,
    package::{Package, attribute, named, words},
    sheet_pictures,
    word::{annotations, comment, comment_list},
};
use crate::formats::table::Table;

/// Finding formulas takes a second pass. Only programs write them without values, in small files.
const FORMULA_FILE_BYTES: usize = 1 << 20;

pub(super) fn read(bytes: &[u8], mut package: Option<&mut Package<'_>>, sink: &mut Sink<'_>) -> Result<()> {
    let mut book = open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| why_not(bytes))?;
    let mut pictures = package.as_mut().map(|package| sheet_pictures::marks(package, sink)).unwrap_or_default();
    let mut comments = package.map(comments).unwrap_or_default();
    let mut pages = Vec::new();
    let mut has_content = !pictures.is_empty();
    for sheet in book.sheets_metadata().to_vec() {
        if sheet.typ != SheetType::WorkSheet {
            sink.omit(Omitted::Other(format!("the sheet {}", sheet.name)), "it has a chart or a program, and no cells");
            continue;
        }
        let mut cells = book.worksheet_range(&sheet.name).map_err(|_| damaged())?;
        if bytes.len() <= FORMULA_FILE_BYTES {
            cells = with_bare_formulas(cells, &book.worksheet_formula(&sheet.name).unwrap_or_default());
        }
        let table = render(&cells);
        has_content |= !table.is_empty();
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { " (hidden)" };
        let comments = comment_list("\n### Comments", &comments.remove(&sheet.name).unwrap_or_default());
        let body = if table.is_empty() { "(empty)\n" } else { table.as_str() };
        let pictures = pictures.remove(&sheet.name).unwrap_or_default();
        let text = format!("## {}{hidden}\n\n{body}{pictures}{comments}", sheet.name);
        pages.push((Label::Sheet(sheet.name), text));
    }
    if has_content {
        for (label, text) in pages {
            sink.page(label, &text);
        }
    }
    Ok(())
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
    let mut all = Vec::new();
    for (row, column, formula) in formulas.used_cells() {
        let at = place(formulas.start(), row, column);
        if is_bare(at) {
            all.push(calamine::Cell::new(at, Data::String(format!("={formula}"))));
        }
    }
    if all.is_empty() {
        return cells;
    }
    for (row, column, value) in cells.used_cells() {
        all.push(calamine::Cell::new(place(cells.start(), row, column), value.clone()));
    }
    all.sort_by_key(calamine::Cell::get_position);
    Range::from_sparse(all).unwrap_or(cells)
}

/// The cells as a table, without the columns that are empty.
fn render(cells: &Range<Data>) -> String {
    let mut is_used = vec![false; cells.width()];
    for (_, column, _) in cells.used_cells() {
        is_used[column] = true;
    }
    let mut table = Table::new(is_used.iter().filter(|used| **used).count());
    for row in cells.rows() {
        let kept = row.iter().zip(&is_used).filter(|(_, used)| **used);
        let shown: Vec<_> = kept.map(|(cell, _)| show(cell)).collect();
        table.push(&shown);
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
        let sign = if moment.as_f64() < 0.0 { "-" } else { "" };
        let seconds = (moment.as_f64().abs() * 86_400.0).round() as u64;
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}").trim_end_matches(" 00:00:00").to_owned()
}

/// Each sheet's comments, by its name.
fn comments(package: &mut Package<'_>) -> HashMap<String, Vec<String>> {
    if package.text("content.xml").is_some_and(|content| content.contains(":annotation")) {
        return package.xml("content.xml", comments_of_ods);
    }
    let mut by_sheet = HashMap::new();
    for sheet in sheet_parts(package) {
        let mut comments: Vec<String> = Vec::new();
        for (_, part) in package.related(&sheet.path, "/comments") {
            comments.extend(package.xml(&part, comments_of_part));
        }
        by_sheet.insert(sheet.name, comments);
    }
    by_sheet
}

fn comments_of_ods(root: Node<'_, '_>) -> HashMap<String, Vec<String>> {
    named(root, "table").filter_map(|sheet| Some((attribute(sheet, "name")?.to_owned(), annotations(sheet)))).collect()
}

/// Where a sheet is in an Excel package.
pub(super) struct SheetPart {
    pub(super) name: String,
    pub(super) path: String,
}

pub(super) fn sheet_parts(package: &mut Package<'_>) -> Vec<SheetPart> {
    const MAIN: &str = "xl/workbook.xml";
    let paths: HashMap<String, String> = package.related(MAIN, "/worksheet").into_iter().collect();
    let part_of = |sheet: Node<'_, '_>| {
        let name = attribute(sheet, "name")?.to_owned();
        let path = paths.get(attribute(sheet, "id")?)?.clone();
        Some(SheetPart { name, path })
    };
    package.xml(MAIN, |root| named(root, "sheet").filter_map(part_of).collect())
}

fn comments_of_part(root: Node<'_, '_>) -> Vec<String> {
    let mut comments = Vec::new();
    for node in named(root, "comment") {
        let whole = words(node);
        // Excel writes each threaded comment here too, behind a paragraph about older versions.
        let text = whole.split_once("linkid=870924 Comment: ").map_or(whole.as_str(), |(_, rest)| rest);
        let cell = attribute(node, "ref").map(str::to_owned);
        comments.push(comment(None, cell, text));
    }
    comments
}
