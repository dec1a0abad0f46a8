//! A slide's layout or master, from which its placeholders take their places and bullets.

use super::super::{
    drawing::{text, theme::Theme},
    package::{Links, Package},
    slides::Shape,
};
use crate::formats::{flow::Look, xml::Element};

pub(super) struct Template {
    pub(super) root: Element,
    pub(super) links: Links,
    /// A master's.
    pub(super) theme: Theme,
}

pub(super) fn placeholder(shape: &Element) -> Option<&Element> {
    shape.elements().next()?.at("nvPr/ph")
}

/// A master has only a title, a body and the margins.
pub(super) fn family(placeholder: &Element) -> &str {
    match placeholder.attr("type") {
        Some("title" | "ctrTitle") => "title",
        Some(margin @ ("dt" | "ftr" | "hdr" | "sldNum")) => margin,
        _ => "body",
    }
}

impl Template {
    pub(super) fn read(package: &Package<'_>, path: &str) -> Self {
        let (root, links) = (package.part(path).unwrap_or_default(), package.links(path));
        let mut theme = Theme::read(package, &links);
        theme.roles = root.at("clrMap").cloned().unwrap_or_default();
        Self { root, links, theme }
    }

    /// The shape that a slide's placeholder inherits from.
    pub(super) fn matching(&self, wanted: &Element) -> Option<&Element> {
        let shapes = self.root.at("cSld/spTree")?.elements().filter_map(|shape| Some((shape, placeholder(shape)?)));
        let mut alike = shapes.filter(|(_, own)| family(own) == family(wanted));
        let same = alike.clone().find(|(_, own)| own.attr("idx") == wanted.attr("idx"));
        same.or_else(|| alike.next()).map(|(shape, _)| shape)
    }

    /// What it shows on each of its slides, such as "Confidential".
    pub(super) fn fixed_text(&self) -> Vec<Shape> {
        let is_shown = |shape: &&Element| {
            placeholder(shape).is_none() && !shape.at("nvSpPr/cNvPr").is_some_and(|it| it.is("hidden"))
        };
        let bodies = self.root.within("sp").filter(is_shown).filter_map(|shape| shape.at("txBody"));
        bodies
            .map(|body| Shape { blocks: text::plain_body(body, &self.links, &Look::default()), ..Shape::default() })
            .collect()
    }
}
