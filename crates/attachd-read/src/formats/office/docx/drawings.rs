//! Pictures, text boxes, charts and objects, in DrawingML and in the older VML.

use attachd_core::document::Text;

use super::{
    super::{
        drawing::{Part, text},
        embedded::omit_object,
    },
    Reader,
};
use crate::formats::{
    flow::{Look, Paragraph},
    pictures,
    xml::Element,
};

impl Reader<'_, '_> {
    /// Pictures stand in the paragraph, and what has paragraphs of its own follows it.
    pub(super) fn drawing(&mut self, drawing: &Element, look: &Look, paragraph: &mut Paragraph) {
        if look.is_removed() && drawing.find("txbxContent").is_none() {
            return paragraph.push_mark(&Text::added("[a picture]"), look);
        }
        let properties = drawing.find("docPr");
        let look = Look { ink: None, ground: None, highlight: None, ..look.clone() };
        let look = look.hidden_if(properties.is_some_and(|it| it.is("hidden")));
        let mut marks = Vec::new();
        self.shapes(drawing, &look, &mut marks);
        let description = properties.and_then(|it| it.attr("descr")).or_else(|| drawing.find("shape")?.attr("alt"));
        let marks = Some(Text::joined(&marks, " ")).filter(|marks| !marks.is_empty());
        let described = pictures::described(marks, description.unwrap_or_default());
        if !described.is_empty() {
            let space = if paragraph.last_char().is_some_and(|c| !c.is_whitespace()) { " " } else { "" };
            [&space.into(), &described, &" ".into()].into_iter().for_each(|part| paragraph.push_mark(part, &look));
        }
    }

    fn shapes(&mut self, parent: &Element, look: &Look, marks: &mut Vec<Text>) {
        let links = self.links.clone();
        let part = Part { package: self.package, links: &links };
        for element in parent.elements() {
            match element.name() {
                "blip" | "imagedata" => marks.extend(part.picture(element, self.sink)),
                "OLEObject" | "objectEmbed" => marks.push(part.object(element, self.sink)),
                "control" => marks.push(omit_object("a form's control", self.sink)),
                "txbxContent" => {
                    let blocks = self.story(element, &Look { link: None, ..look.clone() });
                    self.story.floating.extend(blocks);
                }
                "txBody" => self.story.floating.extend(text::plain_body(element, &links, look)),
                // WordArt, and watermarks.
                "textpath" => {
                    self.story.floating.extend(element.attr("string").map(|it| Paragraph::of(it, look).into()))
                }
                "graphicData" => match part.graphic(element, look, self.sink) {
                    Some(blocks) => self.story.floating.extend(blocks),
                    None => self.shapes(element, look, marks),
                },
                _ => {
                    let style = element.attr("style").unwrap_or_default().replace(' ', "");
                    self.shapes(element, &look.hidden_if(style.contains("visibility:hidden")), marks);
                }
            }
        }
    }
}
