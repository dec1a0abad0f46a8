//! Styles, each of which may take from a parent.

use std::collections::{HashMap, HashSet};

use crate::formats::{
    colour::Colour,
    flow::{Look, Script, symbols::Font},
    xml::Element,
};

const MAX_PARENTS: usize = 16;
/// The family, and the name, under which the headings' numbering is kept.
pub(super) const LIST: &str = "list";
pub(super) const OUTLINE: &str = "Outline";

#[derive(Default)]
pub(super) struct Styles {
    /// By family, and then by name.
    all: HashMap<String, HashMap<String, Element>>,
    font_families: HashMap<String, String>,
    used_pages: HashSet<String>,
}

impl Styles {
    pub(super) fn add_all(&mut self, root: &Element) {
        root.elements().filter(|list| list.name() != "body").for_each(|list| self.add(list));
    }

    pub(super) fn add(&mut self, list: &Element) {
        for style in list.elements() {
            let name = style.attr("name").unwrap_or_default();
            let (family, name) = match style.name() {
                "style" => (style.attr("family").unwrap_or_default(), name),
                "list-style" => (LIST, name),
                "outline-style" => (LIST, OUTLINE),
                "font-face" => {
                    self.font_families.insert(name.to_owned(), style.attr("font-family").unwrap_or(name).to_owned());
                    continue;
                }
                _ => continue,
            };
            self.all.entry(family.to_owned()).or_default().insert(name.to_owned(), style.clone());
            self.used_pages.extend(style.attr("master-page-name").map(str::to_owned));
        }
        self.used_pages.extend(list.all("master-page").take(1).filter_map(|page| page.attr("name")).map(str::to_owned));
        self.used_pages
            .extend(list.all("master-page").filter_map(|page| page.attr("next-style-name")).map(str::to_owned));
    }

    pub(super) fn is_page_used(&self, page: &Element) -> bool {
        page.attr("name").is_some_and(|name| self.used_pages.contains(name))
    }

    /// A style, and then its parents.
    pub(super) fn chain(&self, family: &str, name: Option<&str>) -> impl Iterator<Item = &Element> + use<'_> {
        let family = self.all.get(family);
        let named = move |name: Option<&str>| family?.get(name?);
        std::iter::successors(named(name), move |style| named(style.attr("parent-style-name"))).take(MAX_PARENTS)
    }

    /// `group` is such as `text-properties`.
    pub(super) fn property(&self, family: &str, name: Option<&str>, group: &str, property: &str) -> Option<&str> {
        self.chain(family, name).find_map(|style| style.at(group)?.attr(property))
    }

    /// Of a paragraph or a cell.
    pub(super) fn fill(&self, family: &str, name: Option<&str>) -> Option<Colour> {
        let group = if family == "table-cell" { "table-cell-properties" } else { "paragraph-properties" };
        Colour::hex(self.property(family, name, group, "background-color")?)
    }

    pub(super) fn look(&self, family: &str, name: Option<&str>, outer: &Look) -> Look {
        let mut look = outer.clone();
        let chain: Vec<&Element> = self.chain(family, name).filter_map(|style| style.at("text-properties")).collect();
        let property = |name: &str| chain.iter().find_map(|properties| properties.attr(name));
        if let Some(weight) = property("font-weight") {
            look.is_bold = weight == "bold" || weight.parse().is_ok_and(|weight: u32| weight >= 600);
        }
        look.is_italic = property("font-style").map_or(look.is_italic, |style| style != "normal");
        look.is_struck = property("text-line-through-style")
            .or_else(|| property("text-line-through-type"))
            .map_or(look.is_struck, |line| line != "none");
        look.is_hidden |= property("display") == Some("none");
        look.ink = property("color").map_or(look.ink, Colour::hex);
        look.ink = look.ink.filter(|_| property("use-window-font-color") != Some("true"));
        look.ground = self.fill(family, name).or(look.ground);
        property("background-color").and_then(Colour::hex).into_iter().for_each(|shade| look.shade(shade));
        look.script = property("text-position").map_or(look.script, script);
        if let Some(font) = property("font-name").or_else(|| property("font-family")) {
            look.font = Font::named(self.font_families.get(font).map_or(font, String::as_str));
        }
        look
    }
}

/// From a position such as `super 58%` or `-33% 58%`. Text that is moved and not made smaller is no script.
fn script(position: &str) -> Script {
    let (shift, size) = position.split_once(' ').unwrap_or((position, ""));
    match (shift, shift.trim_end_matches('%').parse::<f64>()) {
        ("super", _) => Script::Raised,
        ("sub", _) => Script::Lowered,
        _ if size == "100%" => Script::Level,
        (_, Ok(shift)) if shift > 0.0 => Script::Raised,
        (_, Ok(shift)) if shift < 0.0 => Script::Lowered,
        _ => Script::Level,
    }
}
