//! A chart's data, as it was when the file was saved.

use std::collections::BTreeMap;

use super::super::sheets::Format;
use crate::formats::{
    flow::{Block, Cell, Look, Paragraph, Row, one_line},
    xml::Element,
};

#[derive(Default)]
pub(crate) struct Chart {
    /// Such as "bar".
    pub(crate) kinds: Vec<String>,
    pub(crate) title: String,
    pub(crate) axis_titles: Vec<String>,
    pub(crate) series: Vec<Series>,
}

/// Each list is by the number of the point.
#[derive(Default)]
pub(crate) struct Series {
    pub(crate) name: String,
    /// Or the values along the level axis.
    pub(crate) categories: BTreeMap<usize, String>,
    pub(crate) values: BTreeMap<usize, String>,
    pub(crate) sizes: BTreeMap<usize, String>,
    /// Labels that were typed for single points.
    pub(crate) labels: BTreeMap<usize, String>,
}

pub(super) fn read(space: &Element) -> Chart {
    let mut chart = Chart { title: space.at("chart/title").map(words).unwrap_or_default(), ..Chart::default() };
    for part in space.at("chart/plotArea").into_iter().flat_map(Element::elements) {
        if let Some(kind) = part.name().strip_suffix("Chart") {
            let is_stacked = part.val("grouping").is_some_and(|it| it.to_lowercase().contains("stacked"));
            chart.kinds.push(format!("{}{}", if is_stacked { "stacked " } else { "" }, kind.trim_end_matches("3D")));
            chart.series.extend(part.all("ser").map(|source| series(source, part)));
        }
        // The charts that came with Office 2016 keep their data apart.
        for newer in part.all("series") {
            chart.kinds.extend(newer.attr("layoutId").map(str::to_owned));
            let data =
                space.within("data").find(|data| data.attr("id").is_some() && data.attr("id") == newer.val("dataId"));
            chart.series.extend(data.map(|data| newer_series(newer, data)));
        }
        chart.axis_titles.extend(part.at("title").map(words));
    }
    chart
}

/// A title's or a name's own words, or else the cell that has them.
fn words(element: &Element) -> String {
    let lines = element.find("rich").into_iter().flat_map(|rich| rich.all("p"));
    let typed = lines.map(|line| line.within("t").map(Element::text).collect::<String>());
    let mut pieces: Vec<String> = typed.chain(element.within("v").map(Element::text)).collect();
    if pieces.is_empty() {
        pieces.extend(element.find("f").map(Element::text));
    }
    one_line(&pieces.join(" "))
}

fn series(source: &Element, plot: &Element) -> Series {
    let of_labels = source.at("dLbls/numFmt").or_else(|| plot.at("dLbls/numFmt")).filter(|it| !it.is("sourceLinked"));
    let values = ["val", "yVal"].iter().find_map(|name| source.at(name));
    let labelled =
        values.zip(of_labels.and_then(|it| it.attr("formatCode"))).map(|(values, code)| of_level(values, Some(code)));
    let points = |names: &[&str]| names.iter().find_map(|name| source.at(name)).map(points).unwrap_or_default();
    let shows_shares = source.switch("dLbls/showPercent").or_else(|| plot.switch("dLbls/showPercent")) == Some(true);
    let shares = values.filter(|_| shows_shares).map(shares);
    let label = |label: &Element| Some((label.val("idx")?.parse().ok()?, words(label.at("tx")?)));
    let from_cells = source.find("datalabelsRange").map(self::points);
    Series {
        name: source.at("tx").map(words).unwrap_or_default(),
        categories: points(&["cat", "xVal"]),
        values: labelled.filter(|it| !it.is_empty() && shares.is_none()).unwrap_or_else(|| points(&["val", "yVal"])),
        sizes: points(&["bubbleSize"]),
        labels: from_cells.or(shares).unwrap_or_else(|| source.within("dLbl").filter_map(label).collect()),
    }
}

/// Each value's part of the whole, as a pie's labels give it.
fn shares(values: &Element) -> BTreeMap<usize, String> {
    let point = |point: &Element| Some((point.number("idx")?, point.text().trim().parse::<f64>().ok()?.abs()));
    let points: Vec<(usize, f64)> = values.within("pt").filter_map(point).collect();
    let whole: f64 = points.iter().map(|(_, value)| value).sum();
    points
        .iter()
        .filter(|_| whole > 0.0)
        .map(|(index, value)| (*index, format!("{:.0}%", 100.0 * value / whole)))
        .collect()
}

fn newer_series(source: &Element, data: &Element) -> Series {
    Series {
        name: source.at("tx").map(words).unwrap_or_default(),
        categories: data.at("strDim").map(points).unwrap_or_default(),
        values: data.at("numDim").map(points).unwrap_or_default(),
        ..Series::default()
    }
}

/// A program that stores no values leaves only the cells that they come from.
fn points(source: &Element) -> BTreeMap<usize, String> {
    let mut levels: Vec<&Element> = source.within("lvl").collect();
    if levels.is_empty() {
        levels.push(source);
    }
    let mut all = of_level(levels[0], None);
    for outer in levels[1..].iter().map(|level| of_level(level, None)) {
        for (index, text) in &mut all {
            if let Some((_, group)) = outer.range(..=*index).next_back() {
                *text = format!("{group} / {text}");
            }
        }
    }
    if all.is_empty() {
        all.extend(
            source.find("f").map(|cells| (0, format!("[not saved with the chart: see the cells {}]", cells.text()))),
        );
    }
    all
}

/// `own_code` is a number format that stands over that of the cells.
fn of_level(level: &Element, own_code: Option<&str>) -> BTreeMap<usize, String> {
    let code = level.find("formatCode").map(Element::text).or_else(|| level.attr("formatCode").map(str::to_owned));
    let format = own_code.map(str::to_owned).or(code).map(|code| Format::of_code(&code, false));
    let point = |point: &Element| {
        let text = point.text();
        let shown = format.as_ref().zip(text.trim().parse().ok()).map(|(format, number)| format.show(number).words());
        Some((point.number("idx")?, shown.unwrap_or(text)))
    };
    level.within("pt").filter_map(point).collect()
}

fn row<'a>(texts: impl IntoIterator<Item = &'a str>) -> Row {
    Row::of(texts.into_iter().map(|text| Cell::of(vec![Paragraph::of(text, &Look::default()).into()])).collect())
}

fn at(points: &BTreeMap<usize, String>, index: usize) -> &str {
    points.get(&index).map_or("", String::as_str)
}

impl Chart {
    pub(crate) fn blocks(mut self) -> Vec<Block> {
        self.kinds.dedup();
        self.axis_titles.retain(|title| !title.is_empty());
        let mut heading = format!("Chart ({})", self.kinds.join(", "));
        if !self.title.is_empty() {
            heading += &format!(": {}", self.title);
        }
        if !self.axis_titles.is_empty() {
            heading += &format!("\nAxes: {}", self.axis_titles.join("; "));
        }
        for (series, number) in self.series.iter_mut().zip(1..).filter(|(series, _)| series.name.is_empty()) {
            series.name = format!("Series {number}");
        }
        let is_plain = |it: &Series| {
            it.sizes.is_empty()
                && it.labels.is_empty()
                && (it.categories.is_empty() || it.categories == self.series[0].categories)
        };
        let rows = if self.series.iter().all(is_plain) { self.by_category() } else { self.by_point() };
        vec![Paragraph::of(&heading, &Look::default()).into(), Block::Table(rows)]
    }

    fn level_axis(&self) -> &str {
        if self.kinds.iter().any(|kind| kind == "scatter" || kind == "bubble") { "X" } else { "Category" }
    }

    /// A column for each series.
    fn by_category(&self) -> Vec<Row> {
        let Some(first) = self.series.first() else { return Vec::new() };
        let mut indexes: Vec<usize> =
            self.series.iter().flat_map(|it| it.values.keys().chain(it.categories.keys())).copied().collect();
        indexes.sort_unstable();
        indexes.dedup();
        let header = row([self.level_axis()].into_iter().chain(self.series.iter().map(|it| it.name.as_str())));
        let body = indexes.into_iter().map(|index| {
            let category = first.categories.get(&index).cloned().unwrap_or_else(|| index.saturating_add(1).to_string());
            row([category.as_str()].into_iter().chain(self.series.iter().map(|it| at(&it.values, index))))
        });
        [header].into_iter().chain(body).collect()
    }

    /// A row for each point.
    fn by_point(&self) -> Vec<Row> {
        let if_any = |has: fn(&Series) -> bool, title| if self.series.iter().any(has) { title } else { "" };
        let (size, label) = (if_any(|it| !it.sizes.is_empty(), "Size"), if_any(|it| !it.labels.is_empty(), "Label"));
        let value = if self.level_axis() == "X" { "Y" } else { "Value" };
        let mut rows = vec![row(["Series", self.level_axis(), value, size, label])];
        for it in &self.series {
            let point = |(&index, value): (&usize, &String)| {
                row([&it.name, at(&it.categories, index), value, at(&it.sizes, index), at(&it.labels, index)])
            };
            rows.extend(it.values.iter().map(point));
        }
        rows
    }
}
