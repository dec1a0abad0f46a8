//! The colours that a file's theme names.

use super::super::package::{Links, Package};
use crate::formats::{colour::Colour, xml::Element};

/// In the order in which a workbook numbers them.
const NAMES: [&str; 10] =
    ["lt1", "dk1", "lt2", "dk2", "accent1", "accent2", "accent3", "accent4", "accent5", "accent6"];

#[derive(Default)]
pub(crate) struct Theme {
    colours: [Option<Colour>; NAMES.len()],
    /// A master's `clrMap`, which says which of them are its grounds and its texts.
    pub(crate) roles: Element,
}

impl Theme {
    pub(crate) fn read(package: &Package<'_>, links: &Links) -> Self {
        let part = links.of_kind("theme").next().and_then(|path| package.part(path).ok()).unwrap_or_default();
        let colour = |name: &str| {
            let colour = part.at("themeElements/clrScheme")?.at(name)?.elements().next()?;
            Colour::hex(colour.attr("lastClr").or(colour.attr("val"))?)
        };
        Self { colours: NAMES.map(colour), roles: Element::default() }
    }

    pub(crate) fn numbered(&self, number: usize) -> Option<Colour> {
        *self.colours.get(number)?
    }

    /// The colour in an element such as `solidFill`, before it is made lighter or darker.
    pub(crate) fn hue(&self, parent: &Element) -> Option<Colour> {
        let colour = parent.elements().next()?;
        let value = colour.attr("val")?;
        match colour.name() {
            "schemeClr" => self.numbered(NAMES.iter().position(|&it| it == self.roles.attr(value).unwrap_or(value))?),
            "prstClr" => Colour::named(value),
            _ => Colour::hex(colour.attr("lastClr").unwrap_or(value)),
        }
    }

    /// As [`Self::hue`], if that is just how it is drawn.
    pub(crate) fn exact(&self, parent: &Element) -> Option<Colour> {
        self.hue(parent).filter(|_| parent.elements().all(|colour| colour.elements().next().is_none()))
    }
}
