//! What styles and direct formatting say of runs and paragraphs.

use std::collections::HashMap;

use crate::formats::{
    colour::Colour,
    flow::{Look, Script, symbols::Font},
    xml::Element,
};

/// Styles that are based on each other in a ring end here.
const MAX_ANCESTORS: usize = 20;

/// Each is `None` where it is left to what is inherited.
#[derive(Clone, Copy, Default)]
pub(super) struct RunStyle {
    is_bold: Option<bool>,
    is_italic: Option<bool>,
    is_struck: Option<bool>,
    is_doubly_struck: Option<bool>,
    is_hidden: Option<bool>,
    /// The inner `None` is "automatic", or no colour.
    ink: Option<Option<Colour>>,
    highlight: Option<Option<Colour>>,
    shade: Option<Colour>,
    /// That of its paragraph.
    ground: Option<Colour>,
    /// It is shaded or highlighted, or lies where something else may be behind it.
    pub(super) has_ground: bool,
    script: Option<Script>,
    font: Option<Font>,
}

#[derive(Clone, Default)]
pub(super) struct Style {
    pub(super) run: RunStyle,
    /// From 0. Body text is at 9.
    pub(super) outline_level: Option<usize>,
    pub(super) list: Option<String>,
    pub(super) list_depth: Option<usize>,
    /// The id of the style that gave it its list.
    pub(super) listed_as: Option<String>,
}

impl RunStyle {
    fn apply(&mut self, properties: &Element) {
        for property in properties.elements() {
            let is_on = || Some(property.flag("val").unwrap_or(true));
            match property.name() {
                "b" => self.is_bold = is_on(),
                "i" => self.is_italic = is_on(),
                "strike" => self.is_struck = is_on(),
                "dstrike" => self.is_doubly_struck = is_on(),
                "vanish" => self.is_hidden = is_on(),
                "color" => self.ink = Some(property.attr("val").and_then(Colour::hex)),
                "highlight" => self.highlight = Some(property.attr("val").and_then(highlight)),
                "shd" => {
                    self.has_ground |= is_shaded(property);
                    self.shade = fill(property);
                }
                "textFill" | "textOutline" | "outline" | "shadow" | "glow" => self.has_ground = true,
                "rFonts" if property.attr("asciiTheme").is_some() => self.font = Some(Font::Letters),
                "rFonts" => self.font = property.attr("ascii").map(Font::named).or(self.font),
                "position" if properties.at("vertAlign").is_none() => {
                    self.script = property.number("val").map(Script::of_shift).or(self.script);
                }
                "vertAlign" => {
                    self.script = Some(match property.attr("val") {
                        Some("superscript") => Script::Raised,
                        Some("subscript") => Script::Lowered,
                        _ => Script::Level,
                    });
                }
                _ => {}
            }
        }
    }

    /// What two styles both turn on is off.
    fn over(self, under: Self) -> Self {
        let toggled =
            |own: Option<bool>, other: Option<bool>| own.map_or(other, |own| Some(own != (other == Some(true))));
        Self {
            is_bold: self.is_bold.or(under.is_bold),
            is_italic: self.is_italic.or(under.is_italic),
            is_struck: toggled(self.is_struck, under.is_struck),
            is_doubly_struck: self.is_doubly_struck.or(under.is_doubly_struck),
            is_hidden: toggled(self.is_hidden, under.is_hidden),
            ink: self.ink.or(under.ink),
            highlight: self.highlight.or(under.highlight),
            shade: self.shade.or(under.shade),
            ground: under.ground,
            has_ground: self.has_ground || under.has_ground,
            script: self.script.or(under.script),
            font: self.font.or(under.font),
        }
    }
}

impl Style {
    fn apply_to_paragraph(&mut self, properties: &Element) {
        let number = |path: &str| properties.val(path).and_then(|it| it.parse().ok());
        self.outline_level = number("outlineLvl").or(self.outline_level);
        self.run.has_ground |= properties.at("shd").is_some_and(is_shaded);
        self.run.ground = properties.at("shd").map_or(self.run.ground, fill);
        self.list_depth = number("numPr/ilvl").or(self.list_depth);
        if let Some(list) = properties.val("numPr/numId") {
            self.list = Some(list.to_owned());
        }
    }
}

#[derive(Default)]
pub(super) struct Styles {
    by_id: HashMap<String, Style>,
    /// That of a paragraph that names none.
    usual: Style,
}

impl Styles {
    pub(super) fn read(part: &Element) -> Self {
        let sources: HashMap<&str, &Element> =
            part.all("style").filter_map(|it| Some((it.attr("styleId")?, it))).collect();
        let mut styles = Self::default();
        for (&id, &source) in &sources {
            let ancestors = std::iter::successors(Some(source), |it| sources.get(it.val("basedOn")?).copied());
            let mut style = Style::default();
            for ancestor in ancestors.take(MAX_ANCESTORS).collect::<Vec<_>>().into_iter().rev() {
                style.outline_level = ancestor.val("name").and_then(level_by_name).or(style.outline_level);
                ancestor.all("rPr").for_each(|properties| style.run.apply(properties));
                ancestor.all("pPr").for_each(|properties| style.apply_to_paragraph(properties));
                if ancestor.at("pPr/numPr").is_some() {
                    style.listed_as = ancestor.attr("styleId").map(str::to_owned);
                }
            }
            if source.is("default") && source.attr("type") == Some("paragraph") {
                styles.usual = style.clone();
            }
            styles.by_id.insert(id.to_owned(), style);
        }
        styles
    }

    pub(super) fn get(&self, id: &str) -> Option<&Style> {
        self.by_id.get(id)
    }

    pub(super) fn of_paragraph(&self, properties: Option<&Element>) -> Style {
        let id = properties.and_then(|it| it.val("pStyle"));
        let mut style = id
            .and_then(|id| self.get(id))
            .cloned()
            .unwrap_or_else(|| Style { outline_level: id.and_then(level_by_name), ..self.usual.clone() });
        properties.into_iter().for_each(|properties| style.apply_to_paragraph(properties));
        style
    }

    /// `outer` is what the run has from the links, changes and boxes that it is in.
    pub(super) fn of_run(&self, properties: Option<&Element>, paragraph: RunStyle, outer: &Look) -> Look {
        let named = properties.and_then(|it| self.get(it.val("rStyle")?));
        let mut style = named.map_or(paragraph, |named| named.run.over(paragraph));
        properties.into_iter().for_each(|properties| style.apply(properties));
        let paper = (!style.has_ground).then_some(Colour::WHITE);
        let mut look = Look {
            is_bold: style.is_bold == Some(true),
            is_italic: style.is_italic == Some(true),
            is_struck: style.is_struck == Some(true) || style.is_doubly_struck == Some(true),
            is_hidden: style.is_hidden == Some(true) || outer.is_hidden,
            ink: style.ink.flatten(),
            ground: style.ground.or(outer.ground).or(paper),
            highlight: style.highlight.flatten(),
            script: style.script.unwrap_or_default(),
            font: style.font.unwrap_or_default(),
            ..outer.clone()
        };
        style.shade.into_iter().for_each(|shade| look.shade(shade));
        look
    }
}

/// Word's names are those of CSS, but for one.
fn highlight(name: &str) -> Option<Colour> {
    Colour::named(if name == "darkYellow" { "olive" } else { name })
}

/// The colour of a shading that has no pattern.
pub(super) fn fill(shading: &Element) -> Option<Colour> {
    match shading.attr("val") {
        None | Some("clear") => Colour::hex(shading.attr("fill")?),
        Some("solid") => Colour::hex(shading.attr("color")?),
        _ => None,
    }
}

fn is_shaded(shading: &Element) -> bool {
    let has_pattern = !matches!(shading.attr("val"), None | Some("clear" | "nil"));
    has_pattern || shading.attr("fill").is_some_and(|fill| Colour::hex(fill).is_some_and(|fill| fill != Colour::WHITE))
}

/// The built-in styles have the same names in every language.
pub(crate) fn level_by_name(name: &str) -> Option<usize> {
    match name.to_ascii_lowercase().as_str() {
        "title" => Some(0),
        other => other.strip_prefix("heading")?.trim().parse::<usize>().ok()?.checked_sub(1),
    }
}
