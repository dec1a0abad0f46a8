//! A document that is a zip of parts.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Cursor, Read},
};

use attachd_core::{Cause, Error, Omitted, Result, Sink};
use percent_encoding::percent_decode_str;
use zip::ZipArchive;

use crate::formats::xml::{self, Element, Stream, damaged};

const MAX_EXPANDED_BYTES: u64 = 512 << 20;

pub(crate) struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// Each part's index, by its path in lower case.
    indexes: HashMap<String, usize>,
}

/// What a part refers to, by id.
#[derive(Default)]
pub(crate) struct Links(Vec<Link>);

pub(crate) struct Link {
    id: String,
    /// The last word of its type, such as "image".
    kind: String,
    /// A part's path, or an address.
    pub(crate) target: String,
    pub(crate) is_external: bool,
}

impl Links {
    pub(crate) fn get(&self, id: &str) -> Option<&Link> {
        self.0.binary_search_by(|link| link.id.as_str().cmp(id)).ok().map(|index| &self.0[index])
    }

    /// That which an element names in this attribute.
    pub(crate) fn named_by(&self, element: &Element, attribute: &str) -> Option<&Link> {
        self.get(element.prefixed_attr(attribute)?)
    }

    /// The paths of the parts of one kind.
    pub(crate) fn of_kind(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |link| link.kind == kind && !link.is_external).map(|link| link.target.as_str())
    }
}

impl<'a> Package<'a> {
    /// A zip that lies about its sizes gets past this, and meets the worker's memory limit.
    pub(crate) fn open(bytes: &'a [u8]) -> Result<Self> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|_| damaged())?;
        let mut indexes = HashMap::new();
        let mut expanded: u64 = 0;
        for index in 0..archive.len() {
            if let Ok(part) = archive.by_index_raw(index) {
                expanded = expanded.saturating_add(part.size());
                indexes.insert(key(&String::from_utf8_lossy(part.name_raw())), index);
            }
        }
        if expanded > MAX_EXPANDED_BYTES {
            let most = MAX_EXPANDED_BYTES >> 20;
            return Err(Error::unreadable(format!("The document expands past the limit of {most} MiB.")));
        }
        Ok(Self { archive, indexes })
    }

    fn index(&self, path: &str) -> Option<usize> {
        let decoded = || self.indexes.get(&key(&percent_decode_str(path).decode_utf8_lossy()));
        self.indexes.get(&key(path)).or_else(decoded).copied()
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.index(path).is_some()
    }

    pub(crate) fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.archive.clone().by_index(self.index(path)?).ok()?.take(MAX_EXPANDED_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// A part without which the document cannot be read.
    pub(crate) fn part(&self, path: &str) -> Result<Element> {
        xml::parse(&encoding_rs::UTF_8.decode(&self.bytes(path).ok_or_else(damaged)?).0)
    }

    /// A part that the rest can do without. One that is missing or damaged is empty, and an omission.
    pub(crate) fn lesser_part(&self, path: &str, sink: &mut Sink<'_>) -> Element {
        self.part(path).unwrap_or_else(|_| {
            sink.omit_for(Cause::Damaged, Omitted::Other(format!("the part {path}")), "it is missing or damaged");
            Element::default()
        })
    }

    /// The first part of a kind that `links` name, or an empty one.
    pub(crate) fn linked_part(&self, links: &Links, kind: &str, sink: &mut Sink<'_>) -> Element {
        links.of_kind(kind).next().map(|path| self.lesser_part(path, sink)).unwrap_or_default()
    }

    /// Reads a part as it is unpacked.
    pub(crate) fn stream<T>(&self, path: &str, read: impl FnOnce(Stream<&mut dyn BufRead>) -> Result<T>) -> Result<T> {
        let mut archive = self.archive.clone();
        let part = archive.by_index(self.index(path).ok_or_else(damaged)?).map_err(|_| damaged())?;
        read(Stream::new(&mut BufReader::with_capacity(1 << 16, part.take(MAX_EXPANDED_BYTES))))
    }

    pub(crate) fn links(&self, path: &str) -> Links {
        let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
        let link = |link: &Element| {
            let is_external = link.attr("TargetMode") == Some("External");
            let target = link.attr("Target")?;
            Some(Link {
                id: link.attr("Id")?.to_owned(),
                kind: link.attr("Type")?.rsplit('/').next()?.to_owned(),
                target: if is_external { target.to_owned() } else { resolve(path, target) },
                is_external,
            })
        };
        let listed = self.part(&format!("{folder}/_rels/{file}.rels")).unwrap_or_default();
        let mut links: Vec<Link> = listed.elements().filter_map(link).collect();
        links.sort_by(|a, b| a.id.cmp(&b.id));
        Links(links)
    }

    /// The path of the main part of an Office file.
    pub(crate) fn main(&self, usual: &str) -> String {
        self.links("").of_kind("officeDocument").next().unwrap_or(usual).to_owned()
    }
}

fn key(path: &str) -> String {
    path.replace('\\', "/").trim_start_matches('/').to_lowercase()
}

/// The path that `target` names, from the part at `from`.
pub(crate) fn resolve(from: &str, target: &str) -> String {
    let mut path: Vec<&str> = if target.starts_with('/') { Vec::new() } else { from.split('/').collect() };
    path.pop();
    for segment in target.split(['/', '\\']) {
        match segment {
            ".." => drop(path.pop()),
            "" | "." => {}
            name => path.push(name),
        }
    }
    path.join("/")
}
