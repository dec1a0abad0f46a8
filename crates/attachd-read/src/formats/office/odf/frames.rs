//! Frames and shapes: pictures, text boxes, charts, formulas and controls.

use attachd_core::document::Text;

use super::{
    super::embedded::{self, omit_object},
    Reader, chart,
};
use crate::formats::{
    flow::{Block, Look, Paragraph, fields::checkbox},
    math::{self, mathml},
    pictures,
    xml::Element,
};

pub(super) fn is_shape(name: &str) -> bool {
    const SHAPES: &str = "frame g custom-shape rect ellipse circle line polyline polygon regular-polygon path \
        connector \
                          caption measure control";
    SHAPES.split(' ').any(|shape| shape == name)
}

impl Reader<'_, '_> {
    /// What stands for a shape in its line. What has paragraphs of its own is left floating.
    pub(super) fn shape(&mut self, shape: &Element, look: &Look) -> Text {
        let look = &Look {
            link: None,
            ground: None,
            highlight: None,
            ..look.hidden_if(shape.attr("display") == Some("none"))
        };
        let mut mark = None;
        match shape.name() {
            "g" => {
                let members = shape.elements().filter(|member| is_shape(member.name()));
                mark = Some(Text::joined(&members.map(|member| self.shape(member, look)).collect::<Vec<_>>(), " "));
            }
            "control" => {
                return shape.attr("control").and_then(|id| self.controls.get(id)).map(control).unwrap_or_default();
            }
            "frame" => mark = self.frame(shape, look),
            _ => self.float_text(shape, look),
        }
        let description = shape.at("desc").or_else(|| shape.at("title")).map(Element::text).unwrap_or_default();
        pictures::described(mark.filter(|mark| !mark.is_empty()), &description)
    }

    fn float_text(&mut self, parent: &Element, look: &Look) {
        let blocks = self.blocks(parent, look);
        self.floating.extend(blocks);
    }

    /// A frame has one thing, and then pictures of it for programs that cannot show that.
    fn frame(&mut self, frame: &Element, look: &Look) -> Option<Text> {
        let content = frame.elements().next()?;
        match content.name() {
            "text-box" => self.float_text(content, look),
            "table" => {
                let mut rows = Vec::new();
                self.rows(content, look, &mut rows);
                self.floating.push(Block::Table(rows));
            }
            "object" => return self.object(content, look),
            "image" => {
                self.float_text(content, look);
                return self.image(frame.all("image").last()?).filter(|_| look.is_shown());
            }
            "object-ole" => {
                let path = content.attr("href").unwrap_or_default().trim_start_matches("./");
                return Some(embedded::object(path, self.package.bytes(path), "an object", self.sink));
            }
            "plugin" | "applet" | "floating-frame" => {
                return Some(omit_object("a video, a sound or a page", self.sink));
            }
            _ => {}
        }
        None
    }

    fn image(&mut self, image: &Element) -> Option<Text> {
        match self.package.bytes(image.attr("href")?.trim_start_matches("./")) {
            Some(bytes) => pictures::mark(&bytes, self.sink),
            None => Some(pictures::only_linked(self.sink)),
        }
    }

    fn object(&mut self, object: &Element, look: &Look) -> Option<Text> {
        let folder = object.attr("href").unwrap_or_default().trim_start_matches("./").trim_end_matches('/');
        let content = self.package.lesser_part(&format!("{folder}/content.xml"), self.sink);
        if let Some(formula) = Some(&content).filter(|it| it.name() == "math").or_else(|| object.find("math")) {
            return Some(math::delimited(&mathml::latex(formula), false).into());
        }
        let Some(chart) = content.at("body/chart/chart") else { return Some(omit_object("a document", self.sink)) };
        let blocks = chart::read(chart).blocks();
        if look.is_shown() {
            self.floating.extend(blocks);
        } else {
            self.floating.push(Block::hiding(&blocks));
        }
        None
    }
}

fn control(control: &Element) -> Text {
    let label = control.attr("label").unwrap_or_default();
    let text = match control.name() {
        "checkbox" | "radio" => {
            let is_checked = control.attr("current-state") == Some("checked") || control.is("current-selected");
            format!("{} {label}", checkbox(is_checked))
        }
        "listbox" => {
            let chosen = control.all("option").filter(|option| option.is("current-selected"));
            chosen.filter_map(|option| option.attr("label")).collect::<Vec<_>>().join(", ")
        }
        "password" | "hidden" => String::new(),
        _ => control.attr("current-value").or_else(|| control.attr("value")).unwrap_or(label).to_owned(),
    };
    Paragraph::of(&text, &Look::default()).text()
}
