//! A part of a sheet as a PDF's page, with its rows' numbers and its columns' letters.

use std::collections::HashMap;

use attachd_core::{
    Error, Result,
    document::{Address, Cells},
};
use quick_xml::{escape::escape, events::BytesStart};

use super::{
    LibreOffice, Source,
    parts::{self, Edit},
};
use crate::formats::{Package, xml::Element};

/// More cannot be read on one page.
const MAX_ROWS: u32 = 150;
const MAX_COLUMNS: u16 = 60;

impl LibreOffice {
    /// The first page has the `cells` of the sheet with this number, from 1, or else its top.
    pub(crate) fn print_sheet(&self, source: Source<'_>, number: usize, cells: Option<Cells>) -> Result<Vec<u8>> {
        cells.map_or(Ok(()), check_size)?;
        let is_xlsx = Package::open(source.bytes).is_ok_and(|it| it.has("xl/workbook.xml"));
        let converted = if is_xlsx { None } else { Some(self.convert(source, "xlsx")?) };
        let bytes = converted.as_deref().unwrap_or(source.bytes);
        let package = Package::open(bytes)?;
        let sheets = parts::sheets(&package)?;
        let missing = || Error::unreadable(format!("There is no sheet {number}: the file has {}.", sheets.len()));
        let (name, path) = sheets.get(number.wrapping_sub(1)).ok_or_else(missing)?;
        let changed = HashMap::from([
            (parts::workbook(&package), showing_only(&package, name, number - 1, cells)?),
            (path.clone(), fitted(&package, path, cells.is_some())?),
        ]);
        self.convert(Source { bytes: &parts::with_parts(bytes, &changed)?, extension: "xlsx" }, "pdf")
    }
}

fn check_size(Cells { first, last }: Cells) -> Result<()> {
    if last.row.abs_diff(first.row) >= MAX_ROWS || last.column.abs_diff(first.column) >= MAX_COLUMNS {
        return Err(Error::unreadable(format!("A range has at most {MAX_ROWS} rows and {MAX_COLUMNS} columns.")));
    }
    Ok(())
}

/// The workbook's part, with every other sheet hidden, and `cells` as the only area that is printed.
fn showing_only(package: &Package<'_>, name: &str, index: usize, cells: Option<Cells>) -> Result<Vec<u8>> {
    let absolute = |address: Address| {
        let written = address.to_string();
        let (letters, digits) = written.split_at(written.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
        format!("${letters}${digits}")
    };
    let area = cells.map(|it| format!("'{}'!{}:{}", name.replace('\'', "''"), absolute(it.first), absolute(it.last)));
    let area = area.map(|it| {
        let name = format!(r#"<definedName name="_xlnm.Print_Area" localSheetId="{index}">"#);
        format!("<definedNames>{name}{}</definedName></definedNames>", escape(it))
    });
    parts::edited(package, &parts::workbook(package), |tag| {
        let element = Element::of_tag(tag);
        match element.name() {
            "sheets" => Edit::Follow(area.clone().unwrap_or_default()),
            "workbookView" => with(tag, "activeTab", &index.to_string()),
            "sheet" => with(tag, "state", if element.attr("name") == Some(name) { "visible" } else { "hidden" }),
            "definedName" if element.attr("name").is_some_and(|it| it.starts_with("_xlnm.Print_")) => gone(),
            _ => Edit::Keep,
        }
    })
}

/// A sheet's part, as wide as one page. A range is also as high as one.
fn fitted(package: &Package<'_>, path: &str, is_range: bool) -> Result<Vec<u8>> {
    let setup = format!(
        r#"<sheetPr><pageSetUpPr fitToPage="1"/></sheetPr><printOptions headings="1" gridLines="1"/>
        <pageMargins left="0.1" right="0.1" top="0.1" bottom="0.1" header="0" footer="0"/>
        <pageSetup orientation="landscape" fitToWidth="1" fitToHeight="{}"/>"#,
        u8::from(is_range)
    );
    parts::edited(package, path, |tag| match Element::of_tag(tag).name() {
        "worksheet" => Edit::Open(tag.to_owned(), setup.clone()),
        "sheetPr" | "printOptions" | "pageMargins" | "pageSetup" | "headerFooter" | "rowBreaks" | "colBreaks" => gone(),
        _ => Edit::Keep,
    })
}

fn with(tag: &BytesStart<'_>, name: &str, value: &str) -> Edit {
    Edit::Open(parts::with_attribute(tag, name, value), String::new())
}

fn gone() -> Edit {
    Edit::Replace(String::new())
}
