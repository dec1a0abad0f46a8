//! A document that is a zip of XML parts.

use std::io::{Cursor, Read, Write};

use attachd_core::{Error, Result};
use roxmltree::{Document, Node};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::damaged;

const MAX_EXPANDED_BYTES: u64 = 512 << 20;

pub(super) struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

impl<'a> Package<'a> {
    /// A zip that lies about its sizes gets past this, and meets the worker's memory limit.
    pub(super) fn open(bytes: &'a [u8]) -> Result<Self> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|_| damaged())?;
        let sizes = (0..archive.len()).map(|index| archive.by_index_raw(index).map_or(0, |part| part.size()));
        if sizes.fold(0, u64::saturating_add) > MAX_EXPANDED_BYTES {
            return Err(Error::unreadable(format!(
                "The document expands past the limit of {} MiB.",
                MAX_EXPANDED_BYTES >> 20
            )));
        }
        Ok(Self(archive))
    }

    /// The XML parts whose paths start with `prefix`, with `header2` before `header10`.
    pub(super) fn names(&self, prefix: &str) -> Vec<String> {
        let mut names: Vec<String> =
            self.all_names().filter(|name| name.starts_with(prefix) && name.ends_with(".xml")).collect();
        names.sort_by_key(|name| (name.len(), name.clone()));
        names
    }

    /// Whether any part is other than the markup, fonts and preview that most documents have.
    pub(super) fn has_media(&self) -> bool {
        const USUAL: [&str; 8] = [".xml", ".rels", ".rdf", ".odttf", ".fntdata", ".bin", "/", "mimetype"];
        self.all_names().any(|name| !name.contains("thumbnail.") && !USUAL.iter().any(|end| name.ends_with(end)))
    }

    fn all_names(&self) -> impl Iterator<Item = String> {
        (0..self.0.len()).filter_map(|index| Some(self.0.name_for_index(index)?.ok()?.into_owned()))
    }

    pub(super) fn bytes(&mut self, name: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.0.by_name(name).ok()?.take(MAX_EXPANDED_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    pub(super) fn text(&mut self, name: &str) -> Option<String> {
        Some(encoding_rs::UTF_8.decode(&self.bytes(name)?).0.into_owned())
    }

    /// What `read` makes of a part. The default if it is missing or malformed.
    pub(super) fn xml<T: Default>(&mut self, name: &str, read: impl FnOnce(Node<'_, '_>) -> T) -> T {
        let Some(text) = self.text(name) else { return T::default() };
        let Ok(document) = Document::parse(&text) else { return T::default() };
        read(document.root_element())
    }

    /// The id and path of each part that `name` refers to by a relationship whose type ends in `kind`.
    pub(super) fn related(&mut self, name: &str, kind: &str) -> Vec<(String, String)> {
        let (dir, file) = name.rsplit_once('/').unwrap_or_default();
        self.xml(&format!("{dir}/_rels/{file}.rels"), |root| {
            let matching = root.children().filter(|link| link.attribute("Type").is_some_and(|it| it.ends_with(kind)));
            matching
                .filter_map(|link| Some((link.attribute("Id")?.to_owned(), resolve(dir, link.attribute("Target")?))))
                .collect()
        })
    }

    /// A copy in which these parts have these texts.
    pub(super) fn with(&mut self, replaced: &[(String, String)]) -> Result<Vec<u8>> {
        self.copy_with(replaced).map_err(|_| damaged())
    }

    fn copy_with(&mut self, replaced: &[(String, String)]) -> zip::result::ZipResult<Vec<u8>> {
        let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
        for index in 0..self.0.len() {
            let part = self.0.by_index_raw(index)?;
            match replaced.iter().find(|(name, _)| name.as_bytes() == part.name_raw()) {
                Some((name, text)) => {
                    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
                    copy.start_file(name, stored)?;
                    copy.write_all(text.as_bytes())?;
                }
                None => copy.raw_copy_file(part)?,
            }
        }
        Ok(copy.finish()?.into_inner())
    }
}

fn resolve(dir: &str, target: &str) -> String {
    let mut path: Vec<&str> = if target.starts_with('/') { Vec::new() } else { dir.split('/').collect() };
    for segment in target.split('/') {
        match segment {
            ".." => {
                path.pop();
            }
            "" | "." => {}
            name => path.push(name),
        }
    }
    path.join("/")
}

/// The elements under `node` that have this local name, in any namespace.
pub(super) fn named<'a, 'i>(node: Node<'a, 'i>, name: &str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.descendants().filter(move |node| node.tag_name().name() == name)
}

/// An attribute by its local name.
pub(super) fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().filter(|it| it.name() == name).max_by_key(|it| it.namespace().is_some()).map(|it| it.value())
}

/// The words under `node` on one line, without field codes, deletions and who wrote them.
pub(super) fn words(node: Node<'_, '_>) -> String {
    let is_hidden = |node: Node<'_, '_>| {
        matches!(
            node.tag_name().name(),
            "instrText" | "delText" | "Fallback" | "creator" | "date" | "posOffset" | "align"
        )
    };
    let shown = node.descendants().filter(|node| !node.ancestors().any(is_hidden));
    let pieces = shown.map(|node| match node.tag_name().name() {
        "p" | "tab" | "br" | "s" | "line-break" => " ",
        _ if node.is_text() => node.text().unwrap_or_default(),
        _ => "",
    });
    pieces.collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}
