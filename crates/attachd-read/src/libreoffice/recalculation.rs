//! Gives a workbook's formulas their results.
//!
//! Only the results are taken from LibreOffice's copy, since it does not save every chart and style as it found it.

use std::collections::HashMap;

use attachd_core::Result;
use quick_xml::escape::escape;

use super::{
    LibreOffice, Source,
    parts::{self, Edit},
};
use crate::formats::{Package, xml::Element};

/// A formula's, as a sheet's part stores it.
struct Outcome {
    kind: String,
    value: String,
}

impl LibreOffice {
    /// The xlsx with its results. Nothing, if it has no formulas.
    pub(crate) fn recalculate(&self, bytes: &[u8]) -> Result<Option<Vec<u8>>> {
        let package = Package::open(bytes)?;
        let mut sheets = Vec::new();
        for (name, path) in parts::sheets(&package)? {
            let stale = outcomes(&package, &path)?;
            sheets.extend((!stale.is_empty()).then_some((name, path, stale)));
        }
        if sheets.is_empty() {
            return Ok(None);
        }
        let copy = self.convert(Source { bytes, extension: "xlsx" }, "xlsx")?;
        let copy = Package::open(&copy)?;
        let copied: HashMap<String, String> = parts::sheets(&copy)?.into_iter().collect();
        let mut changed = HashMap::new();
        for (name, path, stale) in sheets {
            let Some(copied) = copied.get(&name) else { continue };
            let mut fresh = outcomes(&copy, copied)?;
            fresh.retain(|address, _| stale.contains_key(address));
            changed.insert(path.clone(), with_outcomes(&package, &path, &fresh)?);
        }
        parts::with_parts(bytes, &changed).map(Some)
    }
}

/// Those of a sheet's formulas, by their cells.
fn outcomes(package: &Package<'_>, path: &str) -> Result<HashMap<String, Outcome>> {
    package.stream(path, |mut stream| {
        let mut found = HashMap::new();
        while let Some(element) = stream.open()? {
            if element.name() != "c" {
                continue;
            }
            let cell = stream.fill(element)?;
            if let Some(address) = cell.at("f").and(cell.attr("r")) {
                let value = cell.at("v").map(Element::text).unwrap_or_default();
                found.insert(address.to_owned(), Outcome { kind: cell.attr("t").unwrap_or("n").to_owned(), value });
            }
        }
        Ok(found)
    })
}

/// Programs store a value, even an empty one, after each formula. It is that which is replaced.
fn with_outcomes(package: &Package<'_>, path: &str, outcomes: &HashMap<String, Outcome>) -> Result<Vec<u8>> {
    let mut open: Option<&Outcome> = None;
    parts::edited(package, path, |tag| {
        let element = Element::of_tag(tag);
        if element.name() == "c" {
            open = element.attr("r").and_then(|address| outcomes.get(address));
        }
        match (element.name(), open) {
            ("c", Some(outcome)) => Edit::Open(parts::with_attribute(tag, "t", &outcome.kind), String::new()),
            ("v", Some(outcome)) => Edit::Replace(format!("<{0}>{1}</{0}>", tag.name().0, escape(&outcome.value))),
            _ => Edit::Keep,
        }
    })
}
