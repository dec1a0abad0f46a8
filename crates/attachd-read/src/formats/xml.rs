//! A tree of elements, by their local names. HTML is read into the same tree.

use std::{io::BufRead, str::FromStr};

use attachd_core::{Error, Result};
use quick_xml::{
    escape::{resolve_predefined_entity, unescape},
    events::{BytesRef, BytesStart, Event},
};

pub(crate) const MAX_DEPTH: usize = 256;
const MAX_ELEMENTS: usize = 2_000_000;

#[derive(Debug, Clone, Default)]
pub(crate) struct Element {
    name: Box<str>,
    /// With their prefixes.
    attributes: Vec<(Box<str>, Box<str>)>,
    pub(crate) children: Vec<Node>,
}

#[derive(Debug, Clone)]
pub(crate) enum Node {
    Element(Element),
    Text(String),
}

fn local(name: &str) -> &str {
    name.bytes().position(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}

impl Element {
    pub(crate) fn new<'a>(name: &str, attributes: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let attributes = attributes.map(|(name, value)| (name.into(), value.into())).collect();
        Self { name: local(name).into(), attributes, children: Vec::new() }
    }

    /// Without its children.
    pub(crate) fn of_tag(tag: &BytesStart<'_>) -> Self {
        let mut attributes = Vec::new();
        for attribute in tag.attributes().with_checks(false).flatten() {
            let name = attribute.key.0;
            // Word stamps most elements with the sittings in which they were edited.
            if !name.starts_with("xmlns") && !name.starts_with("w:rsid") {
                let value = unescape(&attribute.value).unwrap_or_else(|_| attribute.value.clone());
                attributes.push((name.into(), value.into()));
            }
        }
        Self { name: local(tag.name().0).into(), attributes, children: Vec::new() }
    }

    pub(crate) fn without_children(&self) -> Self {
        Self { name: self.name.clone(), attributes: self.attributes.clone(), children: Vec::new() }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn attr(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| local(key) == name).map(|(_, value)| &**value)
    }

    /// An attribute that has a prefix, such as `r:id` beside `id`.
    pub(crate) fn prefixed_attr(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key.len() > name.len() && local(key) == name).map(|(_, value)| &**value)
    }

    pub(crate) fn number<T: FromStr>(&self, attribute: &str) -> Option<T> {
        self.attr(attribute)?.trim().parse().ok()
    }

    pub(crate) fn flag(&self, attribute: &str) -> Option<bool> {
        self.attr(attribute).map(|value| matches!(value, "1" | "true" | "on" | "t"))
    }

    pub(crate) fn is(&self, attribute: &str) -> bool {
        self.flag(attribute) == Some(true)
    }

    pub(crate) fn elements(&self) -> impl DoubleEndedIterator<Item = &Self> + Clone {
        self.children.iter().filter_map(|node| match node {
            Node::Element(element) => Some(element),
            Node::Text(_) => None,
        })
    }

    /// The children that have this name.
    pub(crate) fn all(&self, name: &str) -> impl DoubleEndedIterator<Item = &Self> + Clone {
        self.elements().filter(move |element| element.name() == name)
    }

    /// The first element at a path of names, such as `pPr/numPr`.
    pub(crate) fn at(&self, path: &str) -> Option<&Self> {
        path.split('/').try_fold(self, |parent, name| parent.elements().find(|element| element.name() == name))
    }

    /// The `val` of the element at a path.
    pub(crate) fn val(&self, path: &str) -> Option<&str> {
        self.at(path)?.attr("val")
    }

    /// The state of a switch, which is on by being there unless its `val` says otherwise.
    pub(crate) fn switch(&self, path: &str) -> Option<bool> {
        self.at(path).map(|element| element.flag("val").unwrap_or(true))
    }

    fn nodes(&self) -> impl Iterator<Item = &Node> {
        let mut open = vec![self.children.iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(node) = open.last_mut()?.next() else {
                    open.pop();
                    continue;
                };
                if let Node::Element(element) = node {
                    open.push(element.children.iter());
                }
                return Some(node);
            }
        })
    }

    /// The elements of this name at any depth, in their order.
    pub(crate) fn within(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.nodes().filter_map(move |node| match node {
            Node::Element(element) if element.name() == name => Some(element),
            _ => None,
        })
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Self> {
        self.within(name).next()
    }

    /// All the text within it.
    pub(crate) fn text(&self) -> String {
        let texts = self.nodes().filter_map(|node| match node {
            Node::Text(text) => Some(text.as_str()),
            Node::Element(_) => None,
        });
        texts.collect()
    }

    pub(crate) fn push_text(&mut self, text: &str) {
        match self.children.last_mut() {
            Some(Node::Text(last)) => last.push_str(text),
            _ => self.children.push(Node::Text(text.to_owned())),
        }
    }

    /// Of the forms in which Office writes one thing for newer and older programs, only one is kept.
    fn push(&mut self, child: Self) {
        if child.name() != "AlternateContent" {
            return self.children.push(Node::Element(child));
        }
        // Ink and solid models are seen only in the picture that stands for them.
        let is_readable = |form: &Self| form.find("contentPart").or_else(|| form.find("model3d")).is_none();
        let chosen = child.children.into_iter().find_map(|node| match node {
            Node::Element(form) if form.name() == "Fallback" || is_readable(&form) => Some(form),
            _ => None,
        });
        self.children.extend(chosen.into_iter().flat_map(|form| form.children));
    }
}

/// For a part that is too long to hold as one tree.
pub(crate) struct Stream<R> {
    reader: quick_xml::Reader<R>,
    buffer: Vec<u8>,
}

impl<R: BufRead> Stream<R> {
    pub(crate) fn new(source: R) -> Self {
        let mut reader = quick_xml::Reader::from_reader(source);
        reader.config_mut().expand_empty_elements = true;
        Self { reader, buffer: Vec::new() }
    }

    pub(crate) fn event(&mut self) -> Result<Event<'_>> {
        self.buffer.clear();
        // The library's own messages may quote the file.
        self.reader.read_event_into(&mut self.buffer).map_err(|_| damaged())
    }

    /// The next element that opens, at any depth and without its children.
    pub(crate) fn open(&mut self) -> Result<Option<Element>> {
        loop {
            match self.event()? {
                Event::Start(tag) => return Ok(Some(Element::of_tag(&tag))),
                Event::Eof => return Ok(None),
                _ => {}
            }
        }
    }

    /// Reads the children of the element that has just opened.
    pub(crate) fn fill(&mut self, mut current: Element) -> Result<Element> {
        let mut parents: Vec<Element> = Vec::new();
        let mut count = 0;
        loop {
            match self.event()? {
                Event::Start(tag) => {
                    count += 1;
                    check_size(parents.len(), count)?;
                    parents.push(std::mem::replace(&mut current, Element::of_tag(&tag)));
                }
                Event::End(_) => {
                    let Some(parent) = parents.pop() else { return Ok(current) };
                    let mut closed = std::mem::replace(&mut current, parent);
                    closed.children.shrink_to_fit();
                    current.push(closed);
                }
                Event::Text(text) => current.push_text(&text.xml10_content()),
                Event::CData(text) => current.push_text(&text.xml10_content()),
                Event::GeneralRef(reference) => current.push_text(&resolved(&reference)?),
                Event::Eof => return Err(damaged()),
                _ => {}
            }
        }
    }
}

/// Entities that a file declares for itself are never expanded.
pub(crate) fn resolved(reference: &BytesRef<'_>) -> Result<String> {
    match reference.resolve_char_ref() {
        Ok(Some(c)) => Ok(c.into()),
        Ok(None) => resolve_predefined_entity(reference).map(str::to_owned).ok_or_else(damaged),
        Err(_) => Ok(String::new()),
    }
}

pub(crate) fn parse(text: &str) -> Result<Element> {
    let mut stream = Stream::new(text.as_bytes());
    let root = stream.open()?.ok_or_else(damaged)?;
    stream.fill(root)
}

fn check_size(depth: usize, count: usize) -> Result<()> {
    if depth >= MAX_DEPTH {
        return Err(too_deep());
    }
    if count > MAX_ELEMENTS {
        return Err(Error::unreadable(format!("A part of the document is over the limit of {MAX_ELEMENTS} elements.")));
    }
    Ok(())
}

pub(crate) fn too_deep() -> Error {
    Error::unreadable(format!("The document is nested past the limit of {MAX_DEPTH} levels."))
}

pub(crate) fn damaged() -> Error {
    Error::unreadable("The document is damaged or truncated, or is not what its name says.")
}
