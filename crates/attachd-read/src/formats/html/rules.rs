//! The rules of a style sheet that bear on what is seen, on a desktop's screen.

use cssparser::{
    AtRuleParser, CowRcStr, DeclarationParser, Delimiter, ParseError, Parser, ParserState, QualifiedRuleParser,
    RuleBodyItemParser, RuleBodyParser, StyleSheetParser, Token,
};
use simplecss::Selector;

const SCREEN_PIXELS: f32 = 1280.0;
const PROPERTIES: &str = "display visibility opacity list-style list-style-type white-space text-decoration \
    text-decoration-line vertical-align font font-family font-size left top text-indent height max-height width \
    max-width overflow position clip float margin-left content";

type Parsed<T> = Result<T, ParseError<()>>;

#[derive(Clone)]
pub(super) struct Declaration<'a> {
    pub(super) name: CowRcStr<'a>,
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
    /// The selector as it is written, without its part.
    pub(super) written: &'a str,
    pub(super) selector: Selector<'a>,
    pub(super) declarations: Vec<Declaration<'a>>,
}

/// From the weakest to the strongest.
pub(super) fn of(sheets: &[String]) -> Vec<Rule<'_>> {
    let mut rules: Vec<Rule<'_>> = sheets.iter().flat_map(|sheet| rules_in(&mut Parser::new(sheet))).collect();
    rules.sort_by_key(|rule| rule.selector.specificity());
    rules
}

/// Those of a `style` attribute.
pub(super) fn declarations(style: &str) -> Vec<Declaration<'_>> {
    declarations_in(&mut Parser::new(style))
}

/// The text of a value that is one quoted string.
pub(super) fn string(value: &str) -> Option<String> {
    let whole = Parser::new(value).parse_entirely(|input| Parsed::Ok(input.expect_string()?.to_string()));
    whole.ok()
}

/// A rule or a declaration that is malformed costs only itself.
fn rules_in<'a>(input: &mut Parser<'a>) -> Vec<Rule<'a>> {
    StyleSheetParser::new(input, &mut Rules).flatten().flatten().collect()
}

fn declarations_in<'a>(input: &mut Parser<'a>) -> Vec<Declaration<'a>> {
    RuleBodyParser::new(input, &mut Declarations).flatten().collect()
}

/// What is left of `input`, from its first token to its last.
fn rest<'a>(input: &mut Parser<'a>) -> Parsed<&'a str> {
    input.skip_whitespace();
    let start = input.position();
    let mut end = start;
    while let Ok(token) = input.next() {
        if matches!(token, Token::Function(_) | Token::ParenthesisBlock | Token::SquareBracketBlock) {
            input.parse_nested_block(rest)?;
        }
        end = input.position();
    }
    Ok(input.slice(start..end))
}

struct Rules;

impl<'a> QualifiedRuleParser<'a> for Rules {
    type Prelude = Vec<&'a str>;
    type QualifiedRule = Vec<Rule<'a>>;
    type Error = ();

    fn parse_prelude(&mut self, input: &mut Parser<'a>) -> Parsed<Self::Prelude> {
        input.parse_comma_separated(rest)
    }

    fn parse_block(
        &mut self,
        selectors: Self::Prelude,
        _: &ParserState,
        input: &mut Parser<'a>,
    ) -> Parsed<Vec<Rule<'a>>> {
        let declarations = declarations_in(input);
        let is_seen = |it: &Declaration<'_>| PROPERTIES.split(' ').any(|name| name.eq_ignore_ascii_case(&it.name));
        if !declarations.iter().any(is_seen) {
            return Ok(Vec::new());
        }
        let rule = |(written, part)| {
            Some(Rule { part, written, selector: Selector::parse(written)?, declarations: declarations.clone() })
        };
        Ok(selectors.into_iter().map(with_part).filter_map(rule).collect())
    }
}

impl<'a> AtRuleParser<'a> for Rules {
    /// Whether the rules within it hold.
    type Prelude = bool;
    type AtRule = Vec<Rule<'a>>;
    type Error = ();

    fn parse_prelude(&mut self, name: CowRcStr<'a>, input: &mut Parser<'a>) -> Parsed<bool> {
        let condition = rest(input)?.to_ascii_lowercase();
        Ok(match name.to_ascii_lowercase().as_str() {
            "media" => is_for_screen(&condition),
            "supports" => !condition.contains("not "),
            name => name == "layer",
        })
    }

    fn parse_block(&mut self, holds: bool, _: &ParserState, input: &mut Parser<'a>) -> Parsed<Vec<Rule<'a>>> {
        if holds { Ok(rules_in(input)) } else { Err(ParseError::custom(())) }
    }
}

struct Declarations;

impl<'a> DeclarationParser<'a> for Declarations {
    type Declaration = Declaration<'a>;
    type Error = ();

    fn parse_value(&mut self, name: CowRcStr<'a>, input: &mut Parser<'a>, _: &ParserState) -> Parsed<Declaration<'a>> {
        let value = input.parse_until_before(Delimiter::Bang, rest)?;
        Ok(Declaration { name, value, is_important: input.try_parse(cssparser::parse_important).is_ok() })
    }
}

impl<'a> QualifiedRuleParser<'a> for Declarations {
    type Prelude = ();
    type QualifiedRule = Declaration<'a>;
    type Error = ();
}

impl<'a> AtRuleParser<'a> for Declarations {
    type Prelude = ();
    type AtRule = Declaration<'a>;
    type Error = ();
}

impl<'a> RuleBodyItemParser<'a, Declaration<'a>, ()> for Declarations {
    fn parse_declarations(&self) -> bool {
        true
    }

    /// So that a nested rule is passed over whole.
    fn parse_qualified(&self) -> bool {
        true
    }
}

fn with_part(selector: &str) -> (&str, Part) {
    let parts = [(":before", Part::Before), (":after", Part::After)];
    let named =
        parts.into_iter().find_map(|(name, part)| Some((selector.strip_suffix(name)?.trim_end_matches(':'), part)));
    named.unwrap_or((selector, Part::Itself))
}

fn is_for_screen(queries: &str) -> bool {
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
    queries.split(',').any(|query| query.split(" and").all(term_holds))
}
