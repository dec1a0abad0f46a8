//! The paragraphs of a shape, and DrawingML's tables.

use std::rc::Rc;

use super::{super::package::Links, theme::Theme};
use crate::formats::{
    flow::{
        Block, Cell, Look, Paragraph, Role, Row, Script,
        numbering::{self, LEVELS, Numerals},
        symbols::Font,
    },
    math::{self, omml},
    xml::Element,
};

/// What a text refers to.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub(crate) links: &'a Links,
    pub(crate) theme: &'a Theme,
}

/// The text of a shape that has no placeholder to take bullets from.
pub(crate) fn plain_body(body: &Element, links: &Links, look: &Look) -> Vec<Block> {
    paragraphs(body, &[], Setting { links, theme: &Theme::default() }, look).into_iter().map(Block::from).collect()
}

/// `inherited` are the list styles of its placeholders, from the nearest on.
pub(crate) fn paragraphs(body: &Element, inherited: &[&Element], setting: Setting<'_>, look: &Look) -> Vec<Paragraph> {
    let mut counts = [0; LEVELS];
    // The kind and the start of each level's numbers. Where either changes, the count begins anew.
    let mut schemes = [None; LEVELS];
    let mut all = Vec::new();
    for source in body.all("p") {
        let mut paragraph = Paragraph::default();
        source.elements().for_each(|child| add(child, setting, look, &mut paragraph));
        if paragraph.is_blank() {
            continue;
        }
        let depth = source.at("pPr").and_then(|own| own.number::<usize>("lvl")).unwrap_or(0).min(LEVELS - 1);
        let level = format!("lvl{}pPr", depth + 1);
        let styles = body.at("lstStyle").into_iter().chain(inherited.iter().copied()).filter_map(|it| it.at(&level));
        let is_bullet = |it: &&Element| matches!(it.name(), "buNone" | "buChar" | "buAutoNum" | "buBlip");
        let mut styles = source.at("pPr").into_iter().chain(styles);
        let bullet = styles.clone().find_map(|style| style.elements().find(is_bullet));
        let scheme = bullet.map(|bullet| (bullet.attr("type"), bullet.number::<u32>("startAt").unwrap_or(1)));
        if std::mem::replace(&mut schemes[depth], scheme) != scheme {
            counts[depth] = 0;
        }
        let is_numbered = bullet.is_some_and(|bullet| bullet.name() == "buAutoNum");
        counts[depth] = if is_numbered { counts[depth] + 1 } else { 0 };
        counts[depth + 1..].fill(0);
        if let Some(bullet) = bullet.filter(|bullet| bullet.name() != "buNone") {
            paragraph.role = Role::Item(depth);
            paragraph.label = if is_numbered {
                label(bullet, counts[depth])
            } else {
                let font = styles.find_map(|style| style.at("buFont")?.attr("typeface"));
                numbering::bullet(bullet.attr("char").unwrap_or_default(), font.map_or(Font::Letters, Font::named))
            };
        }
        all.push(paragraph);
    }
    all
}

/// A scheme's name, such as `alphaLcParenR`, says its numerals and then its punctuation.
fn label(scheme: &Element, count: u32) -> String {
    let name = scheme.attr("type").unwrap_or_default();
    let kinds = [
        ("alphaLc", Numerals::LOWER),
        ("alphaUc", Numerals::UPPER),
        ("romanLc", Numerals::LowerRoman),
        ("romanUc", Numerals::UpperRoman),
        ("circleNum", Numerals::CIRCLED),
    ];
    let numerals = kinds.into_iter().find(|(start, _)| name.starts_with(start)).map_or(Numerals::Decimal, |it| it.1);
    let number = numerals.write(scheme.number::<u32>("startAt").unwrap_or(1).saturating_add(count - 1));
    match () {
        () if name.ends_with("ParenBoth") => format!("({number})"),
        () if name.ends_with("ParenR") => format!("{number})"),
        () if name.ends_with("Plain") => number,
        () => format!("{number}."),
    }
}

fn add(element: &Element, setting: Setting<'_>, look: &Look, paragraph: &mut Paragraph) {
    match element.name() {
        "pPr" | "endParaRPr" => {}
        "br" => paragraph.push("\n", look),
        "fld" if element.attr("type") == Some("slidenum") => {}
        "r" | "fld" => {
            let properties = element.at("rPr");
            let look = properties.map_or_else(|| look.clone(), |properties| styled(look, properties, setting));
            let text = element.at("t").map(Element::text).unwrap_or_default();
            // The symbol font is for the private characters alone.
            let symbols = properties.and_then(|it| it.at("sym")?.attr("typeface")).map_or(look.font, Font::named);
            for piece in text.split_inclusive(|_| symbols != look.font) {
                let is_private = piece.starts_with(|c| ('\u{f000}'..='\u{f0ff}').contains(&c));
                paragraph.push(piece, &Look { font: if is_private { symbols } else { look.font }, ..look.clone() });
            }
        }
        "m" => paragraph
            .push_formula(&math::delimited(&element.elements().map(omml::latex).collect::<String>(), false), look),
        _ => paragraph.push(&element.text(), look),
    }
}

fn styled(outer: &Look, properties: &Element, Setting { links, theme }: Setting<'_>) -> Look {
    let is_outlined = properties.at("ln/solidFill").is_some() || properties.at("effectLst/outerShdw").is_some();
    let link = properties.at("hlinkClick").and_then(|click| links.named_by(click, "id")).filter(|it| it.is_external);
    Look {
        ink: properties.at("solidFill").and_then(|fill| theme.exact(fill)).filter(|_| !is_outlined),
        highlight: properties.at("highlight").and_then(|fill| theme.hue(fill)),
        is_bold: properties.is("b"),
        is_italic: properties.is("i"),
        is_struck: properties.attr("strike").is_some_and(|strike| strike != "noStrike"),
        script: match properties.attr("baseline").and_then(|it| it.trim_end_matches('%').parse::<f32>().ok()) {
            Some(shift) if shift > 0.0 => Script::Raised,
            Some(shift) if shift < 0.0 => Script::Lowered,
            _ => Script::Level,
        },
        font: properties.at("latin").and_then(|font| font.attr("typeface")).map_or(Font::Letters, Font::named),
        link: link.map(|link| Rc::from(link.target.as_str())).or_else(|| outer.link.clone()),
        ..outer.clone()
    }
}

pub(crate) fn table(table: &Element, setting: Setting<'_>, look: &Look) -> Block {
    let blocks = |cell: &Element| {
        let look = look.on(cell.at("tcPr/solidFill").and_then(|fill| setting.theme.exact(fill)));
        cell.all("txBody").flat_map(|body| paragraphs(body, &[], setting, &look)).map(Block::from).collect()
    };
    let cell = |cell: &Element| Cell {
        columns: cell.number("gridSpan").unwrap_or(1),
        rows: cell.number("rowSpan").unwrap_or(1),
        fill: cell.at("tcPr/solidFill").and_then(|fill| setting.theme.hue(fill)),
        ..Cell::of(blocks(cell))
    };
    let row =
        |row: &Element| Row::of(row.all("tc").filter(|it| !it.is("hMerge") && !it.is("vMerge")).map(cell).collect());
    Block::Table(table.all("tr").map(row).collect())
}
