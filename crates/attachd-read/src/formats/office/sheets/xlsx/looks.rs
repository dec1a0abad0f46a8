//! A workbook's styles and its strings.

use std::io::BufRead;

use attachd_core::Result;

use super::super::{
    super::drawing::theme::Theme,
    palette,
    style::{Styles, Text, Turn},
};
use crate::formats::{
    colour::Colour,
    flow::{Look, Script, symbols::Font},
    xml::{Element, Stream},
};

/// `paper` is the colour behind a cell that has no fill, if that is known.
pub(super) fn styles(part: &Element, is_1904: bool, theme: &Theme, paper: Option<Colour>) -> Styles {
    let listed = |list: &str| part.at(list).into_iter().flat_map(Element::elements);
    let mut styles = Styles::default();
    styles.is_1904 = is_1904;
    styles.fonts = listed("fonts").map(look).collect();
    for format in listed("numFmts") {
        if let Some((id, code)) = format.number("numFmtId").zip(format.attr("formatCode")) {
            styles.define_format(id, code);
        }
    }
    let own: Vec<Colour> =
        listed("colors/indexedColors").skip(palette::FIRST).filter_map(|it| Colour::hex(it.attr("rgb")?)).collect();
    let hue = |colour: &Element| {
        let numbered = || palette::numbered(colour.number("indexed")?, &own);
        colour.attr("rgb").and_then(Colour::hex).or_else(|| theme.numbered(colour.number("theme")?)).or_else(numbered)
    };
    let colour = |colour: &Element| Some(hue(colour)?.tinted(colour.number("tint").unwrap_or(0.0)));
    let (fonts, fills): (Vec<&Element>, Vec<&Element>) = (listed("fonts").collect(), listed("fills").collect());
    for (index, style) in listed("cellXfs").enumerate() {
        let font = style.number("fontId").unwrap_or(0);
        styles.add(font, style.number("numFmtId").unwrap_or(0));
        let pattern = fills.get(style.number("fillId").unwrap_or(0)).and_then(|it| it.at("patternFill"));
        let fill = pattern.and_then(|it| colour(it.at("fgColor")?));
        let (ground, fill) = match pattern.map(|it| it.attr("patternType").unwrap_or("none")) {
            Some("none") => (paper, None),
            Some("solid") => (fill, fill),
            _ => (None, fill),
        };
        styles.paint(index, fonts.get(font).and_then(|it| colour(it.at("color")?)), ground, fill);
    }
    styles
}

fn look(font: &Element) -> Look {
    let script = match font.val("vertAlign") {
        Some("superscript") => Script::Raised,
        Some("subscript") => Script::Lowered,
        _ => Script::Level,
    };
    Look {
        is_bold: font.switch("b") == Some(true),
        is_struck: font.switch("strike") == Some(true),
        script,
        font: Font::named(font.val("name").or_else(|| font.val("rFont")).unwrap_or_default()),
        ..Look::default()
    }
}

pub(super) fn shared_strings(mut stream: Stream<&mut dyn BufRead>) -> Result<Vec<Text>> {
    let mut strings = Vec::new();
    while let Some(element) = stream.open()? {
        if element.name() == "si" {
            strings.push(text(&stream.fill(element)?));
        }
    }
    Ok(strings)
}

/// Without the guides to its pronunciation, which Excel does not show either.
pub(super) fn text(string: &Element) -> Text {
    let mut text = Text::plain(string.at("t").map(|it| unescaped(it.text())).unwrap_or_default());
    for run in string.all("r") {
        if run.at("rPr").is_some() || !text.turns.is_empty() {
            text.turns.push(Turn { at: text.words.len(), look: run.at("rPr").map(look).unwrap_or_default() });
        }
        text.words.extend(run.at("t").map(|it| unescaped(it.text())));
    }
    text
}

/// A character that XML cannot hold is written as `_x000D_`.
pub(super) fn unescaped(text: String) -> String {
    if !text.contains("_x") {
        return text;
    }
    let mut out = String::new();
    let mut rest = text.as_str();
    while let Some((before, after)) = rest.split_once("_x") {
        out.push_str(before);
        let code = after.get(..5).and_then(|it| it.strip_suffix('_'));
        match code.and_then(|code| char::from_u32(u32::from_str_radix(code, 16).ok()?)) {
            Some(char) => {
                out.push(char);
                rest = &after[5..];
            }
            None => {
                out.push_str("_x");
                rest = after;
            }
        }
    }
    out + rest
}
