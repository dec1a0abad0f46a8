//! Numbered and bulleted lists.

use std::collections::HashMap;

use super::styles::{Style, Styles};
use crate::formats::{
    flow::{
        numbering::{Counter, LEVELS, Level, Numerals},
        symbols::Font,
    },
    xml::Element,
};

#[derive(Default)]
pub(super) struct Lists {
    by_id: HashMap<String, List>,
    /// By the id of their definition, since the lists that share one count on from each other.
    counters: HashMap<String, Counter>,
}

struct List {
    definition: String,
    levels: Vec<Level>,
    /// The depth of each paragraph style that is tied to one.
    depths: HashMap<String, usize>,
    /// The depths at which its first paragraph starts anew, and from what.
    restarts: Vec<(usize, u32)>,
}

impl Lists {
    pub(super) fn read(part: &Element, styles: &Styles) -> Self {
        let by = |name: &str, key: &str| -> HashMap<&str, &Element> {
            part.all(name).filter_map(|it| Some((it.attr(key)?, it))).collect()
        };
        let (definitions, uses) = (by("abstractNum", "abstractNumId"), by("num", "numId"));
        let definition_of = |list: &Element| definitions.get(list.val("abstractNumId")?).copied();
        let list = |source: &Element| {
            let own = definition_of(source)?;
            let styled =
                own.val("numStyleLink").and_then(|it| definition_of(uses.get(styles.get(it)?.list.as_deref()?)?));
            Some(List::of(source, styled.unwrap_or(own)))
        };
        let by_id = uses.iter().filter_map(|(&id, source)| Some((id.to_owned(), list(source)?))).collect();
        Self { by_id, counters: HashMap::new() }
    }

    /// Counts a paragraph, and gives its depth and label if it is in a list.
    pub(super) fn next(&mut self, style: &Style) -> Option<(usize, String)> {
        let list = self.by_id.get_mut(style.list.as_deref()?)?;
        let tied = style.listed_as.as_ref().and_then(|id| list.depths.get(id).copied());
        let depth = style.list_depth.or(tied).unwrap_or(0).min(LEVELS - 1);
        let counter = self.counters.entry(list.definition.clone()).or_default();
        for (depth, start) in list.restarts.extract_if(.., |(own, _)| *own <= depth) {
            counter.restart(depth, start);
        }
        Some((depth, counter.next(&list.levels, depth)))
    }
}

impl List {
    fn of(source: &Element, definition: &Element) -> Self {
        let mut list = Self {
            definition: definition.attr("abstractNumId").unwrap_or_default().to_owned(),
            levels: vec![Level::default(); LEVELS],
            depths: HashMap::new(),
            restarts: Vec::new(),
        };
        let depth_of = |level: &Element| level.number::<usize>("ilvl").unwrap_or(0).min(LEVELS - 1);
        for own in definition.all("lvl").chain(source.within("lvl")) {
            list.levels[depth_of(own)] = level(own);
            list.depths.extend(own.val("pStyle").map(|style| (style.to_owned(), depth_of(own))));
        }
        for own in source.all("lvlOverride") {
            if let Some(start) = own.val("startOverride").and_then(|start| start.parse().ok()) {
                list.levels[depth_of(own)].start = start;
                list.restarts.push((depth_of(own), start));
            }
        }
        list
    }
}

fn level(source: &Element) -> Level {
    Level {
        numerals: numerals(source.val("numFmt").unwrap_or_default()),
        pattern: source.val("lvlText").unwrap_or_default().to_owned(),
        font: source.at("rPr").and_then(|it| it.at("rFonts")?.attr("ascii")).map_or(Font::Letters, Font::named),
        start: source.val("start").and_then(|start| start.parse().ok()).unwrap_or(0),
        is_legal: source.switch("isLgl") == Some(true),
        restarted_by: source.val("lvlRestart").and_then(|level| level.parse().ok()),
    }
}

/// Those of other scripts are written in figures.
fn numerals(name: &str) -> Numerals {
    match name {
        "bullet" => Numerals::Bullet,
        "none" => Numerals::Blank,
        "lowerLetter" => Numerals::LOWER,
        "upperLetter" => Numerals::UPPER,
        "lowerRoman" => Numerals::LowerRoman,
        "upperRoman" => Numerals::UpperRoman,
        "decimalZero" => Numerals::Padded,
        "ordinal" => Numerals::Ordinal,
        "cardinalText" => Numerals::Words,
        "ordinalText" => Numerals::OrdinalWords,
        "russianLower" => Numerals::Letters("абвгдежзиклмнопрстуфхцчшщыэюя"),
        "russianUpper" => Numerals::Letters("АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ"),
        "ganada" => Numerals::Letters("가나다라마바사아자차카타파하"),
        "ideographTraditional" => Numerals::Letters("甲乙丙丁戊己庚辛壬癸"),
        "chineseCounting" | "chineseCountingThousand" | "japaneseCounting" | "taiwaneseCountingThousand" => {
            Numerals::Chinese
        }
        _ if name.starts_with("decimalEnclosedCircle") => Numerals::CIRCLED,
        _ => Numerals::Decimal,
    }
}
