//! A chart's data, from the table that is saved with it.

use std::collections::BTreeMap;

use attachd_core::document::Address;

use super::super::drawing::{Chart, Series};
use crate::formats::{flow::one_line, xml::Element};

type Points = BTreeMap<usize, String>;

struct Table<'a>(Vec<Vec<&'a Element>>);

pub(super) fn read(chart: &Element) -> Chart {
    let table = Table(chart.within("table-row").map(|row| row.all("table-cell").collect()).collect());
    let range =
        |element: Option<&Element>, name| element.and_then(|it| table.range(it.attr(name)?)).unwrap_or_default();
    let categories = range(chart.find("categories"), "cell-range-address");
    let series = |source: &Element| {
        let mut domains: Vec<Points> = source.all("domain").map(|it| range(Some(it), "cell-range-address")).collect();
        let own = range(Some(source), "values-cell-range-address");
        let name = range(Some(source), "label-cell-address").into_values().collect::<Vec<_>>().join(" ");
        // A bubble's own values are its sizes.
        let level = domains.pop();
        let (values, sizes) = match domains.pop() {
            Some(upright) => (upright, own),
            None => (own, Points::new()),
        };
        Series { name, categories: level.unwrap_or_else(|| categories.clone()), values, sizes, ..Series::default() }
    };
    let mut series: Vec<Series> = chart.within("series").map(series).collect();
    if series.iter().all(|series| series.values.is_empty()) {
        series = table.columns();
    }
    let kind = |element: &Element| Some(element.attr("class")?.rsplit(':').next()?.replace("circle", "pie"));
    Chart {
        kinds: [chart].into_iter().chain(chart.within("series")).filter_map(kind).collect(),
        title: one_line(&chart.all("title").chain(chart.all("subtitle")).map(words).collect::<Vec<_>>().join(" ")),
        axis_titles: chart.within("axis").filter_map(|axis| axis.at("title")).map(words).collect(),
        series,
    }
}

fn words(element: &Element) -> String {
    let mut lines: Vec<String> = element.within("p").map(Element::text).collect();
    lines.retain(|line| line != "NaN");
    one_line(&lines.join(" "))
}

impl Table<'_> {
    /// An address is in this table, or is of the sheet's cells that a cell here says it was copied from.
    fn range(&self, address: &str) -> Option<Points> {
        let (first, last) = address.split_once(':').unwrap_or((address, address));
        let [first, last] = [first, last].map(|end| Address::parse(end.rsplit('.').next()?));
        let (first, last) = first.zip(last)?;
        let (row, column) = if address.starts_with("local-table") {
            (first.row as usize, usize::from(first.column))
        } else {
            let is_copy = |cell: &&Element| cell.find("desc").is_some_and(|source| source.text() == address);
            self.0.iter().enumerate().find_map(|(row, cells)| Some((row, cells.iter().position(is_copy)?)))?
        };
        let cells: Vec<&Element> = if first.row == last.row {
            self.0
                .get(row)?
                .iter()
                .skip(column)
                .take(usize::from(last.column.abs_diff(first.column)) + 1)
                .copied()
                .collect()
        } else {
            let rows = self.0.iter().skip(row).take(last.row.abs_diff(first.row) as usize + 1);
            rows.filter_map(|cells| cells.get(column).copied()).collect()
        };
        Some(cells.into_iter().map(words).enumerate().collect())
    }

    fn columns(&self) -> Vec<Series> {
        let Some((header, body)) = self.0.split_first() else { return Vec::new() };
        let column =
            |index: usize| body.iter().filter_map(|row| row.get(index).copied()).map(words).enumerate().collect();
        let series = |(index, name): (usize, &&Element)| Series {
            name: words(name),
            categories: column(0),
            values: column(index),
            ..Series::default()
        };
        header.iter().enumerate().skip(1).map(series).collect()
    }
}
