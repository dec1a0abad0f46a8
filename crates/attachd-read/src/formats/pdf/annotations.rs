//! What lies over a page and is not among its text: a form's values, links, comments and attached things.

use std::collections::HashMap;

use attachd_core::document::{Block, Text};
use pdfboss_core::{
    Dict, Document, Immediate, ObjRef, Object, Page, Point, Rect,
    annotation::{ActionKind, Annotation, annotations_with},
    block_on,
    form::{ButtonKind, FieldType, FormField},
};
use pdfboss_text::{Ruling, TextSpan};

use super::runs::area;
use crate::layout::Overlay;

const MAX_ADDRESS_BYTES: usize = 500;
/// Longer text that is typed onto a page is a remark, and no answer.
const MAX_TYPED_BYTES: usize = 120;
/// A printed label stands within this many points of its field.
const LABEL_REACH: f32 = 250.0;
const MAX_LABELS: usize = 5000;

/// A form's values, by the widget that shows each.
#[derive(Default)]
pub(super) struct Fields {
    placed: HashMap<ObjRef, Value>,
    /// Fields that no page shows. They go with the first.
    unplaced: Vec<String>,
}

struct Value {
    /// As it stands in its place.
    shown: String,
    /// With its field's name.
    listed: Option<String>,
    /// The name is one that was written for people.
    is_described: bool,
}

#[derive(Default)]
pub(super) struct Annotations {
    pub(super) values: Vec<Overlay>,
    pub(super) links: Vec<Overlay>,
    /// A line through each stretch of text that is marked as struck out.
    pub(super) strikes: Vec<Ruling>,
    /// The values that their place does not explain.
    listed: Vec<String>,
    comments: Vec<String>,
    /// What is not read, in words.
    pub(super) unread: Vec<String>,
    pub(super) files: Vec<pdfboss_core::embedded_file::FileSpec>,
}

impl Fields {
    pub(super) fn of(document: &Document) -> Self {
        let mut fields = Self::default();
        for field in document.form_fields().iter().filter(|field| !field.flags.password()) {
            let described = field.alternate_name.as_ref().filter(|label| !label.trim().is_empty());
            let value = value(field).map(|value| plain(&value)).filter(|value| !value.is_empty());
            let mut listed = value.as_ref().map(|value| format!("{}: {value}", described.unwrap_or(&field.name)));
            let is_box = field.button_kind().is_some_and(|kind| kind != ButtonKind::PushButton);
            let checked = field.on_widgets();
            for (number, widget) in field.widgets.iter().enumerate() {
                let mark = if checked.contains(&number) { "☑" } else { "☐" };
                let Some(shown) = is_box.then(|| mark.to_owned()).or_else(|| value.clone()) else { continue };
                fields
                    .placed
                    .insert(widget.object, Value { shown, listed: listed.take(), is_described: described.is_some() });
            }
            fields.unplaced.extend(listed.filter(|_| field.kids.is_empty()));
        }
        fields
    }
}

fn value(field: &FormField) -> Option<String> {
    match field.field_type? {
        FieldType::Text => field.text(),
        FieldType::Choice => Some(field.selected().join(", ")),
        FieldType::Button => match field.checked() {
            Some(checked) => Some(if checked { "checked" } else { "not checked" }.to_owned()),
            None => field.state().filter(|state| *state != "Off").map(str::to_owned),
        },
        FieldType::Signature => field.signature().map(|_| "signed".to_owned()),
    }
}

fn plain(text: &str) -> String {
    text.replace(char::is_control, " ").trim().to_owned()
}

impl Annotations {
    pub(super) fn of(document: &Document, page: &Page, fields: &Fields, spans: &[TextSpan]) -> Self {
        let mut all = Self::default();
        // Without the file's trailer, the parser does not look up where each link within the file leads, which is slow.
        let annotations = block_on(annotations_with(&Immediate(document), &Dict::new(), page));
        for annotation in annotations.iter().filter(|it| !it.flags.hidden()) {
            match annotation.subtype.as_str() {
                "Widget" => all.add_value(annotation, fields, spans),
                "FreeText" => all.values.extend(typed_text(annotation)),
                "Link" => all.links.extend(link(annotation)),
                "StrikeOut" => all.strikes.extend(strikes(document, annotation).unwrap_or_default()),
                "FileAttachment" => all.files.extend(annotation.file.clone()),
                "Sound" | "Movie" | "Screen" | "RichMedia" | "3D" => {
                    all.unread.push("a sound, film or model".to_owned())
                }
                _ => {}
            }
            all.comments.extend(comment(annotation));
        }
        if page.index == 0 {
            all.listed.extend(fields.unplaced.iter().cloned());
        }
        all
    }

    fn add_value(&mut self, widget: &Annotation, fields: &Fields, spans: &[TextSpan]) {
        let Some(value) = widget.object.and_then(|object| fields.placed.get(&object)) else { return };
        let rect = place_of(widget);
        let has_label = rect.is_some_and(|rect| {
            let is_near = |it: &TextSpan| {
                (rect.y0..rect.y1).contains(&(it.y + 0.3 * it.size)) && (it.x - rect.x0).abs() < LABEL_REACH
            };
            spans.iter().take(MAX_LABELS).any(is_near)
        });
        self.values.extend(rect.map(|rect| Overlay { area: area(rect), text: value.shown.clone() }));
        self.listed.extend(value.listed.clone().filter(|_| value.is_described || !has_label));
    }

    /// What follows the page's text. `bare_links` are those that have no words to stand with.
    pub(super) fn lists(&self, bare_links: &[usize]) -> Vec<Block> {
        let mut addresses: Vec<String> = bare_links.iter().map(|&link| self.links[link].text.clone()).collect();
        addresses.dedup();
        [list("Form values", &self.listed), list("Links", &addresses), list("Comments", &self.comments)].concat()
    }
}

fn place_of(annotation: &Annotation) -> Option<Rect> {
    let is_finite = |rect: &Rect| [rect.x0, rect.x1, rect.y0, rect.y1].iter().all(|it| it.is_finite());
    annotation.rect.filter(|rect| rect.width().abs() > 0.0 && is_finite(rect))
}

/// An answer that was typed onto a form with no fields. It is listed as a comment too, which tells that it was added.
fn typed_text(annotation: &Annotation) -> Option<Overlay> {
    let text = plain(annotation.contents.as_deref()?);
    (1..=MAX_TYPED_BYTES).contains(&text.len()).then_some(Overlay { area: area(place_of(annotation)?), text })
}

fn link(annotation: &Annotation) -> Option<Overlay> {
    let ActionKind::Uri { uri, .. } = &annotation.action.as_ref()?.kind else { return None };
    let address = plain(&uri[..uri.floor_char_boundary(MAX_ADDRESS_BYTES)]);
    (!address.is_empty()).then_some(Overlay { area: area(annotation.rect?), text: address })
}

fn strikes(document: &Document, annotation: &Annotation) -> Option<Vec<Ruling>> {
    let object = document.get(annotation.object?).ok()?;
    let corners = document.resolve(object.as_dict()?.get("QuadPoints")?).ok()?;
    let numbers: Vec<f32> = corners.as_array()?.iter().filter_map(Object::as_f64).map(|it| it as f32).collect();
    let through = |&[x0, top, x1, _, _, bottom, _, _]: &[f32; 8]| {
        let y = top.midpoint(bottom);
        Ruling { start: Point { x: x0.min(x1), y }, end: Point { x: x0.max(x1), y }, width: 0.0 }
    };
    Some(numbers.as_chunks::<8>().0.iter().map(through).collect())
}

fn comment(annotation: &Annotation) -> Option<String> {
    let author = annotation.markup.as_ref()?.title.as_deref().unwrap_or("Comment");
    let stamp =
        annotation.icon.as_ref().filter(|_| annotation.subtype == "Stamp").map(|name| format!("a stamp, {name}"));
    let text = annotation.contents.as_deref().map(plain).filter(|text| !text.is_empty()).or(stamp)?;
    Some(format!("{author}: {text}"))
}

pub(super) fn list(title: &str, items: &[String]) -> Vec<Block> {
    let title = (!items.is_empty()).then(|| Block::paragraph(Text::added(&format!("{title}:"))));
    title.into_iter().chain(items.iter().map(|item| Block::bullet(plain(item)))).collect()
}
