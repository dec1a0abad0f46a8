//! What people add to a PDF, and is not among its pages' text: form values and comments.

use std::collections::HashMap;

use pdfboss_core::{
    Document, ObjRef, Page,
    form::{FieldType, FormField},
};

/// A line for each filled field, under the first of its widgets.
pub(super) struct Fields {
    placed: HashMap<ObjRef, String>,
    /// Fields that no page shows. They go with the first.
    unplaced: Vec<String>,
}

impl Fields {
    pub(super) fn of(document: &Document) -> Self {
        let mut fields = Self { placed: HashMap::new(), unplaced: Vec::new() };
        for field in document.form_fields().iter().filter(|field| !field.flags.password()) {
            let Some(value) = value(field).filter(|value| !value.trim().is_empty()) else { continue };
            let label = field.alternate_name.as_ref().filter(|label| !label.is_empty()).unwrap_or(&field.name);
            let line = format!("{label}: {value}");
            match field.widgets.first() {
                Some(widget) => {
                    fields.placed.insert(widget.object, line);
                }
                None if field.kids.is_empty() => fields.unplaced.push(line),
                None => {}
            }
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

pub(super) fn of_page(document: &Document, page: &Page, fields: &Fields) -> String {
    let annotations = document.annotations(page);
    let unplaced: &[String] = if page.index == 0 { fields.unplaced.as_slice() } else { &[] };
    let values = annotations.iter().filter_map(|annotation| fields.placed.get(&annotation.object?)).chain(unplaced);
    let comments = annotations.iter().filter_map(|annotation| {
        let author = annotation.markup.as_ref()?.title.as_deref().unwrap_or("Comment");
        let text = annotation.contents.as_deref()?.trim();
        (!text.is_empty()).then(|| format!("{author}: {text}"))
    });
    list("Form values", values.cloned()) + &list("Comments", comments)
}

fn list(heading: &str, items: impl Iterator<Item = String>) -> String {
    let items: String = items.map(|item| format!("- {}\n", item.replace(char::is_control, " "))).collect();
    if items.is_empty() { items } else { format!("\n{heading}:\n{items}") }
}
