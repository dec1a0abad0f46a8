//! What a PDF holds beside its pages: embedded files, and the data of an XFA form.

use attachd_core::{
    Cause, Omitted, Sink,
    document::{Block, Text},
};
use pdfboss_core::{Document, Object, embedded_file::FileSpec};

use super::annotations::list;
use crate::formats::xml::{self, Element, Node};

const MAX_VALUES: usize = 20_000;

pub(super) fn file_name(spec: &FileSpec) -> String {
    let plain = spec.file.as_deref().map(|name| String::from_utf8_lossy(name).into_owned());
    spec.unicode_file.clone().or(plain).unwrap_or_default()
}

pub(super) fn attach(document: &Document, name: &str, file: &FileSpec, sink: &mut Sink<'_>) {
    match document.file_spec_data(file) {
        Ok(bytes) => drop(sink.child(name, bytes)),
        Err(_) => sink.omit_for(
            Cause::Damaged,
            Omitted::Other(format!("the attached file {name}")),
            "it is damaged, or only linked to",
        ),
    }
}

/// Names in `sink` what is not read, and gives the text of the rest.
pub(super) fn read(document: &Document, sink: &mut Sink<'_>) -> Vec<Block> {
    for file in document.embedded_files() {
        let name = Some(file_name(&file.spec)).filter(|name| !name.is_empty()).unwrap_or(file.name);
        attach(document, &name, &file.spec, sink);
    }
    // A form that has ordinary fields too shows the same values in them.
    if !document.interactive_form().is_some_and(|form| form.xfa && form.fields.is_empty()) {
        return Vec::new();
    }
    let values = xfa_values(document).unwrap_or_default();
    let reason =
        if values.is_empty() { "it is an XFA form" } else { "it is an XFA form, of which only the values are read" };
    sink.omit_for(Cause::Unsupported, Omitted::Other("the form's pages".to_owned()), reason);
    let remark = Block::paragraph(Text::added(&format!("[The form's pages were not read: {reason}.]")));
    [vec![remark], list("XFA form values", &values)].concat()
}

fn xfa_values(document: &Document) -> Option<Vec<String>> {
    let entry = |object: &Object, key: &str| document.resolve(object.as_dict()?.get(key)?).ok();
    let catalog = document.resolve(document.xref().trailer.get("Root")?).ok()?;
    let packets = entry(&entry(&catalog, "AcroForm")?, "XFA")?;
    let streams = packets.as_array().map_or_else(|| vec![packets.clone()], <[Object]>::to_vec);
    let data = |object: &Object| document.stream_data(document.resolve(object).ok()?.as_stream()?).ok();
    let packets: Vec<String> =
        streams.iter().filter_map(data).map(|it| String::from_utf8_lossy(&it).into_owned()).collect();
    let root = packets.iter().filter(|it| it.contains("datasets")).find_map(|packet| xml::parse(packet).ok())?;
    let datasets = Some(&root).filter(|root| root.name() == "datasets").or_else(|| root.find("datasets"))?;
    let mut values = Vec::new();
    add_values(datasets.at("data").unwrap_or(datasets), &mut Vec::new(), &mut values);
    values.truncate(MAX_VALUES);
    Some(values)
}

/// A value is named by the last three elements that it is in.
fn add_values<'a>(parent: &'a Element, path: &mut Vec<&'a str>, values: &mut Vec<String>) {
    for node in &parent.children {
        match node {
            Node::Text(text) if text.trim().is_empty() => {}
            Node::Text(text) => {
                values.push(format!("{}: {}", path[path.len().saturating_sub(3)..].join("."), text.trim()))
            }
            Node::Element(element) => {
                path.push(element.name());
                add_values(element, path, values);
                path.pop();
            }
        }
    }
}
