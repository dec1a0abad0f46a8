//! Finds the rules for an element without trying every rule of its page.

use std::collections::HashMap;

use simplecss::{SelectorToken, SelectorTokenizer};

use super::{
    rules::{Declaration, Part, Rule},
    styles::Position,
};

/// Something that an element must have for a selector to match it.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Id(&'a str),
    Class(&'a str),
    Tag(String),
    Anything,
}

pub(super) struct Matcher<'a> {
    rules: Vec<Rule<'a>>,
    /// Indexes of the rules.
    by_key: HashMap<Key<'a>, Vec<usize>>,
}

impl<'a> Key<'a> {
    fn of(selector: &'a str) -> Self {
        SelectorTokenizer::from(selector).flatten().fold(Self::Anything, |key, token| match token {
            SelectorToken::IdSelector(id) => Self::Id(id),
            SelectorToken::ClassSelector(class) => Self::Class(class),
            SelectorToken::TypeSelector(tag) => Self::Tag(tag.to_ascii_lowercase()),
            SelectorToken::DescendantCombinator
            | SelectorToken::ChildCombinator
            | SelectorToken::AdjacentCombinator => Self::Anything,
            _ => key,
        })
    }
}

impl<'a> Matcher<'a> {
    pub(super) fn new(rules: Vec<Rule<'a>>) -> Self {
        let mut by_key: HashMap<Key<'a>, Vec<usize>> = HashMap::new();
        for (index, rule) in rules.iter().enumerate() {
            by_key.entry(Key::of(rule.written)).or_default().push(index);
        }
        Self { rules, by_key }
    }

    /// The declarations for a part of an element, from the weakest to the strongest.
    pub(super) fn declarations<'b>(&'b self, position: Position<'b>, part: Part) -> Vec<Declaration<'a>> {
        if self.rules.is_empty() {
            return Vec::new();
        }
        let element = position.element;
        let classes = element.attr("class").unwrap_or_default().split_ascii_whitespace().map(Key::Class);
        let others = [Key::Tag(element.name().to_ascii_lowercase()), Key::Anything];
        let keys = classes.chain(element.attr("id").map(Key::Id)).chain(others);
        let by_key: &HashMap<Key<'b>, Vec<usize>> = &self.by_key;
        let mut indexes: Vec<usize> = keys.filter_map(|key| by_key.get(&key)).flatten().copied().collect();
        indexes.sort_unstable();
        let rules = indexes.into_iter().map(|index| &self.rules[index]);
        let matching = rules.filter(|rule| rule.part == part && rule.selector.matches(&position));
        matching.flat_map(|rule| rule.declarations.clone()).collect()
    }
}
