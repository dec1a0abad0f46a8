//! The rules of a style sheet that bear on what is seen, on a desktop's screen.

use simplecss::Selector;

/// Each element is matched with each rule, so there is a limit to those.
const MAX_RULES: usize = 2000;
const MAX_DEPTH: usize = 8;
const SCREEN_PIXELS: f32 = 1280.0;
const PROPERTIES: &str = "display visibility opacity list-style list-style-type white-space text-decoration \
    text-decoration-line vertical-align font font-family font-size left top text-indent height max-height width \
    max-width overflow position clip float margin-left content";

#[derive(Clone, Copy)]
pub(super) struct Declaration<'a> {
    pub(super) name: &'a str,
    pub(super) value: &'a str,
    pub(super) is_important: bool,
}

/// What of an element a rule is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Itself,
    Before,
    After,
}

pub(super) struct Rule<'a> {
    pub(super) part: Part,
    pub(super) selector: Selector<'a>,
    pub(super) declarations: Vec<Declaration<'a>>,
}

/// One that is malformed costs only itself.
pub(super) fn declarations(block: &str) -> impl Iterator<Item = Declaration<'_>> {
    block.split(';').filter_map(|declaration| {
        let (name, value) = declaration.split_once(':')?;
        let (value, importance) = value.split_once('!').unwrap_or((value, ""));
        Some(Declaration { name: name.trim(), value: value.trim(), is_important: !importance.is_empty() })
    })
}

pub(super) fn without_comments(sheet: &str) -> String {
    let mut pieces = sheet.split("/*");
    let first = pieces.next().into_iter();
    let text: String = first.chain(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1))).collect();
    text.replace("<!--", "").replace("-->", "")
}

/// From the weakest to the strongest.
pub(super) fn of(sheets: &[String]) -> Vec<Rule<'_>> {
    let mut rules = Vec::new();
    sheets.iter().for_each(|sheet| add(sheet, 0, &mut rules));
    if rules.len() > MAX_RULES {
        let decides =
            |it: &Declaration<'_>| ["display", "visibility"].contains(&it.name) || it.value.contains("line-through");
        rules.retain(|rule| rule.declarations.iter().any(decides));
        rules.truncate(MAX_RULES);
    }
    rules.sort_by_key(|rule| rule.selector.specificity());
    rules
}

fn add<'a>(mut sheet: &'a str, depth: usize, rules: &mut Vec<Rule<'a>>) {
    while let Some((head, rest)) = sheet.split_once('{') {
        let mut open = 1;
        let end = rest.find(|char| {
            open += i32::from(char == '{') - i32::from(char == '}');
            open == 0
        });
        let (block, after) = rest.split_at(end.unwrap_or(rest.len()));
        sheet = after.get(1..).unwrap_or_default();
        let head = head.rsplit(';').next().unwrap_or_default().trim();
        if head.starts_with('@') {
            if depth < MAX_DEPTH && holds(&head.to_ascii_lowercase()) {
                add(block, depth + 1, rules);
            }
            continue;
        }
        let own: Vec<Declaration<'a>> = declarations(block).collect();
        if own.iter().any(|it| PROPERTIES.split(' ').any(|name| name.eq_ignore_ascii_case(it.name))) {
            // A list within brackets is not one of the rule's own.
            let selectors =
                head.split(',').filter(|_| [":is(", ":not(", ":where("].iter().all(|list| !head.contains(list)));
            rules.extend(selectors.filter_map(|selector| {
                let (selector, part) = with_part(selector.trim());
                Some(Rule { part, selector: Selector::parse(selector)?, declarations: own.clone() })
            }));
        }
    }
}

fn with_part(selector: &str) -> (&str, Part) {
    let parts = [(":before", Part::Before), (":after", Part::After)];
    let named =
        parts.into_iter().find_map(|(name, part)| Some((selector.strip_suffix(name)?.trim_end_matches(':'), part)));
    named.unwrap_or((selector, Part::Itself))
}

/// The text of a value that is one quoted string.
pub(super) fn string(value: &str) -> Option<String> {
    let quote = value.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let inner = value[1..].strip_suffix(quote).filter(|inner| !inner.contains(quote))?;
    let mut pieces = inner.split('\\');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let (code, rest) = piece.split_at(piece.bytes().take(6).take_while(u8::is_ascii_hexdigit).count());
        text.extend(u32::from_str_radix(code, 16).ok().and_then(char::from_u32));
        text += if code.is_empty() { rest } else { rest.strip_prefix(' ').unwrap_or(rest) };
    }
    Some(text)
}

fn holds(at_rule: &str) -> bool {
    let width = |term: &str, feature: &str| {
        let length = term.strip_prefix(feature)?.trim_start_matches([':', ' ']);
        let in_ems = || length.trim_end_matches("em").trim_end_matches('r').parse().ok().map(|ems: f32| ems * 16.0);
        length.strip_suffix("px").map_or_else(in_ems, |pixels| pixels.parse().ok())
    };
    let term_holds = |term: &str| {
        let term = term.trim().trim_start_matches("only ").trim_matches(['(', ')', ' ']);
        matches!(term, "screen" | "all")
            || width(term, "min-width").is_some_and(|least| SCREEN_PIXELS >= least)
            || width(term, "max-width").is_some_and(|most| SCREEN_PIXELS <= most)
    };
    match at_rule.strip_prefix("@media") {
        Some(queries) => queries.split(',').any(|query| query.split(" and").all(term_holds)),
        None => at_rule.starts_with("@layer") || at_rule.starts_with("@supports") && !at_rule.contains("not "),
    }
}
