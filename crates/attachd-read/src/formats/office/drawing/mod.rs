//! DrawingML: the shapes, pictures, charts and diagrams that Word, PowerPoint and Excel share.

mod chart;
mod diagram;
pub(super) mod text;
pub(super) mod theme;

use attachd_core::{Sink, document::Text};

pub(super) use self::chart::{Chart, Series};
use super::{
    embedded,
    package::{Links, Package},
};
use crate::formats::{
    flow::{Block, Look},
    pictures,
    xml::Element,
};

/// A part that is being read, with what it refers to.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub(super) package: &'a Package<'a>,
    pub(super) links: &'a Links,
}

impl Part<'_> {
    /// The mark of the picture that a `blip`, or VML's `imagedata`, refers to.
    pub(super) fn picture(self, reference: &Element, sink: &mut Sink<'_>) -> Option<Text> {
        let link = ["embed", "id", "link"].iter().find_map(|attribute| self.links.named_by(reference, attribute))?;
        if link.is_external {
            return Some(pictures::only_linked(sink));
        }
        pictures::mark(&self.package.bytes(&link.target).unwrap_or_default(), sink)
    }

    /// What a frame's `graphicData` holds, if it is a chart, a diagram or a table.
    pub(super) fn graphic(self, data: &Element, look: &Look, sink: &mut Sink<'_>) -> Option<Vec<Block>> {
        let content = data.elements().next()?;
        let blocks = match content.name() {
            "tbl" => {
                return Some(vec![text::table(
                    content,
                    text::Setting { links: self.links, theme: &theme::Theme::default() },
                    look,
                )]);
            }
            "chart" => {
                let path = &self.links.named_by(content, "id")?.target;
                let mut blocks = chart::read(&self.package.lesser_part(path, sink)).blocks();
                let boxes = self.package.linked_part(&self.package.links(path), "chartUserShapes", sink);
                blocks.extend(boxes.within("txBody").flat_map(|body| text::plain_body(body, self.links, look)));
                blocks
            }
            "relIds" => diagram::read(&self.package.lesser_part(&self.links.named_by(content, "dm")?.target, sink)),
            _ => return None,
        };
        Some(if look.is_shown() { blocks } else { vec![Block::hiding(&blocks)] })
    }

    /// What stands for another program's object.
    pub(super) fn object(self, object: &Element, sink: &mut Sink<'_>) -> Text {
        let kind = object.attr("ProgID").or_else(|| object.attr("progId")).unwrap_or("an object");
        let path = self.links.named_by(object, "id").filter(|link| !link.is_external).map_or("", |link| &link.target);
        embedded::object(path, self.package.bytes(path), kind, sink)
    }
}
