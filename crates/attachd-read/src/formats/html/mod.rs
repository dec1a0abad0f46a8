//! HTML, as a browser shows it.

mod controls;
mod images;
mod matching;
mod rules;
pub(super) mod saved;
mod styles;
mod tree;

use std::rc::Rc;

use attachd_core::{Cause, Omitted, Result, Sink, document};

pub(super) use self::{images::Enclosed, tree::parse};
use self::{
    rules::Part,
    styles::{Display, Position, Styles},
};
use super::{
    colour::Colour,
    flow::{self, Block, Cell, Look, Paragraph, Role, Row, numbering::Numerals},
    math::{self, mathml},
    xml::{Element, Node},
};

const BLOCKS: &[&str] = &[
    "address",
    "article",
    "aside",
    "blockquote",
    "body",
    "caption",
    "center",
    "dd",
    "details",
    "dialog",
    "div",
    "dl",
    "dt",
    "fieldset",
    "figcaption",
    "figure",
    "footer",
    "form",
    "header",
    "hgroup",
    "hr",
    "legend",
    "main",
    "nav",
    "p",
    "section",
    "summary",
    "title",
];
const NEVER_SHOWN: &[&str] = &["script", "style", "template", "datalist", "noembed", "noframes", "rp", "xml"];
const MAX_SPAN: usize = 1000;
/// Each level is a mark on every line, so deeper quotations and lists are set as this deep.
const MAX_LEVELS: usize = 16;

pub(super) fn read(html: &str, enclosed: Enclosed<'_>, sink: &mut Sink<'_>) -> Result<Vec<Block>> {
    Ok(blocks(&parse(html)?, enclosed, sink))
}

pub(super) fn blocks(root: &Element, enclosed: Enclosed<'_>, sink: &mut Sink<'_>) -> Vec<Block> {
    let sheets = styles::sheets(root, enclosed);
    let styles = Styles::parse(&sheets);
    let mut reader = Reader { styles: &styles, enclosed, sink, blocks: Vec::new(), paragraph: Paragraph::default() };
    // A style sheet may colour the page by a rule that is not understood here, or be one that did not come with it.
    let is_plain = sheets.is_empty() && root.within("link").all(|link| link.attr("rel") != Some("stylesheet"));
    let look = Look::default().on(is_plain.then_some(Colour::WHITE));
    reader.children(Position::root(root), &Context { look, ..Context::default() });
    reader.end_paragraph();
    reader.blocks
}

struct Reader<'a, 'e, 's> {
    styles: &'a Styles<'a>,
    enclosed: Enclosed<'e>,
    sink: &'a mut Sink<'s>,
    blocks: Vec<Block>,
    paragraph: Paragraph,
}

/// What an element has from those around it.
#[derive(Clone, Default)]
struct Context {
    look: Look,
    /// No style within can show it again.
    is_undisplayed: bool,
    is_invisible: bool,
    /// Its letters have no size.
    is_sizeless: bool,
    is_colourless: bool,
    /// It lays its children out as boxes.
    sets_children_apart: bool,
    keeps_lines: bool,
    /// How many lists it is in.
    list_depth: usize,
    quote_depth: usize,
}

impl Reader<'_, '_, '_> {
    /// An item or a heading that has no words yet waits for them.
    fn end_paragraph(&mut self) {
        if !self.paragraph.is_blank() {
            self.blocks.push(std::mem::take(&mut self.paragraph).into());
        }
    }

    fn children(&mut self, place: Position<'_>, context: &Context) {
        self.generated(place, Part::Before, context);
        for (index, node) in place.element.children.iter().enumerate() {
            match node {
                Node::Text(text) => self.text(text, context),
                Node::Element(element) => self.element(place.child(element, index), context),
            }
        }
        self.generated(place, Part::After, context);
    }

    fn generated(&mut self, place: Position<'_>, part: Part, context: &Context) {
        if let Some(text) = self.styles.generated(place, part) {
            self.text(&text, context);
        }
    }

    fn text(&mut self, text: &str, context: &Context) {
        if context.keeps_lines {
            return self.paragraph.push(text, &context.look);
        }
        let is_space = |c: char| c.is_ascii_whitespace() || c == '\u{a0}';
        let mut after_space = context.look.is_shown() && self.paragraph.last_char().is_none_or(char::is_whitespace);
        let mut collapsed = String::with_capacity(text.len());
        for c in text.chars() {
            if !(is_space(c) && after_space) {
                collapsed.push(if is_space(c) { ' ' } else { c });
            }
            after_space = is_space(c);
        }
        self.paragraph.push(&collapsed, &context.look);
    }

    fn element(&mut self, place: Position<'_>, outer: &Context) {
        let element = place.element;
        let name = element.name();
        if let Some(mode) = element.attr("type").and_then(|it| it.strip_prefix("math/tex")).filter(|_| name == "script")
        {
            return self
                .paragraph
                .push_formula(&math::delimited(&element.text(), mode.contains("display")), &outer.look);
        }
        if NEVER_SHOWN.contains(&name) || is_picture_of_formula(element) {
            return;
        }
        // A formula's source is often hidden beside its picture, and stands for it here.
        if is_source_of_formula(element) {
            return self.children(place, outer);
        }
        let (context, display) = self.styles.apply(place, outer);
        let context = if name == "a" { linked(element, context) } else { context };
        let look = &context.look;
        match name {
            "br" => self.paragraph.push("\n", look),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.paragraph_of(
                    Role::Heading(usize::from(name.as_bytes()[1] - b'0')),
                    String::new(),
                    place,
                    &context,
                );
            }
            "ul" | "ol" | "menu" | "dir" => self.list(place, &context),
            "li" => {
                self.paragraph_of(Role::Item(context.list_depth.saturating_sub(1)), "-".to_owned(), place, &context)
            }
            "table" => self.table(place, &context),
            "blockquote" if context.quote_depth < MAX_LEVELS => {
                let quoted = self.apart(place, &Context { quote_depth: context.quote_depth + 1, ..context });
                self.blocks.push(Block::Quote(quoted));
            }
            "pre" | "xmp" | "listing" if self.is_plain(place, outer) => self.code(element),
            "pre" | "xmp" | "listing" => self.paragraph_of(Role::Body, String::new(), place, &context),
            "math" => {
                let latex = math::delimited(&mathml::latex(element), element.attr("display") == Some("block"));
                self.paragraph.push_formula(&latex, look);
            }
            "img" => self.paragraph.push_mark(&images::stand_in(element, self.enclosed, self.sink), look),
            "svg" => self.paragraph.push_mark(&images::drawing(element, self.enclosed, self.sink), look),
            "input" | "select" | "progress" | "meter" => self.paragraph.push(&controls::shown(element), look),
            "iframe" | "frame" | "embed" | "object" | "video" | "audio" | "canvas" => self.embedded(place, &context),
            "q" => self.between(["“", "”"], place, &context),
            "rt" => self.between(["(", ")"], place, &context),
            "button" | "textarea" | "label" | "option" => self.between([" ", " "], place, &context),
            _ if BLOCKS.contains(&name) || display == Display::Block => {
                self.end_paragraph();
                self.children(place, &context);
                self.end_paragraph();
            }
            _ if display == Display::Box => self.between([" ", " "], place, &context),
            _ if display == Display::Spaced && self.paragraph.last_char().is_some_and(char::is_numeric) => {
                self.between([" ", ""], place, &context)
            }
            _ => self.children(place, &context),
        }
    }

    fn between(&mut self, [before, after]: [&str; 2], place: Position<'_>, context: &Context) {
        self.text(before, context);
        self.children(place, context);
        self.text(after, context);
    }

    fn paragraph_of(&mut self, role: Role, label: String, place: Position<'_>, context: &Context) {
        self.end_paragraph();
        self.paragraph.role = role;
        if !label.is_empty() {
            self.paragraph.label = label;
        }
        self.children(place, context);
        self.end_paragraph();
        self.paragraph = Paragraph::default();
    }

    /// The blocks of an element's children, by themselves.
    fn apart(&mut self, place: Position<'_>, context: &Context) -> Vec<Block> {
        self.end_paragraph();
        let outer = (std::mem::take(&mut self.blocks), std::mem::take(&mut self.paragraph));
        self.children(place, context);
        self.end_paragraph();
        self.paragraph = outer.1;
        std::mem::replace(&mut self.blocks, outer.0)
    }

    fn list(&mut self, place: Position<'_>, outer: &Context) {
        let list = place.element;
        let context = Context { list_depth: MAX_LEVELS.min(outer.list_depth + 1), ..outer.clone() };
        let numerals = self.styles.numerals(place);
        let is_reversed = list.attr("reversed").is_some();
        let mut next: u32 = list.number("start").unwrap_or(if is_reversed { list.all("li").count() as u32 } else { 1 });
        for (index, node) in list.children.iter().enumerate() {
            match node {
                Node::Element(item) if item.name() == "li" && numerals != Numerals::Bullet => {
                    let (context, _) = self.styles.apply(place.child(item, index), &context);
                    let number = item.number("value").unwrap_or(next);
                    let label = if numerals == Numerals::Blank {
                        "-".to_owned()
                    } else {
                        format!("{}.", numerals.write(number))
                    };
                    self.paragraph_of(Role::Item(outer.list_depth), label, place.child(item, index), &context);
                    if !context.is_undisplayed || outer.is_undisplayed {
                        next = number.saturating_add_signed(if is_reversed { -1 } else { 1 });
                    }
                }
                Node::Element(other) => self.element(place.child(other, index), &context),
                Node::Text(text) => self.text(text, &context),
            }
        }
        self.end_paragraph();
    }

    fn table(&mut self, place: Position<'_>, context: &Context) {
        self.end_paragraph();
        let (mut rows, mut feet) = (Vec::new(), Vec::new());
        for part in place.children() {
            let rows = if part.element.name() == "tfoot" { &mut feet } else { &mut rows };
            match part.element.name() {
                "tr" => rows.push(self.row(part, context)),
                "thead" | "tbody" | "tfoot" => {
                    let (context, _) = self.styles.apply(part, context);
                    rows.extend(part.children().map(|row| self.row(row, &context)));
                }
                _ => self.element(part, context),
            }
        }
        rows.append(&mut feet);
        self.blocks.push(Block::Table(rows));
    }

    fn row(&mut self, place: Position<'_>, outer: &Context) -> Row {
        let (of_row, _) = self.styles.apply(place, &Context { list_depth: 0, ..outer.clone() });
        let mut cells: Vec<Cell> = Vec::new();
        let mut undisplayed = Vec::new();
        for cell in place.children().filter(|cell| !NEVER_SHOWN.contains(&cell.element.name())) {
            let (context, _) = self.styles.apply(cell, &of_row);
            let blocks = self.apart(cell, &context);
            // A cell that is not displayed takes no column.
            if context.is_undisplayed && !of_row.is_undisplayed {
                undisplayed.extend(blocks);
                continue;
            }
            let columns = cell.element.number("colspan").unwrap_or(1).clamp(1, MAX_SPAN);
            let rows = cell.element.number("rowspan").map_or(1, |rows| if rows == 0 { usize::MAX } else { rows });
            let fill = context.look.ground.filter(|_| context.look.ground != outer.look.ground);
            cells.push(Cell { columns, rows, fill, ..Cell::of(blocks) });
        }
        if !undisplayed.is_empty() {
            cells.push(Cell::of(undisplayed));
        }
        Row::of(cells)
    }

    /// Whether all that is in an element is shown, and none of it struck.
    fn is_plain(&self, place: Position<'_>, outer: &Context) -> bool {
        let (context, _) = self.styles.apply(place, outer);
        let is_plain =
            context.look.is_shown() && !context.look.is_struck && !NEVER_SHOWN.contains(&place.element.name());
        is_plain && place.children().all(|child| self.is_plain(child, &context))
    }

    fn code(&mut self, element: &Element) {
        self.end_paragraph();
        let code = flow::symbols::shown(&tree::preformatted(element), flow::symbols::Font::Letters).into_owned();
        let classes = [Some(element), element.at("code")].into_iter().flatten().filter_map(|it| it.attr("class"));
        let language = classes.flat_map(str::split_whitespace).find_map(|class| class.strip_prefix("language-"));
        if !code.trim().is_empty() {
            let code = document::Block::code(language.unwrap_or_default(), code.trim_matches('\n'));
            self.blocks.push(Block::Finished(code));
        }
    }

    fn embedded(&mut self, place: Position<'_>, context: &Context) {
        let name = place.element.name();
        if context.look.is_shown() {
            let what = if name.ends_with("frame") { "frames" } else { "sound, film and other objects" };
            self.sink.omit_for(
                Cause::Linked,
                Omitted::Other(format!("the page's {what}")),
                "links are not followed, and no script is run",
            );
        }
        // What these hold is often the only description of them.
        if matches!(name, "object" | "canvas") {
            self.children(place, context);
        }
    }
}

/// A link within the page, a script and a file in an address are of no use to a model.
fn linked(anchor: &Element, mut context: Context) -> Context {
    let is_useful =
        |address: &&str| !address.is_empty() && !["#", "javascript:", "data:"].iter().any(|it| address.starts_with(it));
    context.look.link = anchor.attr("href").map(str::trim).filter(is_useful).map(Rc::from);
    context
}

fn has_class(element: &Element, names: &[&str]) -> bool {
    element.attr("class").is_some_and(|classes| names.iter().any(|name| classes.contains(name)))
}

/// As KaTeX, MathJax and MediaWiki write them.
fn is_picture_of_formula(element: &Element) -> bool {
    element.name() == "mjx-math" || has_class(element, &["katex-html", "mwe-math-fallback-image"])
}

fn is_source_of_formula(element: &Element) -> bool {
    element.name() == "mjx-assistive-mml" || has_class(element, &["katex-mathml", "mwe-math-mathml"])
}
