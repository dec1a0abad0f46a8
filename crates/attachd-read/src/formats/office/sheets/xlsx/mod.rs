//! Excel's XML workbooks. A sheet is read a cell at a time. See ECMA-376, part 1, section 18.

mod extras;
mod looks;

use std::io::BufRead;

use attachd_core::{
    Cause, Omitted, Result, Sink,
    document::{Address, Cells},
};

pub(super) use self::extras::add_drawings;
use super::{
    super::{
        drawing::theme::Theme,
        package::{Links, Package},
    },
    Book, Sheet,
    style::{Styles, Text, Value, truth},
};
use crate::formats::{
    colour::Colour,
    xml::{Element, Stream},
};

/// Further tables that a sheet declares are found by their looks.
const MAX_TABLES: usize = 100;
const FILLED_FORMULA: &str = "(the formula above, filled down or across)";

pub(crate) fn read(package: &Package<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let path = package.main("xl/workbook.xml");
    let workbook = package.part(&path)?;
    let links = package.links(&path);
    let is_1904 = workbook.at("workbookPr").is_some_and(|it| it.is("date1904"));
    let is_uncalculated = workbook.at("calcPr").is_some_and(|it| it.is("fullCalcOnLoad"));
    let styles = package.linked_part(&links, "styles", sink);
    // A table's style, or a condition, may fill any cell.
    let has_other_fills =
        package.has("xl/tables/table1.xml") || styles.at("dxfs").is_some_and(|it| it.find("fill").is_some());
    let paper = (!has_other_fills).then_some(Colour::WHITE);
    let styles = looks::styles(&styles, is_1904, &Theme::read(package, &links), paper);
    let strings = match links.of_kind("sharedStrings").find(|path| package.has(path)) {
        Some(path) => package.stream(path, looks::shared_strings)?,
        None => Vec::new(),
    };
    let people = package.linked_part(&links, "person", sink);
    let entries: Vec<&Element> = workbook.at("sheets").into_iter().flat_map(|it| it.all("sheet")).collect();
    let mut book = Book::default();
    for (entry, done) in entries.iter().zip(1..) {
        let name = entry.attr("name").unwrap_or_default().to_owned();
        let is_hidden = entry.attr("state").is_some_and(|state| state != "visible");
        let mut sheet = Sheet { name, is_hidden, ..Sheet::default() };
        match links.named_by(entry, "id").map(|link| &link.target).filter(|path| package.has(path)) {
            Some(path) => {
                let links = package.links(path);
                let mut reader = Reader {
                    sheet: &mut sheet,
                    styles: &styles,
                    strings: &strings,
                    links: &links,
                    is_uncalculated,
                    next: Address::default(),
                };
                package.stream(path, |stream| reader.read(stream))?;
                let tables = links.of_kind("table").take(MAX_TABLES).filter_map(|path| package.part(path).ok());
                sheet.tables = tables.filter_map(|table| Cells::parse(table.attr("ref")?)).collect();
                add_drawings(&mut sheet, package, &links, sink);
                extras::add_comments(&mut sheet, package, &links, &people, sink);
            }
            None => {
                let what = Omitted::Other(format!("the sheet {}", sheet.name));
                sink.omit_for(Cause::Damaged, what, "it is missing from the file");
            }
        }
        book.add(sheet, sink);
        sink.progress(done, entries.len());
    }
    Ok(())
}

struct Reader<'a> {
    sheet: &'a mut Sheet,
    styles: &'a Styles,
    strings: &'a [Text],
    links: &'a Links,
    /// The workbook asks to be calculated when it is opened.
    is_uncalculated: bool,
    /// Rows and cells need not say where they are.
    next: Address,
}

impl Reader<'_> {
    fn read(&mut self, mut stream: Stream<&mut dyn BufRead>) -> Result<()> {
        let mut next_row = 0;
        while let Some(element) = stream.open()? {
            match element.name() {
                "c" => self.cell(&stream.fill(element)?)?,
                "row" => {
                    let row = element.number::<u32>("r").map_or(next_row, |number| number.saturating_sub(1));
                    self.next = Address { row, column: 0 };
                    next_row = row.saturating_add(1);
                    if element.is("hidden") || element.number::<f64>("ht") == Some(0.0) {
                        self.sheet.hidden_rows.add(row..=row);
                    }
                }
                "col" if element.is("hidden") || element.number::<f64>("width") == Some(0.0) => {
                    let column = |name| element.number::<u32>(name).unwrap_or(1).saturating_sub(1);
                    self.sheet.hidden_columns.add(column("min")..=column("max"));
                }
                "mergeCell" => self.sheet.merged.extend(element.attr("ref").and_then(Cells::parse)),
                "hyperlink" => {
                    let address = self.links.named_by(&element, "id").filter(|link| link.is_external);
                    let anchor = element.attr("location").map(|anchor| format!("#{anchor}")).unwrap_or_default();
                    let address = address.map(|link| format!("{}{anchor}", link.target));
                    let place = element.attr("ref").and_then(Cells::parse).map(|area| area.first);
                    self.sheet.links.extend(place.zip(address));
                }
                "oddHeader" | "evenHeader" | "firstHeader" => {
                    self.sheet.add_margin("Header", &stream.fill(element)?.text())
                }
                "oddFooter" | "evenFooter" | "firstFooter" => {
                    self.sheet.add_margin("Footer", &stream.fill(element)?.text())
                }
                "customSheetViews" | "extLst" => drop(stream.fill(element)?),
                _ => {}
            }
        }
        Ok(())
    }

    fn cell(&mut self, cell: &Element) -> Result<()> {
        let place = cell.attr("r").and_then(Address::parse).unwrap_or(self.next);
        self.next.column = place.column.saturating_add(1);
        let stored = cell.at("v").map(Element::text).unwrap_or_default();
        let address =
            cell.at("f").and_then(|it| Some(it.text().strip_prefix("HYPERLINK(\"")?.split_once("\",")?.0.to_owned()));
        self.sheet.links.extend(address.filter(|address| !address.contains('"')).map(|address| (place, address)));
        match cell.at("f").map(|formula| (formula.text(), formula.number("si"))) {
            Some((formula, Some(number))) => self.sheet.formulas.add_shared(place, &formula, number),
            Some((formula, None)) if !formula.is_empty() => self.sheet.formulas.add(place, &formula),
            _ => {}
        }
        let own;
        let formula;
        let value = match cell.attr("t").unwrap_or("n") {
            "inlineStr" if stored.is_empty() => {
                own = cell.at("is").map(looks::text).unwrap_or_default();
                Value::Text(&own)
            }
            // A program that does not calculate stores no result, or a zero in its place.
            kind if stored.is_empty() || (self.is_uncalculated && stored == "0" && cell.at("f").is_some()) => {
                let written = cell.at("f").filter(|_| kind != "str" || !stored.is_empty()).map(Element::text);
                formula = written.map(|it| format!("={}", if it.is_empty() { FILLED_FORMULA } else { &it }));
                Value::Word(formula.as_deref().unwrap_or_default())
            }
            "s" => stored
                .trim()
                .parse()
                .ok()
                .and_then(|index: usize| self.strings.get(index))
                .map_or(Value::Word("#REF!"), Value::Text),
            "b" => Value::Word(truth(matches!(stored.trim(), "1" | "true"))),
            "n" => stored.trim().parse().map_or(Value::Word(&stored), Value::Number),
            "d" => Value::Date(stored.trim_end_matches('Z')),
            "e" if cell.attr("vm").is_some() => Value::Word("[A picture or a linked record, not read]"),
            "e" => Value::Word(&stored),
            _ => {
                own = Text::plain(looks::unescaped(stored));
                Value::Text(&own)
            }
        };
        self.styles.fill(&mut self.sheet.grid, place, cell.number("s").unwrap_or(0), &value)
    }
}
