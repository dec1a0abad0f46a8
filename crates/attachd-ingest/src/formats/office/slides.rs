//! Presentations, slide by slide.
//!
//! The converter does not say where a slide ends. So it is given a copy in which each slide begins
//! with a marker, and its output is cut at those.

use std::{collections::HashMap, ops::Range};

use anydoc::Format;
use attachd_core::{Omitted, Result, Sink};
use roxmltree::{Document, Node};

use super::{
    convert, damaged,
    package::{Package, attribute, named, words},
    raised,
    word::{annotations, comment, comment_list},
};

/// A noncharacter, which no document holds.
pub(super) const MARKER: char = '\u{fdd0}';
/// This many connectors and hand-drawn shapes make a diagram.
const DIAGRAM_SHAPES: usize = 3;

pub(super) struct Slide {
    pub(super) body: String,
    pub(super) notes: String,
    pub(super) comments: Vec<String>,
}

impl Slide {
    /// The converter puts a slide's notes last, as a quotation.
    fn parse(markdown: &str, comments: Vec<String>) -> Self {
        let lines: Vec<&str> = markdown.trim().lines().collect();
        let notes_at = lines.iter().rposition(|line| !line.starts_with('>')).map_or(0, |last| last + 1);
        let (body, notes) = lines.split_at(notes_at);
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
        let pages: Vec<String> = slides.iter().zip(1..).map(|(slide, number)| slide.page(number)).collect();
        pages.join("\u{c}")
    }

    fn page(&self, number: usize) -> String {
        let heading = format!("# Slide {number}");
        let notes = match self.notes.trim() {
            "" => String::new(),
            notes => format!("### Speaker notes\n\n{notes}"),
        };
        let comments = comment_list("### Comments", &self.comments);
        let mut sections = vec![heading.as_str(), self.body.trim(), notes.as_str(), comments.trim()];
        sections.retain(|section| !section.is_empty());
        sections.join("\n\n") + "\n"
    }
}

pub(super) fn read_pptx(package: &mut Package<'_>, sink: &mut Sink<'_>) -> Result<String> {
    let paths = slide_paths(package);
    let authors = comment_authors(package);
    let shape = format!(
        concat!(
            r#"<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main" "#,
            r#"xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">"#,
            "<txBody><a:p><a:r><a:t>{marker}</a:t></a:r></a:p></txBody></sp>",
        ),
        marker = MARKER,
    );
    let mut marked = Vec::new();
    let mut comments = Vec::new();
    for (path, number) in paths.into_iter().zip(1..) {
        let xml = package.text(&path).ok_or_else(damaged)?;
        if xml.matches(":cxnSp>").count() / 2 + xml.matches(":custGeom>").count() / 2 >= DIAGRAM_SHAPES {
            sink.omit(Omitted::page(number), "a diagram's words are read, but its lines and shapes are not drawn");
        }
        let slide = mark(&xml, "spTree", &shape)?;
        marked.push((path.clone(), raised::marked(&slide).unwrap_or(slide)));
        let mut on_slide: Vec<String> = Vec::new();
        for (_, part) in package.related(&path, "/comments") {
            on_slide.extend(package.xml(&part, |root| slide_comments(root, &authors)));
        }
        comments.push(on_slide);
    }
    let copy = package.with(&marked)?;
    split(&convert(&copy, Format::Pptx, sink)?, comments)
}

/// In the order in which the slides are shown.
fn slide_paths(package: &mut Package<'_>) -> Vec<String> {
    const MAIN: &str = "ppt/presentation.xml";
    let paths: HashMap<String, String> = package.related(MAIN, "/slide").into_iter().collect();
    package.xml(MAIN, |root| named(root, "sldId").filter_map(|id| paths.get(attribute(id, "id")?).cloned()).collect())
}

/// Each author's name, by their id.
fn comment_authors(package: &mut Package<'_>) -> HashMap<String, String> {
    let mut authors = HashMap::new();
    for part in ["ppt/commentAuthors.xml", "ppt/authors.xml"] {
        let entry = |node: Node<'_, '_>| Some((attribute(node, "id")?.to_owned(), attribute(node, "name")?.to_owned()));
        authors.extend(package.xml(part, |root| root.children().filter_map(entry).collect::<Vec<_>>()));
    }
    authors
}

fn slide_comments(root: Node<'_, '_>, authors: &HashMap<String, String>) -> Vec<String> {
    let texts = root.descendants().filter(|node| matches!(node.tag_name().name(), "text" | "txBody"));
    let author = |text: Node<'_, '_>| authors.get(attribute(text.parent()?, "authorId")?).map(String::as_str);
    texts.map(|text| comment(author(text), None, &words(text))).collect()
}

pub(super) fn read_odp(package: &mut Package<'_>, sink: &mut Sink<'_>) -> Result<String> {
    let title = format!(
        concat!(
            r#"<frame xmlns="{odf}:drawing:1.0" xmlns:s="{odf}:presentation:1.0" s:class="title">"#,
            r#"<text-box><p xmlns="{odf}:text:1.0">{marker}</p></text-box></frame>"#,
        ),
        odf = "urn:oasis:names:tc:opendocument:xmlns",
        marker = MARKER,
    );
    let xml = package.text("content.xml").ok_or_else(damaged)?;
    let marked = mark(&xml, "page", &title)?;
    let comments = package.xml("content.xml", |root| named(root, "page").map(annotations).collect());
    let copy = package.with(&[("content.xml".to_owned(), marked)])?;
    split(&convert(&copy, Format::Odp, sink)?, comments)
}

/// `xml` with `marker` as the first child of each element called `tag`.
fn mark(xml: &str, tag: &str, marker: &str) -> Result<String> {
    let document = Document::parse(xml).map_err(|_| damaged())?;
    let mut marked = String::new();
    let mut copied = 0;
    for node in named(document.root(), tag) {
        let edit = Edit::prepending(marker, xml, node, tag);
        marked.push_str(&xml[copied..edit.replaced.start]);
        marked.push_str(&edit.inserted);
        copied = edit.replaced.end;
    }
    Ok(marked + &xml[copied..])
}

/// A change to the text of an XML part.
struct Edit {
    replaced: Range<usize>,
    inserted: String,
}

impl Edit {
    /// Makes `marker` the first child of `node`, an element of `xml` that is called `tag`.
    fn prepending(marker: &str, xml: &str, node: Node<'_, '_>, tag: &str) -> Self {
        let whole = &xml[node.range()];
        let at = match node.first_child() {
            Some(child) => child.range().start,
            None if whole.ends_with("/>") => {
                let name = whole[1..].split(|c: char| c.is_whitespace() || c == '/').next().unwrap_or(tag);
                let end = node.range().end;
                return Self { replaced: end - 2..end, inserted: format!(">{marker}</{name}>") };
            }
            None => node.range().start + whole.rfind('<').unwrap_or(0),
        };
        Self { replaced: at..at, inserted: marker.to_owned() }
    }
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
    let slides = pages[1..].iter().zip(comments).map(|(page, comments)| Slide::parse(page, comments));
    Ok(Slide::join(slides.collect()))
}
