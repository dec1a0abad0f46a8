//! What stands in a document's margins, which the converter leaves out.

use std::collections::HashMap;

use roxmltree::Node;

use super::package::{Package, attribute, named, words};

/// How much of the passage that a comment is on is quoted.
const QUOTE_BYTES: usize = 200;

#[derive(Default)]
pub(super) struct Margins {
    pub(super) headers: Vec<String>,
    pub(super) footers: Vec<String>,
    pub(super) comments: Vec<String>,
}

impl Margins {
    pub(super) fn around(self, body: &str) -> String {
        let labelled = |label: &str, mut texts: Vec<String>| {
            // A page number alone says nothing.
            let mut seen = Vec::new();
            texts.retain(|text| {
                text.contains(char::is_alphabetic) && !seen.contains(text) && {
                    seen.push(text.clone());
                    true
                }
            });
            texts.iter().map(|text| format!("{label}: {text}\n\n")).collect::<String>()
        };
        let comments = comment_list("## Comments", &self.comments);
        format!("{}{}\n\n{}{comments}", labelled("Header", self.headers), body.trim(), labelled("Footer", self.footers))
            .trim()
            .to_owned()
            + "\n"
    }
}

pub(super) fn comment(author: Option<&str>, place: Option<String>, text: &str) -> String {
    format!(
        "{}{}: {text}",
        author.filter(|author| !author.is_empty()).unwrap_or("Comment"),
        place.map(|place| format!(", on {place}")).unwrap_or_default()
    )
}

pub(super) fn comment_list(heading: &str, comments: &[String]) -> String {
    let items: String = comments.iter().map(|comment| format!("- {comment}\n")).collect();
    if items.is_empty() { items } else { format!("{heading}\n\n{items}") }
}

pub(super) fn margins_of_docx(package: &mut Package<'_>) -> Margins {
    let mut texts = |prefix: &str| package.names(prefix).iter().map(|name| package.xml(name, words)).collect();
    let (headers, footers) = (texts("word/header"), texts("word/footer"));
    let notes: Vec<[String; 3]> = package.xml("word/comments.xml", |root| {
        let field = |node, name| attribute(node, name).unwrap_or_default().to_owned();
        named(root, "comment").map(|node| [field(node, "id"), field(node, "author"), words(node)]).collect()
    });
    let passages = if notes.is_empty() { HashMap::new() } else { package.xml("word/document.xml", commented_passages) };
    let quote = |id: &String| {
        passages.get(id).filter(|passage| !passage.trim().is_empty()).map(|passage| format!("“{}”", passage.trim()))
    };
    Margins {
        headers,
        footers,
        comments: notes.iter().map(|[id, author, text]| comment(Some(author), quote(id), text)).collect(),
    }
}

fn commented_passages(root: Node<'_, '_>) -> HashMap<String, String> {
    let (mut open, mut passages) = (HashMap::<&str, String>::new(), HashMap::new());
    for node in root.descendants() {
        match (node.tag_name().name(), attribute(node, "id")) {
            ("commentRangeStart", Some(id)) => drop(open.insert(id, String::new())),
            ("commentRangeEnd", Some(id)) => passages.extend(open.remove(id).map(|passage| (id.to_owned(), passage))),
            ("t", _) => {
                for passage in open.values_mut().filter(|passage| !passage.ends_with('…')) {
                    passage.push_str(node.text().unwrap_or_default());
                    if passage.len() > QUOTE_BYTES {
                        passage.replace_range(passage.floor_char_boundary(QUOTE_BYTES).., "…");
                    }
                }
            }
            _ => {}
        }
    }
    passages
}

pub(super) fn margins_of_odt(package: &mut Package<'_>) -> Margins {
    let (headers, footers) = package.xml("styles.xml", |root| {
        let bands: Vec<_> = named(root, "master-page").flat_map(|page| page.children()).collect();
        let texts = |kind: &str| {
            bands.iter().copied().filter(|band| band.tag_name().name().starts_with(kind)).map(words).collect()
        };
        (texts("header"), texts("footer"))
    });
    Margins { headers, footers, comments: package.xml("content.xml", annotations) }
}

/// The OpenDocument comments under `node`.
pub(super) fn annotations(node: Node<'_, '_>) -> Vec<String> {
    let author = |node| named(node, "creator").find_map(|creator| creator.text());
    let text = |node: Node<'_, '_>| named(node, "p").map(words).collect::<Vec<_>>().join(" ");
    named(node, "annotation").filter(is_comment).map(|node| comment(author(node), None, &text(node))).collect()
}

fn is_comment(node: &Node<'_, '_>) -> bool {
    node.tag_name().namespace().is_some_and(|namespace| namespace.contains(":office:"))
}

/// The converter would run a comment into the sentence that it is on.
pub(super) fn without_annotations(mut xml: String) -> String {
    let places = |document: roxmltree::Document<'_>| {
        named(document.root(), "annotation").filter(is_comment).map(|node| node.range()).collect()
    };
    let mut places: Vec<std::ops::Range<usize>> = roxmltree::Document::parse(&xml).map(places).unwrap_or_default();
    places.dedup_by(|inner, outer| inner.start < outer.end);
    places.into_iter().rev().for_each(|place| xml.replace_range(place, ""));
    xml
}
