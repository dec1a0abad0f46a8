//! What a slide draws besides its text, and what is behind that text.

use super::{
    super::slides::{Artwork, Frame},
    shapes::own_frame,
    template::{Template, placeholder},
};
use crate::formats::{colour::Colour, xml::Element};

const FILLS: [&str; 4] = ["solidFill", "gradFill", "pattFill", "blipFill"];

pub(super) fn of(slide: &Element) -> Artwork {
    let is_drawn = |shape: &&Element| {
        let is_hidden = shape.at("nvSpPr/cNvPr").is_some_and(|it| it.is("hidden"));
        placeholder(shape).is_none() && !is_hidden && (is_filled(shape) || shape.at("spPr/ln/solidFill").is_some())
    };
    let is_box = |shape: &&Element| {
        matches!(shape.at("spPr/prstGeom").and_then(|it| it.attr("prst")), Some("rect" | "roundRect"))
    };
    let (boxes, others): (Vec<&Element>, Vec<&Element>) = slide.within("sp").filter(is_drawn).partition(is_box);
    Artwork {
        boxes: boxes.len() + slide.within("pic").count().min(1),
        shapes: others.len() + slide.within("cxnSp").count(),
        // SmartArt, whose shapes are in another part.
        is_diagram: slide.find("relIds").is_some(),
    }
}

fn is_filled(shape: &Element) -> bool {
    let has = |name: &str| shape.at("spPr").is_some_and(|it| it.at(name).is_some());
    let by_style = shape.at("style/fillRef").is_some_and(|it| it.attr("idx") != Some("0")) && !has("noFill");
    by_style || FILLS.into_iter().any(has)
}

/// What shows through a shape that has no fill.
#[derive(Default)]
pub(super) struct Backdrop {
    colour: Option<Colour>,
    /// Of all that may cover it. One that is not known may be anywhere.
    covered: Vec<Option<Frame>>,
}

impl Backdrop {
    pub(super) fn of(slide: &Element, [layout, master]: [&Template; 2]) -> Self {
        let layers = [slide, &layout.root, &master.root];
        let ground = layers.iter().find_map(|layer| layer.at("cSld/bg"));
        let plain = ground
            .and_then(|it| it.at("bgPr/solidFill").or(it.at("bgRef").filter(|it| it.attr("idx") == Some("1001"))));
        let has_own_colours = layers.iter().any(|layer| layer.at("clrMapOvr/overrideClrMapping").is_some());
        let shapes = layers.iter().filter_map(|layer| layer.at("cSld/spTree")).flat_map(Element::elements);
        let covering = shapes.filter(|it| is_filled(it) || matches!(it.name(), "pic" | "grpSp" | "graphicFrame"));
        Self {
            colour: plain.and_then(|fill| master.theme.exact(fill)).filter(|_| !has_own_colours),
            covered: covering.map(own_frame).collect(),
        }
    }

    /// The colour behind this frame, if it is known.
    pub(super) fn behind(&self, frame: Frame) -> Option<Colour> {
        let overlaps = |other: Frame| {
            let across = other.left < frame.left + frame.width && frame.left < other.left + other.width;
            across && other.top < frame.top + frame.height && frame.top < other.top + other.height
        };
        self.colour.filter(|_| !self.covered.iter().any(|it| it.is_none_or(overlaps)))
    }
}
