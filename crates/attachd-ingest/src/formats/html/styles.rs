//! What tags, attributes and style sheets do to an element's text.

use simplecss::{AttributeOperator, Declaration, DeclarationTokenizer, PseudoClass, StyleSheet};

use super::{Context, Enclosed};
use crate::formats::{
    decode,
    flow::{Script, numbering::Numerals, symbols::Font},
    xml::{Element, Node},
};

/// Each element is matched with each rule that matters, so there is a limit to those.
const MAX_RULES: usize = 2000;

/// An element among those around it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) element: &'a Element,
    parent: Option<&'a Place<'a>>,
    /// Among its parent's nodes.
    index: usize,
}

impl<'a> Place<'a> {
    pub(super) fn root(element: &'a Element) -> Self {
        Self { element, parent: None, index: 0 }
    }

    pub(super) fn child(&'a self, element: &'a Element, index: usize) -> Self {
        Self { element, parent: Some(self), index }
    }

    pub(super) fn children(&'a self) -> impl Iterator<Item = Self> {
        self.element.children.iter().enumerate().filter_map(move |(index, node)| match node {
            Node::Element(element) => Some(self.child(element, index)),
            Node::Text(_) => None,
        })
    }
}

impl simplecss::Element for Place<'_> {
    fn parent_element(&self) -> Option<Self> {
        self.parent.copied()
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        let parent = self.parent?;
        parent.element.children[..self.index].iter().enumerate().rev().find_map(|(index, node)| match node {
            Node::Element(element) => Some(parent.child(element, index)),
            Node::Text(_) => None,
        })
    }

    fn has_local_name(&self, name: &str) -> bool {
        self.element.name().eq_ignore_ascii_case(name)
    }

    fn attribute_matches(&self, name: &str, operator: AttributeOperator<'_>) -> bool {
        self.element.attr(name).is_some_and(|value| operator.matches(value))
    }

    fn pseudo_class_matches(&self, class: PseudoClass<'_>) -> bool {
        matches!(class, PseudoClass::FirstChild) && self.prev_sibling_element().is_none()
    }
}

/// The texts of the style sheets for a screen that are in the page, or came with it.
pub(super) fn sheets(root: &Element, enclosed: Enclosed<'_>) -> Vec<String> {
    let is_for_screen =
        |sheet: &&Element| sheet.attr("media").is_none_or(|it| matches!(it.trim(), "" | "all" | "screen"));
    let links = root.within("link").filter(is_for_screen).filter(|link| link.attr("rel") == Some("stylesheet"));
    let linked = links.filter_map(|link| Some(decode(&enclosed(link.attr("href")?)?).into_owned()));
    let own =
        root.within("style").filter(is_for_screen).map(|style| style.text().replace("<!--", "").replace("-->", ""));
    linked.chain(own).collect()
}

pub(super) struct Styles<'a>(StyleSheet<'a>);

/// The last word on each property.
struct Cascade<'a>(Vec<Declaration<'a>>);

impl Cascade<'_> {
    fn get(&self, name: &str) -> Option<String> {
        let named = self.0.iter().filter(|declaration| declaration.name.eq_ignore_ascii_case(name));
        named.max_by_key(|declaration| declaration.important).map(|it| it.value.trim().to_ascii_lowercase())
    }

    fn is(&self, name: &str, values: &[&str]) -> bool {
        self.get(name).is_some_and(|value| values.contains(&value.as_str()))
    }

    fn length(&self, name: &str) -> Option<f32> {
        self.get(name)?.trim_end_matches(|c: char| c.is_alphabetic() || c == '%').parse().ok()
    }

    /// The ways to hide an element that leave it displayed.
    fn puts_out_of_sight(&self) -> bool {
        let is_flat = ["height", "max-height", "width", "max-width"].iter().any(|it| self.length(it) == Some(0.0));
        let is_far = ["left", "top", "text-indent"].iter().any(|it| self.length(it).is_some_and(|it| it <= -999.0));
        self.length("opacity") == Some(0.0) || is_far || (is_flat && self.is("overflow", &["hidden"]))
    }
}

fn matters(declaration: &Declaration<'_>) -> bool {
    let value = declaration.value.trim();
    match declaration.name.to_ascii_lowercase().as_str() {
        "display" | "visibility" | "opacity" | "list-style-type" | "white-space" | "mso-hide" => true,
        "text-decoration" | "text-decoration-line" => value.contains("line-through"),
        "vertical-align" => matches!(value, "super" | "sub"),
        "font-family" => Font::named(value) != Font::Letters,
        "left" | "top" | "text-indent" => value.starts_with('-'),
        "font-size" | "height" | "max-height" | "width" | "max-width" => value.starts_with('0'),
        "overflow" => value == "hidden",
        _ => false,
    }
}

impl<'a> Styles<'a> {
    pub(super) fn parse(sheets: &'a [String]) -> Self {
        let mut all = StyleSheet::new();
        sheets.iter().for_each(|sheet| all.parse_more(sheet));
        all.rules.retain(|rule| rule.declarations.iter().any(matters));
        all.rules.truncate(MAX_RULES);
        Self(all)
    }

    fn cascade<'b>(&'b self, place: Place<'b>) -> Cascade<'b> {
        let rules = self.0.rules.iter().filter(|rule| rule.selector.matches(&place));
        let own = DeclarationTokenizer::from(place.element.attr("style").unwrap_or_default());
        Cascade(rules.flat_map(|rule| rule.declarations.iter().copied()).chain(own).collect())
    }

    pub(super) fn numerals(&self, list: Place<'_>) -> Numerals {
        let cascade = self.cascade(list);
        match cascade.get("list-style-type").or_else(|| cascade.get("list-style")).as_deref() {
            Some("lower-alpha" | "lower-latin") => Numerals::LOWER,
            Some("upper-alpha" | "upper-latin") => Numerals::UPPER,
            Some("lower-roman") => Numerals::LowerRoman,
            Some("upper-roman") => Numerals::UpperRoman,
            Some("decimal") => Numerals::Decimal,
            _ if list.element.name() == "ol" => Numerals::starting_with(list.element.attr("type").unwrap_or("1")),
            _ => Numerals::Bullet,
        }
    }

    /// The context of an element's children, and how its styles set it apart.
    pub(super) fn apply(&self, place: Place<'_>, outer: &Context) -> (Context, Display) {
        let mut context = of_tag(place.element, outer);
        let cascade = self.cascade(place);
        let display = cascade.get("display");
        let element = place.element;
        let is_closed =
            element.attr("hidden").is_some() || (element.name() == "dialog" && element.attr("open").is_none());
        let is_undisplayed = display.as_deref().map_or(is_closed, |display| display == "none");
        context.is_undisplayed |= is_undisplayed || cascade.puts_out_of_sight();
        if let Some(visibility) = cascade.get("visibility") {
            context.is_invisible = visibility != "visible";
        }
        if let Some(size) = cascade.length("font-size") {
            context.is_sizeless = size == 0.0;
        }
        let look = &mut context.look;
        look.is_hidden = context.is_undisplayed || context.is_invisible || context.is_sizeless;
        look.is_struck |= ["text-decoration", "text-decoration-line"]
            .iter()
            .any(|name| cascade.get(name).is_some_and(|value| value.contains("line-through")));
        match cascade.get("vertical-align").as_deref() {
            Some("super") => look.script = Script::Raised,
            Some("sub") => look.script = Script::Lowered,
            _ => {}
        }
        if let Some(families) = cascade.get("font-family").or_else(|| element.attr("face").map(str::to_owned)) {
            look.font = Font::named(families.split(',').next().unwrap_or_default());
        }
        if let Some(spacing) = cascade.get("white-space") {
            context.keeps_lines = spacing.starts_with("pre");
        }
        let display = match display.as_deref() {
            Some("block" | "flex" | "grid" | "list-item" | "table" | "table-row") => Display::Block,
            Some("inline-block" | "table-cell") => Display::Box,
            _ => Display::Usual,
        };
        (context, display)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Display {
    /// As its tag has it.
    Usual,
    Block,
    /// On the line, but apart from its neighbours.
    Box,
}

fn of_tag(element: &Element, outer: &Context) -> Context {
    let mut context = outer.clone();
    let look = &mut context.look;
    match element.name() {
        "b" | "strong" => look.is_bold = true,
        "i" | "em" => look.is_italic = true,
        "code" | "kbd" | "samp" | "tt" => look.is_code = true,
        "s" | "del" | "strike" => look.is_struck = true,
        "sup" => look.script = Script::Raised,
        "sub" => look.script = Script::Lowered,
        "pre" | "textarea" => context.keeps_lines = true,
        _ => {}
    }
    context
}
