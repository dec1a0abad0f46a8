//! A page's elements, as the HTML standard parses them.

use attachd_core::{Error, Result};
use htmd::HtmlToMarkdown;

use crate::formats::xml::{Element, MAX_DEPTH, Node};

pub(crate) fn parse(html: &str) -> Result<Element> {
    let parser = HtmlToMarkdown::builder().scripting_enabled(false).build();
    let tree = parser.html_to_tree(html).map_err(|_| Error::unreadable("The HTML cannot be parsed."))?;
    Ok(element(&tree.root(), 0))
}

fn children<'a>(node: &htmd::node::Node<'a>) -> impl Iterator<Item = htmd::node::Node<'a>> + use<'a> {
    std::iter::successors(node.first_child(), htmd::node::Node::next_sibling)
}

/// Tags that are never closed nest a long page deeply, so what is past the limit is set side by side.
fn element(node: &htmd::node::Node<'_>, depth: usize) -> Element {
    let mut made = Element::new(node.tag_name().unwrap_or_default(), node.attrs().iter());
    let mut waiting = vec![children(node)];
    while let Some(siblings) = waiting.last_mut() {
        let Some(child) = siblings.next() else {
            waiting.pop();
            continue;
        };
        match child.tag_name() {
            None => child.text().into_iter().for_each(|text| made.push_text(&text)),
            Some(_) if depth < MAX_DEPTH => made.children.push(Node::Element(element(&child, depth + 1))),
            Some("script" | "style") => {}
            Some(_) => {
                made.children.push(Node::Element(Element::new("br", std::iter::empty())));
                waiting.push(children(&child));
            }
        }
    }
    made
}

/// An element's text with its line breaks.
pub(super) fn preformatted(element: &Element) -> String {
    let text = |node: &Node| match node {
        Node::Text(text) => text.clone(),
        Node::Element(child) if child.name() == "br" => "\n".to_owned(),
        Node::Element(child) if child.name() == "div" => preformatted(child).trim_end_matches('\n').to_owned() + "\n",
        Node::Element(child) => preformatted(child),
    };
    element.children.iter().map(text).collect()
}
