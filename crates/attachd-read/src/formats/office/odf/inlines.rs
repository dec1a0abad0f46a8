//! What a paragraph holds.

use std::rc::Rc;

use super::{Reader, frames::is_shape};
use crate::formats::{
    flow::{Comment, Look, Paragraph, fields::checkbox, one_line, symbols},
    xml::{Element, Node},
};

impl Reader<'_, '_> {
    pub(super) fn inlines(&mut self, parent: &Element, look: &Look, paragraph: &mut Paragraph) {
        for node in &parent.children {
            match node {
                Node::Element(element) => self.inline(element, look, paragraph),
                Node::Text(text) if text.contains(['\n', '\t', '\r']) => {
                    let words: Vec<&str> = text.split(['\n', '\t', '\r']).collect();
                    self.text(&words.join(" "), look, paragraph);
                }
                Node::Text(text) => self.text(text, look, paragraph),
            }
        }
    }

    pub(super) fn inline(&mut self, element: &Element, look: &Look, paragraph: &mut Paragraph) {
        let attribute = |name| element.attr(name).unwrap_or_default();
        match element.name() {
            "span" => self.inlines(element, &self.styles.look("text", element.attr("style-name"), look), paragraph),
            "s" => self.text(" ", look, paragraph),
            "tab" => self.text("\t", look, paragraph),
            "line-break" => self.text("\n", look, paragraph),
            "a" => {
                let link = element.attr("href").filter(|address| !address.starts_with('#')).map(Rc::from);
                self.inlines(element, &Look { link, ..look.clone() }, paragraph);
            }
            "note" if !look.is_removed() => {
                let blocks =
                    element.at("note-body").map(|body| self.blocks(body, &Look::default().hidden_if(look.is_hidden)));
                paragraph.push_mark(&self.document.add_note(blocks.unwrap_or_default()), look);
            }
            "annotation" => {
                let comment = Comment { place: attribute("name").to_owned(), ..self.comment(element) };
                self.document.comments.push(comment);
                element.attr("name").inspect(|name| self.passages.open(name));
            }
            "annotation-end" => self.passages.close(attribute("name")),
            "change-start" => self.change = self.regions.get(attribute("change-id")).map(|it| it.change.clone()),
            "change-end" => self.change = None,
            "change" => self.deletion(attribute("change-id"), look, paragraph),
            "hidden-text" if element.is("is-hidden") => {
                self.text(attribute("string-value"), &look.hidden_if(true), paragraph)
            }
            "ruby-text" => self.text(&format!("({})", element.text()), look, paragraph),
            "content-control" if element.is("showing-place-holder") => {
                self.text(&format!("[Not filled in: {}]", one_line(&element.text())), look, paragraph);
            }
            "placeholder" => self.text(&format!("[Not filled in: {}]", one_line(&element.text())), look, paragraph),
            "fieldmark" => self.text(&form_state(element).unwrap_or_default(), look, paragraph),
            "note" | "number" | "script" | "event-listeners" => {}
            name if is_shape(name) => {
                let mark = self.shape(element, &look.changed(self.change.clone()));
                paragraph.push_mark_apart(&mark, look);
            }
            _ => self.inlines(element, look, paragraph),
        }
    }

    fn text(&mut self, text: &str, look: &Look, paragraph: &mut Paragraph) {
        let look = look.changed(self.change.clone());
        if !look.is_removed() {
            self.passages.extend(&symbols::shown(text, look.font));
        }
        paragraph.push(text, &look);
    }

    fn deletion(&mut self, id: &str, look: &Look, paragraph: &mut Paragraph) {
        let Some(region) = self.regions.remove(id) else { return };
        let look = look.changed(Some(region.change));
        let own = region.content.within("h").chain(region.content.within("p"));
        for (index, deleted) in own.enumerate() {
            paragraph.push(if index == 0 { "" } else { " " }, &look);
            self.inlines(deleted, &look, paragraph);
        }
    }

    /// Without its place.
    pub(super) fn comment(&mut self, annotation: &Element) -> Comment {
        let outer = (std::mem::take(&mut self.passages), self.change.take());
        let paragraphs = annotation.within("p").map(|it| self.paragraph(it, &Look::default()).into());
        let text = Comment::saying(&paragraphs.collect::<Vec<_>>(), annotation.is("resolved"));
        (self.passages, self.change) = outer;
        Comment { author: annotation.at("creator").map(Element::text).unwrap_or_default(), place: String::new(), text }
    }
}

/// What a box or a list shows that came from one of Word's forms.
fn form_state(field: &Element) -> Option<String> {
    let values = |name: &'static str| {
        field.all("param").filter(move |it| it.attr("name") == Some(name)).filter_map(|it| it.attr("value"))
    };
    if field.attr("type")?.ends_with("FORMCHECKBOX") {
        return Some(checkbox(values("Checkbox_Checked").any(|value| value == "true")).to_owned());
    }
    let chosen = values("Dropdown_Selected").find_map(|index| index.parse().ok()).unwrap_or(0);
    values("Dropdown_ListEntry").nth(chosen).map(str::to_owned)
}
