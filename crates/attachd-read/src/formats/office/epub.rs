//! A book: its chapters in their order, each read as a web page.

use attachd_core::{Cause, Error, Omitted, Result, Sink};

use super::package::{Package, resolve};
use crate::formats::{
    decode,
    flow::{Document, Look, Paragraph, Role},
    html,
    xml::{self, Element, Node, damaged},
};

pub(super) fn read(package: &Package<'_>, sink: &mut Sink<'_>) -> Result<Document> {
    let container = package.part("META-INF/container.xml")?;
    let path = container.find("rootfile").and_then(|file| file.attr("full-path")).ok_or_else(damaged)?;
    let contents = package.part(path)?;
    let mut book = Document::default();
    for title in contents.within("title").take(1) {
        let mut heading = Paragraph::of(&title.text(), &Look::default());
        heading.role = Role::Heading(1);
        book.body.push(heading.into());
    }
    book.body.extend(contents.within("creator").map(|it| Paragraph::of(&it.text(), &Look::default()).into()));

    let locks = package.part("META-INF/encryption.xml").unwrap_or_default();
    for entry in contents.within("itemref") {
        let item = contents.within("item").find(|item| item.attr("id") == entry.attr("idref"));
        let chapter = resolve(path, item.and_then(|item| item.attr("href")).unwrap_or_default());
        if locks.within("CipherReference").any(|lock| lock.attr("URI") == Some(&chapter)) {
            return Err(Error::unreadable("The book is protected against copying, and cannot be read."));
        }
        let Some(bytes) = package.bytes(&chapter) else {
            sink.omit_for(Cause::Damaged, Omitted::Other(format!("the chapter {chapter}")), "it is missing or damaged");
            continue;
        };
        let enclosed = |address: &str| package.bytes(&resolve(&chapter, address));
        book.body.extend(html::blocks(&page(&decode(&bytes))?, &enclosed, sink));
    }
    Ok(book)
}

/// Chapters are XHTML, in which any tag may close itself. One that uses HTML's entities is read as HTML.
fn page(text: &str) -> Result<Element> {
    let mut page = xml::parse(text).or_else(|_| html::parse(&with_ends(text)))?;
    drop_title(&mut page);
    Ok(page)
}

/// In HTML these do not close themselves, and would take the rest of the page for their text.
fn with_ends(text: &str) -> String {
    let closed = |piece: &str| {
        let tag = piece.rsplit_once('<').map_or("", |(_, tag)| tag);
        let name = ["title", "script", "style", "textarea", "iframe", "a ", "span"]
            .into_iter()
            .find(|name| tag.starts_with(name));
        match (name, piece.strip_suffix("/>")) {
            (Some(name), Some(open)) => format!("{open}></{}>", name.trim()),
            _ => piece.to_owned(),
        }
    };
    text.split_inclusive("/>").map(closed).collect()
}

/// A reader shows no chapter's `title`.
fn drop_title(element: &mut Element) {
    element.children.retain_mut(|node| match node {
        Node::Element(child) if matches!(child.name(), "html" | "head") => {
            drop_title(child);
            true
        }
        Node::Element(child) => child.name() != "title",
        Node::Text(_) => true,
    });
}
