//! The XML spreadsheets of Excel 2003, which many programs still export under the name `.xls`.

use std::{collections::HashMap, rc::Rc};

use attachd_core::{
    Result, Sink,
    document::{self, Address, Cells},
};
use jiff::civil::{DateTime, date};

use super::{Book, Content, Format, Sheet, style::truth};
use crate::formats::{
    flow::{Comment, Look},
    xml::{self, Element, Stream},
};

#[derive(Clone, Default)]
struct Style {
    format: Rc<Format>,
    look: Look,
}

impl Style {
    /// `earlier` has its parent, if it has one.
    fn of(source: &Element, earlier: &HashMap<String, Self>) -> Self {
        let mut style = source.attr("Parent").and_then(|id| earlier.get(id)).cloned().unwrap_or_default();
        if let Some(name) = source.at("NumberFormat").and_then(|it| it.attr("Format")) {
            style.format = format(name).into();
        }
        if let Some(font) = source.at("Font") {
            style.look = Look { is_bold: font.is("Bold"), is_struck: font.is("StrikeThrough"), ..Look::default() };
        }
        style
    }
}

pub(crate) fn read(text: &str, sink: &mut Sink<'_>) -> Result<()> {
    let mut stream = Stream::new(text.as_bytes());
    let mut styles = HashMap::new();
    let mut book = Book::default();
    let mut open: Option<Sheet> = None;
    let mut next = Address::default();
    while let Some(element) = stream.open()? {
        match (element.name(), &mut open) {
            ("Style", _) => {
                let style = stream.fill(element)?;
                styles.insert(style.attr("ID").unwrap_or_default().to_owned(), Style::of(&style, &styles));
            }
            ("Worksheet", _) => {
                let sheet = Sheet { name: element.attr("Name").unwrap_or_default().to_owned(), ..Sheet::default() };
                open.replace(sheet).into_iter().for_each(|done| book.add(done, sink));
                next = Address::default();
            }
            ("Visible", Some(sheet)) => sheet.is_hidden = stream.fill(element)?.text().contains("Hidden"),
            ("Column", Some(sheet)) => {
                let first = index(&element).unwrap_or(next.column);
                let last = first.saturating_add(element.number("Span").unwrap_or(0));
                next.column = last.saturating_add(1);
                if element.is("Hidden") {
                    sheet.hidden_columns.add(first.into()..=last.into());
                }
            }
            ("Row", Some(sheet)) => {
                let row = element.number::<u32>("Index").map_or(next.row, |number| number.saturating_sub(1));
                next.row = row.saturating_add(element.number("Span").unwrap_or(0)).saturating_add(1);
                if element.is("Hidden") {
                    sheet.hidden_rows.add(row..=next.row - 1);
                }
                add_row(&stream.fill(element)?, row, &styles, sheet)?;
            }
            _ => {}
        }
    }
    book.add(open.ok_or_else(xml::damaged)?, sink);
    Ok(())
}

fn index(element: &Element) -> Option<u16> {
    element.number::<u16>("Index")?.checked_sub(1)
}

fn format(name: &str) -> Format {
    let code = match name {
        "Percent" => "0.00%",
        "Fixed" => "0.00",
        "Standard" | "Currency" => "#,##0.00",
        "Euro Currency" => "€#,##0.00",
        "Short Time" | "Medium Time" | "Long Time" => "h:mm:ss",
        name if name.chars().all(|it| it.is_alphabetic() || " /".contains(it)) => "General",
        code => code,
    };
    Format::of_code(code, false)
}

/// A time or a duration is stored as a moment in the first weeks of 1900. Gives its length in days.
fn days(stored: &str) -> Option<f64> {
    const SECONDS_A_DAY: f64 = 86_400.0;
    let since = stored.trim().parse::<DateTime>().ok()?.duration_since(date(1899, 12, 31).into());
    Some(since.as_secs_f64() / SECONDS_A_DAY).filter(|days| (0.0..60.0).contains(days))
}

fn add_row(source: &Element, row: u32, styles: &HashMap<String, Style>, sheet: &mut Sheet) -> Result<()> {
    let usual = Style::default();
    let mut next_column = 0;
    for cell in source.all("Cell") {
        let first = Address { row, column: index(cell).unwrap_or(next_column) };
        let last = Address {
            row: row.saturating_add(cell.number("MergeDown").unwrap_or(0)),
            column: first.column.saturating_add(cell.number("MergeAcross").unwrap_or(0)),
        };
        next_column = last.column.saturating_add(1);
        sheet.merged.extend((first != last).then_some(Cells { first, last }));
        sheet.links.extend(cell.attr("HRef").map(|address| (first, address.to_owned())));
        for note in cell.all("Comment") {
            let author = note.attr("Author").unwrap_or_default().to_owned();
            sheet.comments.push(Comment { author, place: first.to_string(), text: note.text().into() });
        }
        let Some(data) = cell.at("Data") else { continue };
        let stored = data.text();
        let Style { format, look } = cell.attr("StyleID").and_then(|id| styles.get(id)).unwrap_or(&usual);
        let content = match (data.attr("Type"), stored.trim().parse()) {
            (Some("Number"), Ok(number)) => format.show(number),
            (Some("DateTime"), _) => days(&stored).map_or_else(|| Content::date("", &stored), |days| format.show(days)),
            (Some("Boolean"), _) => truth(stored == "1").into(),
            _ => stored.into(),
        };
        sheet.grid.set(first, &content.styled_if(look.is_struck, document::Style::STRUCK), look.is_bold)?;
    }
    Ok(())
}
