//! Groups that are not the running text: notes, margins, fields, pictures and shapes.

use attachd_core::document::Text;

use super::{
    super::embedded::omit_object,
    Reader,
    tree::{Group, Item},
    words::State,
};
use crate::formats::{
    flow::{self, Block, Comment, Look, Paragraph, fields::checkbox, numbering::bullet, one_line, symbols::Font},
    math::{self, omml},
    pictures,
    xml::{Element, Node},
};

impl Reader<'_, '_> {
    pub(super) fn group(&mut self, group: &Group<'_>, state: &State) {
        match group.name() {
            "fonttbl" | "colortbl" | "stylesheet" | "info" | "revtbl" | "listtable" | "listoverridetable" | "pn" => {}
            // Copies for older programs, and entries for an index.
            "nonshppict" | "nonesttables" | "shprslt" | "xe" | "tc" | "ftnsep" | "ftnsepc" | "aftnsep" | "aftnsepc" => {
            }
            "headerf" | "footerf" if !self.header.has_first_page => {}
            "header" | "headerl" | "headerr" | "headerf" => {
                let band = self.story(&group.0, state);
                self.document.headers.push(band);
            }
            "footer" | "footerl" | "footerr" | "footerf" => {
                let band = self.story(&group.0, state);
                self.document.footers.push(band);
            }
            "footnote" if state.look(&self.header).is_removed() => self.mark(&Text::added(" [a note]"), state),
            "footnote" => {
                let note = self.story(&group.0, state);
                let mark = self.document.add_note(note);
                self.mark(&mark, state);
            }
            "listtext" | "pntext" => self.story.paragraph.label = self.label(group, state),
            "atrfstart" => self.passages.open(&self.header.words(group)),
            "atrfend" => self.passages.close(&self.header.words(group)),
            "atnauthor" => self.comment_author = self.header.words(group),
            "annotation" => self.comment(group, state),
            "field" => self.field(group, state),
            "pict" => self.picture(group, state),
            "shp" | "shpgrp" | "do" => self.shape(group, state),
            "object" => {
                let kind = group.find("objclass").map_or_else(|| "an object".to_owned(), |it| self.header.words(it));
                let mark = omit_object(&kind, self.sink);
                self.mark(&mark, state);
                group.find("result").into_iter().for_each(|result| self.plain_group(result, state));
            }
            "mmath" => {
                let formula = self.formula(group, state);
                let latex = math::delimited(&omml::latex(&formula), false);
                self.story.paragraph.push_formula(&latex, &state.look(&self.header));
            }
            "nesttableprops" => self.plain_group(group, &state.for_inner_row()),
            "upr" => group.groups().last().into_iter().for_each(|unicode| self.plain_group(unicode, state)),
            "shppict" => self.plain_group(group, state),
            _ if group.is_optional() => {}
            _ => self.plain_group(group, state),
        }
    }

    fn plain_words(&mut self, items: &[Item<'_>], state: &State) -> String {
        let words =
            |block: &Block| if let Block::Paragraph(paragraph) = block { paragraph.words() } else { String::new() };
        self.story(items, state).iter().map(words).collect()
    }

    /// A paragraph's number is saved as it was shown.
    fn label(&mut self, group: &Group<'_>, state: &State) -> String {
        let label = one_line(&self.plain_words(&group.0, state));
        let is_number = label.contains(char::is_alphanumeric) && label != "o" && label != "[symbol]";
        if is_number || label.is_empty() { label } else { bullet(&label, Font::Letters) }
    }

    fn comment(&mut self, group: &Group<'_>, state: &State) {
        let place = group.find("atnref").map(|id| self.passages.place(&self.header.words(id))).unwrap_or_default();
        let text = flow::flat(&self.story(&group.0, state));
        self.document.comments.push(Comment { author: std::mem::take(&mut self.comment_author), place, text });
    }

    fn field(&mut self, field: &Group<'_>, state: &State) {
        self.story.fields.begin();
        field.groups().filter(|it| it.name() == "fldinst").for_each(|instruction| self.plain_group(instruction, state));
        if let Some(shown) = field.find("formfield").and_then(|form| self.form_state(form)) {
            self.story.fields.set_state(&shown);
        }
        let has_content =
            |result: &&Group<'_>| result.0.iter().any(|item| !matches!(item, Item::Word(name, _) if *name != "u"));
        if let Some(result) = field.groups().filter(|it| it.name() == "fldrslt").find(has_content) {
            self.story.fields.separate();
            self.plain_group(result, state);
        }
        self.story.fields.end(&mut self.story.paragraph, &state.look(&self.header));
    }

    /// What a form's box or list shows.
    fn form_state(&self, form: &Group<'_>) -> Option<String> {
        const UNSET: i32 = 25;
        let form = form.groups().find(|inner| inner.number("fftype").is_some()).unwrap_or(form);
        let chosen = form.number("ffres").filter(|&it| it != UNSET).or(form.number("ffdefres")).unwrap_or(0);
        match form.number("fftype")? {
            1 => Some(checkbox(chosen == 1).to_owned()),
            2 => form
                .groups()
                .filter(|it| it.name() == "ffl")
                .nth(chosen.try_into().ok()?)
                .map(|it| self.header.words(it)),
            _ => None,
        }
    }

    /// The value of one of a shape's or a picture's properties.
    fn property<'g>(&self, properties: &'g Group<'g>, name: &str) -> Option<&'g Group<'g>> {
        let is_named = |property: &&Group<'_>| property.find("sn").is_some_and(|it| self.header.words(it) == name);
        properties.groups().filter(|group| group.name() == "sp").find(is_named)?.find("sv")
    }

    fn picture(&mut self, picture: &Group<'_>, state: &State) {
        let mark = pictures::mark(&picture.data(), self.sink);
        let description = picture.find("picprop").and_then(|it| self.property(it, "wzDescription"));
        let described = pictures::described(mark, &description.map(|it| self.header.words(it)).unwrap_or_default());
        self.story.paragraph.push_mark_apart(&described, &state.look(&self.header));
    }

    fn shape(&mut self, shape: &Group<'_>, state: &State) {
        let state = &state.hidden_if(self.property(shape, "fHidden").is_some_and(|it| self.header.words(it) == "1"));
        if let Some(picture) = self.property(shape, "pib").and_then(|value| value.find("pict")) {
            self.picture(picture, state);
        }
        let art = self.property(shape, "gtextUNICODE").map(|words| self.header.words(words));
        self.story.floating.extend(art.map(|words| Paragraph::of(&words, &Look::default()).into()));
        for inner in shape.groups() {
            match inner.name() {
                "shptxt" | "dptxbxtext" => {
                    let blocks = self.story(&inner.0, state);
                    self.story.floating.extend(blocks);
                }
                "shprslt" | "sp" => {}
                _ => self.shape(inner, state),
            }
        }
    }

    /// A formula's groups are the elements of Office's maths, each with an `m` before its name.
    fn formula(&mut self, group: &Group<'_>, state: &State) -> Element {
        let name = group.name().strip_prefix('m').unwrap_or_default();
        let value = self.header.words(group);
        let mut element = Element::new(name, [("val", value.as_str())].into_iter());
        if name == "r" {
            let mut text = Element::new("t", std::iter::empty());
            text.children.push(Node::Text(self.plain_words(&group.0, state)));
            element.children.push(Node::Element(text));
            return element;
        }
        for inner in group.groups().filter(|inner| inner.name() != "mmathPict") {
            match self.formula(inner, state) {
                unnamed if unnamed.name().is_empty() => element.children.extend(unnamed.children),
                named => element.children.push(Node::Element(named)),
            }
        }
        element
    }
}
