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
        let headers = labelled("Header", &self.headers);
        let footers = labelled("Footer", &self.footers);
        let comments = comment_list("## Comments", &self.comments);
        let whole = format!("{headers}{}\n\n{footers}{comments}", body.trim());
        format!("{}\n", whole.trim())
    }
}

/// A paragraph for each different text.
fn labelled(label: &str, texts: &[String]) -> String {
    let mut kept: Vec<&String> = Vec::new();
    for text in texts {
        // A page number alone says nothing.
        if text.contains(char::is_alphabetic) && !kept.contains(&text) {
            kept.push(text);
        }
    }
    kept.iter().map(|text| format!("{label}: {text}\n\n")).collect()
}

pub(super) fn comment(author: Option<&str>, place: Option<String>, text: &str) -> String {
    let author = author.filter(|author| !author.is_empty()).unwrap_or("Comment");
    match place {
        Some(place) => format!("{author}, on {place}: {text}"),
        None => format!("{author}: {text}"),
    }
}

pub(super) fn comment_list(heading: &str, comments: &[String]) -> String {
    let items: String = comments.iter().map(|comment| format!("- {comment}\n")).collect();
    if items.is_empty() { items } else { format!("{heading}\n\n{items}") }
}

pub(super) fn margins_of_docx(package: &mut Package<'_>) -> Margins {
    Margins {
        headers: words_of_parts(package, "word/header"),
        footers: words_of_parts(package, "word/footer"),
        comments: comments_of_docx(package),
    }
}

fn words_of_parts(package: &mut Package<'_>, prefix: &str) -> Vec<String> {
    let names = package.names(prefix);
    names.iter().map(|name| package.xml(name, words)).collect()
}

/// A comment as Word keeps it, apart from the passage that it is on.
struct Note {
    id: String,
    author: String,
    text: String,
}

impl Note {
    fn of(node: Node<'_, '_>) -> Self {
        Self {
            id: attribute(node, "id").unwrap_or_default().to_owned(),
            author: attribute(node, "author").unwrap_or_default().to_owned(),
            text: words(node),
        }
    }
}

fn comments_of_docx(package: &mut Package<'_>) -> Vec<String> {
    let notes: Vec<Note> = package.xml("word/comments.xml", |root| named(root, "comment").map(Note::of).collect());
    if notes.is_empty() {
        return Vec::new();
    }
    let passages = package.xml("word/document.xml", commented_passages);
    let mut comments = Vec::new();
    for note in notes {
        let passage = passages.get(&note.id).map_or("", |passage| passage.trim());
        let quote = (!passage.is_empty()).then(|| format!("“{passage}”"));
        comments.push(comment(Some(note.author.as_str()), quote, &note.text));
    }
    comments
}

fn commented_passages(root: Node<'_, '_>) -> HashMap<String, String> {
    let mut open: HashMap<&str, String> = HashMap::new();
    let mut passages = HashMap::new();
    for node in root.descendants() {
        match (node.tag_name().name(), attribute(node, "id")) {
            ("commentRangeStart", Some(id)) => {
                open.insert(id, String::new());
            }
            ("commentRangeEnd", Some(id)) => {
                if let Some(passage) = open.remove(id) {
                    passages.insert(id.to_owned(), passage);
                }
            }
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
    for place in places.into_iter().rev() {
        xml.replace_range(place, "");
    }
    xml
}
