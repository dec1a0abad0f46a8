//! HTML.

use attachd_core::{Error, Result};
use htmd::{
    Element, HtmlToMarkdown,
    element_handler::{Context, HandlerResult, Handlers},
    node::Node,
    options::{BulletListMarker, Options},
};

use super::table;

const MAX_SPAN: usize = 100;

pub(super) fn to_markdown(html: &str) -> Result<String> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(vec!["script", "style", "template", "svg", "iframe"])
        .scripting_enabled(false)
        .add_handler(vec!["table"], table)
        .add_handler(vec!["img"], image)
        .add_handler(vec!["sup", "del", "s", "strike"], marked);
    converter.build().convert(html).map_err(|_| Error::unreadable("The HTML cannot be parsed."))
}

/// Only the description: an address is of no use to a model, and a data URL is very long.
fn image(_: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let alt = element.node.attr("alt").filter(|alt| !alt.trim().is_empty())?;
    Some(format!("[Image: {}]", alt.trim()).into())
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
