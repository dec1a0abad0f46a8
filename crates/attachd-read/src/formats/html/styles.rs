//! What tags, attributes and style sheets do to an element's text.

use simplecss::{AttributeOperator, PseudoClass};

use super::{
    Context, Enclosed,
    matching::Matcher,
    rules::{self, Declaration, Part},
};
use crate::formats::{
    colour::Colour,
    decode,
    flow::{Look, Script, numbering::Numerals, symbols::Font},
    xml::{Element, Node},
};

/// A longer text that is moved up is only being aligned.
const MAX_SCRIPT_CHARS: usize = 3;

/// An element among those around it.
#[derive(Clone, Copy)]
pub(super) struct Position<'a> {
    pub(super) element: &'a Element,
    parent: Option<&'a Position<'a>>,
    /// Among its parent's nodes.
    index: usize,
}

impl<'a> Position<'a> {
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

impl simplecss::Element for Position<'_> {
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
    let own = root.within("style").filter(is_for_screen).map(Element::text);
    linked.chain(own).collect()
}

pub(super) struct Styles<'a>(Matcher<'a>);

/// The last word on each property.
struct Cascade<'a>(Vec<Declaration<'a>>);

impl Cascade<'_> {
    fn get(&self, name: &str) -> Option<String> {
        let named = self.0.iter().filter(|declaration| declaration.name.eq_ignore_ascii_case(name));
        named.max_by_key(|declaration| declaration.is_important).map(|it| it.value.trim().to_ascii_lowercase())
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
        let is_far = |name: &str| self.length(name).is_some_and(|length| length <= -999.0);
        let is_placed = self.is("position", &["absolute", "fixed", "relative"]);
        let is_padded = ["padding-top", "padding-bottom"].iter().any(|it| self.length(it).is_some_and(|it| it > 0.0));
        let is_clipped = self.get("clip").is_some_and(|clip| leaves_nothing(&clip));
        self.length("opacity") == Some(0.0)
            || is_far("text-indent")
            || is_placed && (is_far("left") || is_far("top") || is_clipped)
            || is_flat && !is_padded && self.is("overflow", &["hidden"])
            || self.is("transform", &["scale(0)"])
    }

    /// It is smaller than the text around it, and is moved up.
    fn raises(&self) -> bool {
        let is_moved = self.is("position", &["relative"]) && self.length("top").is_some_and(|top| top < 0.0);
        let is_aligned =
            self.is("vertical-align", &["top", "text-top"]) || self.length("vertical-align").is_some_and(|by| by > 0.0);
        (is_moved || is_aligned) && self.get("font-size").is_some()
    }

    /// It is taken out of the line, and set somewhere else.
    fn displaces(&self) -> bool {
        self.is("float", &["left", "right"]) || self.is("position", &["absolute", "fixed"])
    }

    /// Sets the colours of an element's letters and of their ground. One that is not understood is not known.
    fn paint(&self, element: &Element, is_inline: bool, look: &mut Look) {
        let own =
            |property: &str, attribute: &str| self.get(property).or_else(|| Some(element.attr(attribute)?.to_owned()));
        look.ink = own("color", "color").map_or(look.ink, |ink| colour(&ink));
        let ground = own("background-color", "bgcolor").or_else(|| self.get("background"));
        match ground.filter(|it| !["transparent", "none", "inherit"].contains(&it.as_str())).map(|it| colour(&it)) {
            Some(Some(shade)) if is_inline && element.name() != "a" => look.shade(shade),
            Some(ground) => look.ground = ground,
            None if self.displaces() => look.ground = None,
            None => {}
        }
        if own("background-image", "background").is_some() || self.get("text-shadow").is_some() {
            look.ground = None;
        }
    }

    /// Its letters have the colour of its own ground, or none.
    fn is_colourless(&self) -> bool {
        let ground = self.get("background-color").or_else(|| self.get("background"));
        self.get("color").is_some_and(|colour| {
            ground.as_ref().map_or(colour == "transparent", |ground| *ground == colour && colour != "inherit")
        })
    }
}

impl<'a> Styles<'a> {
    pub(super) fn parse(sheets: &'a [String]) -> Self {
        Self(Matcher::new(rules::of(sheets)))
    }

    fn cascade<'b>(&'b self, place: Position<'b>) -> Cascade<'b> {
        let own = rules::declarations(place.element.attr("style").unwrap_or_default());
        Cascade([self.0.declarations(place, Part::Itself), own].concat())
    }

    /// What a style sheet writes before or after an element, unless it is an ornament.
    pub(super) fn generated(&self, place: Position<'_>, part: Part) -> Option<String> {
        let cascade = Cascade(self.0.declarations(place, part));
        let content = cascade.0.iter().rfind(|it| it.name.eq_ignore_ascii_case("content"))?;
        let is_seen = !cascade.is("display", &["none"]) && !cascade.is("visibility", &["hidden"]);
        let has_meaning = |c: char| c.is_alphanumeric() || "-−+%$€£¥()✓✔✗✘✕☐☑☒▲▼".contains(c);
        rules::string(content.value).filter(|text| is_seen && text.contains(has_meaning))
    }

    pub(super) fn numerals(&self, list: Position<'_>) -> Numerals {
        let cascade = self.cascade(list);
        match cascade.get("list-style-type").or_else(|| cascade.get("list-style")).as_deref() {
            Some("lower-alpha" | "lower-latin") => Numerals::LOWER,
            Some("upper-alpha" | "upper-latin") => Numerals::UPPER,
            Some("lower-roman") => Numerals::LowerRoman,
            Some("upper-roman") => Numerals::UpperRoman,
            Some("none") if list.element.name() == "ol" => Numerals::Blank,
            Some("decimal") => Numerals::Decimal,
            _ if list.element.name() == "ol" => Numerals::starting_with(list.element.attr("type").unwrap_or("1")),
            _ => Numerals::Bullet,
        }
    }

    /// The context of an element's children, and how its styles set it apart.
    pub(super) fn apply(&self, place: Position<'_>, outer: &Context) -> (Context, Display) {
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
        if cascade.get("font-size").or_else(|| cascade.get("font")).is_some() {
            context.is_sizeless = cascade.length("font-size") == Some(0.0);
        }
        if cascade.get("color").is_some() {
            context.is_colourless = cascade.is_colourless();
        }
        context.sets_children_apart = cascade.is("display", &["flex", "grid", "inline-flex", "inline-grid"]);
        let is_inline = matches!(element.name(), "span" | "a" | "font" | "small" | "b" | "strong" | "i" | "em");
        let length = || element.text().trim().chars().count();
        let look = &mut context.look;
        look.is_hidden = context.is_undisplayed || context.is_invisible || context.is_sizeless || context.is_colourless;
        look.is_struck |= ["text-decoration", "text-decoration-line"]
            .iter()
            .any(|name| cascade.get(name).is_some_and(|value| value.contains("line-through")));
        cascade.paint(element, is_inline, look);
        match cascade.get("vertical-align").as_deref() {
            Some("super") => look.script = Script::Raised,
            Some("sub") => look.script = Script::Lowered,
            _ if is_inline && cascade.raises() && (1..=MAX_SCRIPT_CHARS).contains(&length()) => {
                look.script = Script::Raised
            }
            _ => {}
        }
        if let Some(families) = cascade
            .get("font-family")
            .or_else(|| Some(cascade.get("font")?.rsplit(' ').next()?.to_owned()))
            .or_else(|| element.attr("face").map(str::to_owned))
        {
            look.font = Font::named(families.split(',').next().unwrap_or_default());
        }
        if let Some(spacing) = cascade.get("white-space") {
            context.keeps_lines = spacing.starts_with("pre");
        }
        let display = match display.as_deref() {
            Some("block" | "flex" | "grid" | "list-item" | "table" | "table-row") => Display::Block,
            Some("inline-block" | "table-cell") => Display::Box,
            _ if outer.sets_children_apart => Display::Box,
            // A single letter that floats is the start of its word.
            _ if is_inline && cascade.displaces() && length() > 1 => Display::Box,
            _ if is_inline && cascade.length("margin-left").is_some_and(|margin| margin > 0.0) => Display::Spaced,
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
    /// Set off a little, which parts two figures but may not part two words.
    Spaced,
}

/// From a name, `#rgb`, `#rrggbb` or `rgb(1, 2, 3)`.
fn colour(value: &str) -> Option<Colour> {
    if let Some(channels) = value.strip_prefix("rgb(") {
        let channels: Option<Vec<u8>> =
            channels.split([',', ' ', ')']).filter(|it| !it.is_empty()).map(|it| it.parse().ok()).collect();
        return Some(Colour(channels?.try_into().ok()?));
    }
    let Some(digits) = value.strip_prefix('#') else { return Colour::named(value) };
    let (red, green, blue, opacity) = cssparser::color::parse_hash_color(digits.as_bytes()).ok()?;
    (opacity == 1.0).then_some(Colour([red, green, blue]))
}

/// Whether a `clip`, such as `rect(1px, 1px, 1px, 1px)`, leaves no more than a pixel.
fn leaves_nothing(clip: &str) -> bool {
    let edges = clip.trim_start_matches("rect(").split([',', ' ', ')']).filter(|edge| !edge.is_empty());
    let pixels: Option<Vec<f32>> = edges.map(|edge| edge.trim_end_matches("px").parse().ok()).collect();
    matches!(pixels.as_deref(), Some(&[top, right, bottom, left]) if bottom - top <= 1.0 || right - left <= 1.0)
}

fn of_tag(element: &Element, outer: &Context) -> Context {
    let mut context = outer.clone();
    let look = &mut context.look;
    match element.name() {
        "b" | "strong" => look.is_bold = true,
        "i" | "em" => look.is_italic = true,
        "code" | "kbd" | "samp" | "tt" => look.is_code = true,
        "s" | "del" | "strike" => look.is_struck = true,
        "mark" => look.highlight = Some(Colour::YELLOW),
        "sup" => look.script = Script::Raised,
        "sub" => look.script = Script::Lowered,
        "pre" | "textarea" => context.keeps_lines = true,
        _ => {}
    }
    context
}
