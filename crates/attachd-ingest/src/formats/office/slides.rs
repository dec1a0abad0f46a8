//! Presentations, slide by slide.
//!
//! The converter does not say where a slide ends. So it is given a copy in which each slide begins
//! with a marker, and its output is cut at those.

use std::collections::HashMap;

use anydoc::Format;
use attachd_core::Result;
use roxmltree::{Document, Node};

use super::{
    convert, damaged,
    package::{Package, attribute, named, words},
    raised,
    word::{annotations, comment, comment_list},
};

/// A noncharacter, which no document holds.
const MARKER: &str = "\u{fdd0}";

pub(super) struct Slide {
    pub(super) body: String,
    pub(super) notes: String,
    pub(super) comments: Vec<String>,
}

impl Slide {
    /// The converter puts a slide's notes last, as a quotation.
    fn parse(markdown: &str, comments: Vec<String>) -> Self {
        let lines: Vec<&str> = markdown.trim().lines().collect();
        let (body, notes) =
            lines.split_at(lines.iter().rposition(|line| !line.starts_with('>')).map_or(0, |last| last + 1));
        Self {
            body: body.join("\n"),
            notes: notes.iter().map(|line| line[1..].trim()).collect::<Vec<_>>().join("\n"),
            comments,
        }
    }

    pub(super) fn join(slides: Vec<Self>) -> String {
        if slides.iter().all(|slide| slide.body.trim().is_empty() && slide.notes.trim().is_empty()) {
            return String::new();
        }
        let pages = slides.iter().zip(1..).map(|(slide, number)| {
            let notes = Some(slide.notes.trim())
                .filter(|notes| !notes.is_empty())
                .map(|notes| format!("### Speaker notes\n\n{notes}"));
            let sections = [
                format!("# Slide {number}"),
                slide.body.clone(),
                notes.unwrap_or_default(),
                comment_list("### Comments", &slide.comments),
            ];
            sections
                .iter()
                .map(|section| section.trim())
                .filter(|section| !section.is_empty())
                .collect::<Vec<_>>()
                .join("\n\n")
                + "\n"
        });
        pages.collect::<Vec<_>>().join("\u{c}")
    }
}

pub(super) fn read_pptx(package: &mut Package<'_>) -> Result<String> {
    const MAIN: &str = "ppt/presentation.xml";
    let paths: HashMap<String, String> = package.related(MAIN, "/slide").into_iter().collect();
    let order: Vec<String> = package
        .xml(MAIN, |root| named(root, "sldId").filter_map(|id| paths.get(attribute(id, "id")?).cloned()).collect());
    let mut authors = HashMap::new();
    for part in ["ppt/commentAuthors.xml", "ppt/authors.xml"] {
        let entry = |node: Node<'_, '_>| Some((attribute(node, "id")?.to_owned(), attribute(node, "name")?.to_owned()));
        authors.extend(package.xml(part, |root| root.children().filter_map(entry).collect::<Vec<_>>()));
    }
    let shape = format!(
        r#"<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main" xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><txBody><a:p><a:r><a:t>{MARKER}</a:t></a:r></a:p></txBody></sp>"#
    );
    let (mut marked, mut comments) = (Vec::new(), Vec::new());
    for path in order {
        let slide = mark(&package.text(&path).ok_or_else(damaged)?, "spTree", &shape)?;
        marked.push((path.clone(), raised::marked(&slide).unwrap_or(slide)));
        let parts = package.related(&path, "/comments");
        comments.push(
            parts.iter().flat_map(|(_, part)| package.xml(part, |root| slide_comments(root, &authors))).collect(),
        );
    }
    split(&convert(&package.with(&marked)?, Format::Pptx)?, comments)
}

fn slide_comments(root: Node<'_, '_>, authors: &HashMap<String, String>) -> Vec<String> {
    let texts = root.descendants().filter(|node| matches!(node.tag_name().name(), "text" | "txBody"));
    let author = |text: Node<'_, '_>| authors.get(attribute(text.parent()?, "authorId")?).map(String::as_str);
    texts.map(|text| comment(author(text), None, &words(text))).collect()
}

pub(super) fn read_odp(package: &mut Package<'_>) -> Result<String> {
    let odf = "urn:oasis:names:tc:opendocument:xmlns";
    let title = format!(
        r#"<frame xmlns="{odf}:drawing:1.0" xmlns:s="{odf}:presentation:1.0" s:class="title"><text-box><p xmlns="{odf}:text:1.0">{MARKER}</p></text-box></frame>"#
    );
    let marked = mark(&package.text("content.xml").ok_or_else(damaged)?, "page", &title)?;
    let comments = package.xml("content.xml", |root| named(root, "page").map(annotations).collect());
    split(&convert(&package.with(&[("content.xml".to_owned(), marked)])?, Format::Odp)?, comments)
}

/// `xml` with `marker` as the first child of each element called `tag`.
fn mark(xml: &str, tag: &str, marker: &str) -> Result<String> {
    let (mut marked, mut copied) = (String::new(), 0);
    for node in named(Document::parse(xml).map_err(|_| damaged())?.root(), tag) {
        let whole = &xml[node.range()];
        let (at, inserted, resume) = match node.first_child() {
            Some(child) => (child.range().start, marker.to_owned(), child.range().start),
            None if whole.ends_with("/>") => {
                let name = whole[1..].split(|c: char| c.is_whitespace() || c == '/').next().unwrap_or(tag);
                (node.range().end - 2, format!(">{marker}</{name}>"), node.range().end)
            }
            None => {
                let at = node.range().start + whole.rfind('<').unwrap_or(0);
                (at, marker.to_owned(), at)
            }
        };
        marked.extend([&xml[copied..at], &inserted]);
        copied = resume;
    }
    Ok(marked + &xml[copied..])
}

fn split(markdown: &str, comments: Vec<Vec<String>>) -> Result<String> {
    let mut pages = vec![String::new()];
    for line in markdown.lines() {
        match pages.last_mut() {
            Some(page) if !line.contains(MARKER) => page.extend([line, "\n"]),
            _ => pages.push(String::new()),
        }
    }
    if pages.len() != comments.len() + 1 {
        return Err(damaged());
    }
    Ok(Slide::join(pages[1..].iter().zip(comments).map(|(page, comments)| Slide::parse(page, comments)).collect()))
}
