//! The XML spreadsheets of Excel 2003, which many programs still export under the name `.xls`.

use std::collections::HashMap;

use attachd_core::{Result, Sink};

use super::{Area, Book, Format, Place, Sheet, beside_date, style::truth};
use crate::formats::{
    flow::Comment,
    xml::{self, Element, Stream},
};

pub(in super::super) fn read(text: &str, sink: &mut Sink<'_>) -> Result<()> {
    let mut stream = Stream::new(text.as_bytes());
    let mut formats = HashMap::new();
    let mut book = Book::default();
    let mut open: Option<Sheet> = None;
    let mut next = Place::default();
    while let Some(element) = stream.open()? {
        match (element.name(), &mut open) {
            ("Style", _) => {
                let style = stream.fill(element)?;
                formats.insert(style.attr("ID").unwrap_or_default().to_owned(), format(&style));
            }
            ("Worksheet", _) => {
                let sheet = Sheet { name: element.attr("Name").unwrap_or_default().to_owned(), ..Sheet::default() };
                open.replace(sheet).into_iter().for_each(|done| book.add(done, sink));
                next = Place::default();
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
                add_row(&stream.fill(element)?, row, &formats, sheet)?;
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

fn format(style: &Element) -> Format {
    let code = match style.at("NumberFormat").and_then(|it| it.attr("Format")).unwrap_or_default() {
        "Percent" => "0.00%",
        "Fixed" => "0.00",
        "Standard" | "Currency" | "Euro Currency" => "#,##0.00",
        name if name.chars().all(|it| it.is_alphabetic() || " /".contains(it)) => "General",
        code => code,
    };
    Format::of_code(code, false)
}

fn add_row(source: &Element, row: u32, formats: &HashMap<String, Format>, sheet: &mut Sheet) -> Result<()> {
    let usual = Format::default();
    let mut next_column = 0;
    for cell in source.all("Cell") {
        let first = Place { row, column: index(cell).unwrap_or(next_column) };
        let last = Place {
            row: row.saturating_add(cell.number("MergeDown").unwrap_or(0)),
            column: first.column.saturating_add(cell.number("MergeAcross").unwrap_or(0)),
        };
        next_column = last.column.saturating_add(1);
        sheet.merged.extend((first != last).then_some(Area { first, last }));
        sheet.links.extend(cell.attr("HRef").map(|address| (first, address.to_owned())));
        for note in cell.all("Comment") {
            let author = note.attr("Author").unwrap_or_default().to_owned();
            sheet.comments.push(Comment { author, place: first.to_string(), text: note.text() });
        }
        let Some(data) = cell.at("Data") else { continue };
        let stored = data.text();
        let format = cell.attr("StyleID").and_then(|id| formats.get(id)).unwrap_or(&usual);
        let text = match (data.attr("Type"), stored.trim().parse()) {
            (Some("Number"), Ok(number)) => format.show(number),
            (Some("DateTime"), _) => beside_date("", &stored),
            (Some("Boolean"), _) => truth(stored == "1").to_owned(),
            _ => stored,
        };
        sheet.grid.set(first, &text, false)?;
    }
    Ok(())
}
