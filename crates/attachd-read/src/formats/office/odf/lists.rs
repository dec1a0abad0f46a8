//! The numbering of lists and headings.

use std::collections::HashMap;

use super::styles::{LIST, OUTLINE, Styles};
use crate::formats::{
    flow::numbering::{Counter, LEVELS, Level, Numerals},
    xml::Element,
};

#[derive(Default)]
pub(super) struct Lists {
    counters: Vec<Counter>,
    /// The counter of each list that has an id, and the last of each style.
    by_id: HashMap<String, usize>,
    by_style: HashMap<String, usize>,
    levels: HashMap<String, Vec<Level>>,
}

/// Where in which list a paragraph is.
#[derive(Clone)]
pub(super) struct Spot {
    counter: usize,
    pub(super) style: Option<String>,
    pub(super) depth: usize,
}

impl Lists {
    pub(super) fn enter(&mut self, list: &Element, outer: Option<&Spot>) -> Spot {
        let style = list.attr("style-name").map(str::to_owned);
        if let Some(outer) = outer {
            return Spot {
                counter: outer.counter,
                style: style.or_else(|| outer.style.clone()),
                depth: outer.depth + 1,
            };
        }
        let key = style.clone().unwrap_or_default();
        let named = list.attr("continue-list").or_else(|| list.attr("list-id")).and_then(|id| self.by_id.get(id));
        let continued = named.or_else(|| self.by_style.get(&key).filter(|_| list.is("continue-numbering"))).copied();
        let counter = continued.unwrap_or_else(|| self.new_counter());
        self.by_style.insert(key, counter);
        self.by_id.extend(list.attr("id").or_else(|| list.attr("list-id")).map(|id| (id.to_owned(), counter)));
        Spot { counter, style, depth: list.number::<usize>("level").unwrap_or(1).saturating_sub(1) }
    }

    pub(super) fn of_heading(&mut self, level: usize) -> Spot {
        let counter = self.by_style.get(OUTLINE).copied().unwrap_or_else(|| self.new_counter());
        self.by_style.insert(OUTLINE.to_owned(), counter);
        Spot { counter, style: Some(OUTLINE.to_owned()), depth: level.saturating_sub(1) }
    }

    fn new_counter(&mut self) -> usize {
        self.counters.push(Counter::default());
        self.counters.len() - 1
    }

    /// Counts a paragraph, and gives its label.
    pub(super) fn next(&mut self, spot: &Spot, start: Option<u32>, styles: &Styles) -> String {
        let name = spot.style.as_deref();
        let levels = self.levels.entry(name.unwrap_or_default().to_owned());
        let levels = levels.or_insert_with(|| styles.chain(LIST, name).next().map(self::levels).unwrap_or_default());
        let counter = &mut self.counters[spot.counter];
        if let Some(start) = start {
            counter.restart(spot.depth, start);
        }
        counter.next(levels, spot.depth)
    }
}

fn levels(style: &Element) -> Vec<Level> {
    let at = |number: usize| style.elements().find(|it| it.number("level") == Some(number)).map(|it| level(it, number));
    (1..=LEVELS).map(|number| at(number).unwrap_or(Level { numerals: Numerals::Bullet, ..Level::default() })).collect()
}

fn level(source: &Element, number: usize) -> Level {
    let numerals = match source.attr("num-format").unwrap_or_default() {
        _ if source.name().ends_with("bullet") || source.name().ends_with("image") => Numerals::Bullet,
        first if first.starts_with("01") => Numerals::Padded,
        first if first.starts_with('①') => Numerals::CIRCLED,
        first if first.starts_with('一') => Numerals::Chinese,
        first => Numerals::starting_with(first),
    };
    let shown = source.number::<usize>("display-levels").unwrap_or(1).clamp(1, number);
    let figures: Vec<String> = (number + 1 - shown..=number).map(|level| format!("%{level}")).collect();
    let around = |name| source.attr(name).unwrap_or_default();
    // LibreOffice closes each figure of its own pattern with a second per cent sign.
    let own = source.attr("num-list-format").map(|pattern| {
        (1..=LEVELS)
            .fold(pattern.to_owned(), |pattern, level| pattern.replace(&format!("%{level}%"), &format!("%{level}")))
    });
    Level {
        numerals,
        pattern: source
            .attr("bullet-char")
            .map(str::to_owned)
            .or(own)
            .unwrap_or_else(|| [around("num-prefix"), &figures.join("."), around("num-suffix")].concat()),
        start: source.number("start-value").unwrap_or(1),
        is_legal: source.is("is-legal"),
        ..Level::default()
    }
}

impl Spot {
    pub(super) fn in_style(&self, style: Option<String>) -> Self {
        Self { style, ..*self }
    }
}
