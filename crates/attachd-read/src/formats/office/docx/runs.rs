//! What a paragraph holds.

use std::rc::Rc;

use attachd_core::{Cause, Omitted, document::Text};

use super::{
    MarkedNote, Reader,
    blocks::{change, is_properties},
    styles::RunStyle,
};
use crate::{
    formats::flow::note_mark,
    formats::{
        flow::{
            Change, Edit, Look, Paragraph,
            fields::checkbox,
            one_line,
            symbols::{self, Font},
        },
        math::{self, omml},
        xml::{Element, Node},
    },
};

impl Reader<'_, '_> {
    pub(super) fn inlines(&mut self, parent: &Element, style: RunStyle, look: &Look, paragraph: &mut Paragraph) {
        for node in &parent.children {
            match node {
                Node::Element(element) => self.inline(element, style, look, paragraph),
                Node::Text(text) if !text.trim().is_empty() => self.text(text, look, paragraph),
                Node::Text(_) => {}
            }
        }
    }

    pub(super) fn inline(&mut self, element: &Element, style: RunStyle, look: &Look, paragraph: &mut Paragraph) {
        match element.name() {
            "r" => {
                let properties = element.at("rPr");
                let mut look = self.styles.of_run(properties, style, look);
                if look.change.is_none() {
                    look.change = element.at("rPr/rPrChange").and_then(change);
                }
                self.inlines(element, style, &look, paragraph);
            }
            "t" | "delText" => self.text(&element.text().replace('\n', " "), look, paragraph),
            "tab" | "ptab" => self.text("\t", look, paragraph),
            "br" | "cr" => self.text("\n", look, paragraph),
            "noBreakHyphen" => self.text("-", look, paragraph),
            "sym" | "symEx" => {
                let code = element.attr("char").and_then(|code| u32::from_str_radix(code, 16).ok()).unwrap_or(0xfffd);
                let font = Font::named(element.attr("font").unwrap_or_default());
                let plain = char::from_u32(code).filter(|_| font == Font::Letters);
                let symbol = plain.unwrap_or_else(|| symbols::stored(code));
                self.text(&symbol.to_string(), &Look { font, ..look.clone() }, paragraph);
            }
            "hyperlink" => {
                let anchor = element.attr("anchor").map(|anchor| format!("#{anchor}")).unwrap_or_default();
                let link = self.links.named_by(element, "id").map(|link| Rc::from(format!("{}{anchor}", link.target)));
                self.inlines(element, style, &Look { link, ..look.clone() }, paragraph);
            }
            "fldChar" | "fldSimple" | "instrText" | "delInstrText" => self.field(element, style, look, paragraph),
            "sdt" => self.control(element, style, look, paragraph),
            "footnoteReference" => self.note("footnotes", element, look, paragraph),
            "endnoteReference" => self.note("endnotes", element, look, paragraph),
            "commentRangeStart" => self.passages.open(element.attr("id").unwrap_or_default()),
            "commentRangeEnd" => self.passages.close(element.attr("id").unwrap_or_default()),
            "oMath" | "oMathPara" => formula(element, look, paragraph),
            "drawing" | "pict" | "object" => self.drawing(element, look, paragraph),
            "ruby" => {
                element.all("rubyBase").for_each(|base| self.inlines(base, style, look, paragraph));
                self.text(&format!("({})", element.at("rt").map(words).unwrap_or_default()), look, paragraph);
            }
            "subDoc" | "contentPart" => {
                self.sink.omit_for(
                    Cause::Unsupported,
                    Omitted::Other("a linked document, or ink".to_owned()),
                    "it is not text of this file",
                );
            }
            _ if is_properties(element) => {}
            _ => self.inlines(element, style, &look.changed(change(element)), paragraph),
        }
    }

    fn text(&mut self, text: &str, look: &Look, paragraph: &mut Paragraph) {
        if self.story.fields.is_showing() && !look.is_removed() {
            self.passages.extend(&symbols::shown(text, look.font));
        }
        self.story.fields.push(text, look, paragraph);
    }

    fn note(&mut self, kind: &'static str, reference: &Element, look: &Look, paragraph: &mut Paragraph) {
        if look.is_removed() {
            return paragraph.push_mark(&Text::added(" [a note]"), look);
        }
        let id = reference.attr("id").unwrap_or_default().to_owned();
        self.notes.push(MarkedNote { kind, id, look: Look::default().hidden_if(look.is_hidden) });
        paragraph.push_mark(&note_mark(self.notes.len()), look);
    }

    fn field(&mut self, element: &Element, style: RunStyle, look: &Look, paragraph: &mut Paragraph) {
        let fields = &mut self.story.fields;
        match (element.name(), element.attr("fldCharType")) {
            (_, Some("begin")) => {
                fields.begin();
                element.at("ffData").and_then(form_state).inspect(|state| fields.set_state(state));
            }
            (_, Some("separate")) => fields.separate(),
            (_, Some("end")) => fields.end(paragraph, look),
            ("fldSimple", _) => {
                fields.begin();
                fields.instruct(element.attr("instr").unwrap_or_default());
                if element.find("t").or_else(|| element.find("sym")).is_some() {
                    fields.separate();
                }
                self.inlines(element, style, look, paragraph);
                self.story.fields.end(paragraph, look);
            }
            _ => fields.instruct(&element.text()),
        }
    }

    /// A content control.
    fn control(&mut self, control: &Element, style: RunStyle, look: &Look, paragraph: &mut Paragraph) {
        let Some(content) = control.at("sdtContent") else { return };
        if let Some(state) = control.at("sdtPr/checkbox").filter(|_| words(content).chars().count() <= 1) {
            self.text(checkbox(state.switch("checked") == Some(true)), look, paragraph);
        } else if control.switch("sdtPr/showingPlcHdr") == Some(true) {
            let look = look.hidden_if(self.styles.of_run(content.find("rPr"), style, look).is_hidden);
            self.text(&format!("[Not filled in: {}]", words(content)), &look, paragraph);
        } else {
            self.inlines(content, style, look, paragraph);
        }
    }
}

/// A change within a formula is listed as one of the whole.
fn formula(element: &Element, look: &Look, paragraph: &mut Paragraph) {
    let latex = |element: &Element| math::delimited(&omml::latex(element), element.name() == "oMathPara");
    let Some(tracked) = element.find("ins").or_else(|| element.find("del")).and_then(change) else {
        return paragraph.push_formula(&latex(element), look);
    };
    let marked = |edit| look.changed(Some(Rc::new(Change { edit, ..(*tracked).clone() })));
    paragraph.push_formula(&latex(&before_changes(element)), &marked(Edit::Deleted));
    paragraph.push_formula(&latex(element), &marked(Edit::Inserted));
}

fn before_changes(element: &Element) -> Element {
    let mut before = if element.name() == "del" { Element::default() } else { element.without_children() };
    before.children.extend(element.children.iter().filter_map(|node| match node {
        Node::Element(child) if child.name() == "ins" => None,
        Node::Element(child) => Some(Node::Element(before_changes(child))),
        Node::Text(_) => Some(node.clone()),
    }));
    before
}

fn words(element: &Element) -> String {
    one_line(&element.within("t").map(Element::text).collect::<String>())
}

/// What a legacy form's box or list shows.
fn form_state(data: &Element) -> Option<String> {
    if let Some(state) = data.at("checkBox") {
        return Some(checkbox(state.switch("checked").or(state.switch("default")) == Some(true)).to_owned());
    }
    let list = data.at("ddList")?;
    let chosen = list.val("result").or(list.val("default")).and_then(|index| index.parse().ok()).unwrap_or(0);
    list.all("listEntry").nth(chosen)?.attr("val").map(str::to_owned)
}
