//! HTML.

use std::sync::{Arc, Mutex, PoisonError};

use attachd_core::{Error, Omitted, Result, Sink};
use htmd::{
    Element, HtmlToMarkdown,
    element_handler::{Context, HandlerResult, Handlers},
    node::Node,
    options::{BulletListMarker, Options},
};

use super::{pictures, table};

const MAX_SPAN: usize = 100;
/// A noncharacter, which stands for an image until the conversion is over.
const PLACEHOLDER: char = '\u{fdd2}';
/// A drawing with this many labels is a chart or a diagram, and no icon.
const CHART_LABELS: usize = 3;

/// Finds the bytes for an image's address, where they came with the page.
pub(super) type Enclosed<'a> = &'a dyn Fn(&str) -> Option<&'a [u8]>;

enum Image {
    Tag { source: String, alt: String, is_small: bool },
    Chart,
}

pub(super) fn to_markdown(html: &str, enclosed: Enclosed<'_>, sink: &mut Sink<'_>) -> Result<String> {
    let images = Arc::new(Mutex::new(Vec::new()));
    let found = images.clone();
    let image = move |_: &dyn Handlers, element: &Element| {
        let image = Image::of(element.node)?;
        let mut images = found.lock().unwrap_or_else(PoisonError::into_inner);
        images.push(image);
        Some(format!("{PLACEHOLDER}{}{PLACEHOLDER}", images.len() - 1).into())
    };
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(vec!["script", "style", "template", "iframe"])
        .scripting_enabled(false)
        .add_handler(vec!["table"], table)
        .add_handler(vec!["img", "svg"], image)
        .add_handler(vec!["sup", "del", "s", "strike"], marked);
    let markdown = converter.build().convert(html.replace(PLACEHOLDER, ""));
    let markdown = markdown.map_err(|_| Error::unreadable("The HTML cannot be parsed."))?;
    let images = images.lock().unwrap_or_else(PoisonError::into_inner);
    let mut text = String::new();
    for (index, piece) in markdown.split(PLACEHOLDER).enumerate() {
        match piece.parse().ok().and_then(|number: usize| images.get(number)) {
            Some(image) if index % 2 == 1 => text += &image.stand_in(enclosed, sink),
            _ => text += piece,
        }
    }
    Ok(text)
}

impl Image {
    /// `None` for an icon that is drawn in the page.
    fn of(node: &Node<'_>) -> Option<Self> {
        if node.tag_name() == Some("svg") {
            return (labels_in(node) >= CHART_LABELS).then_some(Self::Chart);
        }
        let length = |name| node.attr(name).and_then(|length| length.trim_end_matches("px").parse::<u32>().ok());
        let is_small = match (length("width"), length("height")) {
            (Some(width), Some(height)) => pictures::is_decoration(width, height),
            (Some(side), None) | (None, Some(side)) => pictures::is_decoration(2 * side, 2 * side),
            (None, None) => false,
        };
        let words = |name| node.attr(name).map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        Some(Self::Tag { source: words("src").unwrap_or_default(), alt: words("alt").unwrap_or_default(), is_small })
    }

    /// An address is of no use to a model, and nothing is fetched from it.
    fn stand_in(&self, enclosed: Enclosed<'_>, sink: &mut Sink<'_>) -> String {
        let Self::Tag { source, alt, is_small } = self else {
            return pictures::not_shown("SVG pictures are not drawn", sink);
        };
        let inline = source.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
        let inline = inline.and_then(|(_, data)| base64_simd::forgiving_decode_to_vec(data.as_bytes()).ok());
        let mark = match inline.as_deref().or_else(|| enclosed(source)) {
            _ if *is_small || source.is_empty() => None,
            Some(bytes) => pictures::mark(bytes, sink),
            None => {
                sink.omit(Omitted::Other("pictures that are only linked to".to_owned()), "links are not followed");
                None
            }
        };
        let alt = alt.replace('|', "\\|");
        match (mark, alt.is_empty()) {
            (Some(mark), true) => mark,
            (Some(mark), false) => format!("{mark} {alt}"),
            (None, true) => String::new(),
            (None, false) => format!("[Image: {alt}]"),
        }
    }
}

fn labels_in(drawing: &Node<'_>) -> usize {
    let mut labels = 0;
    let mut groups = vec![drawing.clone()];
    while let Some(group) = groups.pop() {
        labels += children(&group, &["text"]).len();
        groups.extend(children(&group, &["g", "svg"]));
    }
    labels
}

/// Without its mark, 10^6 would read as 106, and a price that is struck out as one that holds.
fn marked(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let text = handlers.walk_children_content(element.node, element.context);
    let is_figure = text.starts_with(|c: char| c.is_alphanumeric() || "-−+".contains(c));
    Some(match element.node.tag_name() {
        Some("sup") if is_figure => format!("^{text}").into(),
        Some("sup") => text.into(),
        _ => format!("~~{}~~", text.trim()).into(),
    })
}

/// The library drops the columns of a table that has no header cells, and ignores spans.
fn table(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let rows = rows_of(handlers, element.node);
    let body = if is_layout(&rows) { rows.concat().join("\n\n") } else { table::render(&rows) };
    let captions: String =
        children(element.node, &["caption"]).iter().map(|caption| content(handlers, caption) + "\n\n").collect();
    Some(format!("\n\n{captions}{}\n\n", body.trim()).into())
}

/// A table's cells, with an empty one in each place that a span covers.
fn rows_of(handlers: &dyn Handlers, table: &Node<'_>) -> Vec<Vec<String>> {
    let sections = children(table, &["thead", "tbody", "tfoot"]);
    let mut rows: Vec<Vec<String>> = Vec::new();
    // For each column, the row up to which a cell from above covers it.
    let mut covered: Vec<usize> = Vec::new();
    for row in sections.iter().flat_map(|section| children(section, &["tr"])) {
        let mut cells = Vec::new();
        for cell in children(&row, &["td", "th"]) {
            while covered.get(cells.len()).is_some_and(|&until| until > rows.len()) {
                cells.push(String::new());
            }
            let columns = cells.len()..cells.len() + span(&cell, "colspan");
            cells.push(content(handlers, &cell));
            cells.resize(columns.end, String::new());
            covered.resize(covered.len().max(columns.end), 0);
            covered[columns].fill(rows.len() + span(&cell, "rowspan"));
        }
        rows.push(cells);
    }
    rows
}

fn span(cell: &Node<'_>, name: &str) -> usize {
    let stated = cell.attr(name).and_then(|span| span.trim().parse::<usize>().ok());
    stated.unwrap_or(1).clamp(1, MAX_SPAN)
}

/// Old pages and mail are laid out with tables, whose cells hold whole articles and other tables.
fn is_layout(rows: &[Vec<String>]) -> bool {
    let holds_table = |cell: &str| cell.len() > 500 && cell.contains("| --- |");
    let holds_article = |cell: &str| cell.len() > 2000 && cell.contains("\n\n");
    let is_one_column = rows.iter().all(|row| row.len() < 2);
    is_one_column || rows.iter().flatten().any(|cell| holds_table(cell) || holds_article(cell))
}

fn content(handlers: &dyn Handlers, node: &Node<'_>) -> String {
    handlers.walk_children_content(node, Context::BLOCK).trim().to_owned()
}

fn children<'a>(node: &Node<'a>, tags: &[&str]) -> Vec<Node<'a>> {
    std::iter::successors(node.first_child(), Node::next_sibling)
        .filter(|child| child.tag_name().is_some_and(|tag| tags.contains(&tag)))
        .collect()
}
