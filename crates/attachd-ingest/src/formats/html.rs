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
    element.node.attr("alt").filter(|alt| !alt.trim().is_empty()).map(|alt| format!("[Image: {}]", alt.trim()).into())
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
    let content = |node: &Node<'_>| handlers.walk_children_content(node, Context::BLOCK).trim().to_owned();
    let sections = children(element.node, &["thead", "tbody", "tfoot"]);
    let mut rows: Vec<Vec<String>> = Vec::new();
    // For each column, the row up to which a cell from above covers it.
    let mut covered: Vec<usize> = Vec::new();
    for row in sections.iter().flat_map(|section| children(section, &["tr"])) {
        let mut cells = Vec::new();
        for cell in children(&row, &["td", "th"]) {
            while covered.get(cells.len()).is_some_and(|&until| until > rows.len()) {
                cells.push(String::new());
            }
            let span =
                |name: &str| cell.attr(name).and_then(|span| span.trim().parse().ok()).unwrap_or(1).clamp(1, MAX_SPAN);
            let columns = cells.len()..cells.len() + span("colspan");
            cells.push(content(&cell));
            cells.resize(columns.end, String::new());
            covered.resize(covered.len().max(columns.end), 0);
            covered[columns].fill(rows.len() + span("rowspan"));
        }
        rows.push(cells);
    }
    // Old pages and mail are laid out with tables, whose cells hold whole articles and other tables.
    let holds_blocks =
        |cell: &String| (cell.len() > 500 && cell.contains("| --- |")) || (cell.len() > 2000 && cell.contains("\n\n"));
    let is_layout = rows.iter().all(|row| row.len() < 2) || rows.iter().flatten().any(holds_blocks);
    let body = if is_layout { rows.concat().join("\n\n") } else { table::render(&rows) };
    let captions: String =
        children(element.node, &["caption"]).iter().map(|caption| content(caption) + "\n\n").collect();
    Some(format!("\n\n{captions}{}\n\n", body.trim()).into())
}

fn children<'a>(node: &Node<'a>, tags: &[&str]) -> Vec<Node<'a>> {
    std::iter::successors(node.first_child(), Node::next_sibling)
        .filter(|child| child.tag_name().is_some_and(|tag| tags.contains(&tag)))
        .collect()
}
