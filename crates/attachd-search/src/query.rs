//! What a question asks for.

use crate::{
    labels,
    words::{Analyzer, ENGLISH, is_unspaced, words},
};

/// A long question is searched for by its start and its end.
const MAX_QUESTION_BYTES: usize = 1500;
const MAX_NAMED_PAGES: usize = 40;
/// A question of no more terms than this has no subject of its own: "and the year before?"
const FOLLOW_UP_TERMS: usize = 4;
/// Nor has one of this many that points back: "put that in a table, with a row for each year".
const POINTING_TERMS: usize = 9;
const POINTING_WORDS: [&str; 19] = [
    "that",
    "this",
    "it",
    "those",
    "these",
    "them",
    "above",
    "answer",
    "again",
    "dies",
    "antwort",
    "cela",
    "ça",
    "réponse",
    "eso",
    "respuesta",
    "isso",
    "это",
    "ответ",
];
/// A question of more terms has a subject, even if it asks for a summary.
const SUMMARY_TERMS: usize = 4;
const EARLIER_QUESTIONS: usize = 3;
/// What an earlier question counts for, beside the one after it.
const FOLLOWED_WEIGHT: f32 = 0.8;
const BACKGROUND_WEIGHT: f32 = 0.15;

/// Words that go before a page's number, in some widely used languages.
pub const PAGE_WORDS: [&str; 32] = [
    "p",
    "pág",
    "págs",
    "pag",
    "blz",
    "str",
    "sayfa",
    "side",
    "halaman",
    "صفحة",
    "ص",
    "pp",
    "pg",
    "page",
    "pages",
    "slide",
    "slides",
    "seite",
    "seiten",
    "folie",
    "página",
    "páginas",
    "pagina",
    "pagine",
    "diapositiva",
    "diapositive",
    "strona",
    "stronie",
    "sida",
    "стр",
    "страница",
    "странице",
];
/// Words that go after it.
pub const PAGE_SUFFIXES: [&str; 5] = ["页", "頁", "ページ", "페이지", "쪽"];
const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];
/// How words begin that ask about all of a file,
const SUMMARY_WORDS: [&str; 19] = [
    "summar",
    "overview",
    "tl;dr",
    "tldr",
    "recap",
    "main points",
    "key points",
    "takeaways",
    "zusammen",
    "resum",
    "résum",
    "riassu",
    "samenvat",
    "кратк",
    "总结",
    "總結",
    "摘要",
    "要約",
    "요약",
];
/// and about each of several.
const EACH_WORDS: [&str; 23] = [
    "each",
    "every ",
    "all ",
    "both",
    "respective",
    "jede",
    "chaque",
    "cada ",
    "кажд",
    "每",
    "各",
    "compar",
    "differ",
    "différ",
    "diferen",
    "contrast",
    "vergleich",
    "unterschied",
    "сравн",
    "比较",
    "比較",
    "对比",
    "비교",
];

/// A question, with those before it.
#[derive(Debug, Clone)]
pub struct Query {
    /// Newest first.
    questions: Vec<Question>,
}

#[derive(Debug, Clone)]
struct Question {
    text: String,
    weight: f32,
}

/// A term, or two in a row.
pub(crate) struct Phrase {
    pub(crate) terms: Vec<String>,
    pub(crate) weight: f32,
    /// It is written with a capital or a figure, as the name of someone or of a year is.
    pub(crate) is_name: bool,
}

impl Query {
    /// `questions` go from the newest back. Each counts for less, and for little once a later one has a subject.
    pub fn new(questions: impl IntoIterator<Item = String>) -> Self {
        let mut analyzer = Analyzer::new(ENGLISH);
        let mut weight = 1.0;
        let questions = questions.into_iter().take(1 + EARLIER_QUESTIONS).map_while(|text| {
            let question = Question { text: ends_of(&text), weight };
            let points_back = words(&question.text).any(|word| POINTING_WORDS.contains(&word.to_lowercase().as_str()));
            let most = if points_back { POINTING_TERMS } else { FOLLOW_UP_TERMS };
            let is_follow_up = analyzer.terms(&question.text).split_whitespace().count() <= most;
            weight *= if is_follow_up { FOLLOWED_WEIGHT } else { BACKGROUND_WEIGHT };
            (question.weight >= BACKGROUND_WEIGHT).then_some(question)
        });
        Self { questions: questions.collect() }
    }

    fn newest(&self) -> &str {
        self.questions.first().map_or("", |question| &question.text)
    }

    /// The question, after those that it follows up.
    pub fn text(&self) -> String {
        let followed = self.questions.iter().filter(|question| question.weight > BACKGROUND_WEIGHT);
        followed.rev().map(|question| question.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn weighted(&self) -> impl Iterator<Item = (&str, f32)> {
        self.questions.iter().map(|question| (question.text.as_str(), question.weight))
    }

    /// The same, with the words of the answer before, if the question follows that up.
    pub fn after_answer(mut self, answer: &str) -> Self {
        if self.questions.get(1).is_some_and(|earlier| earlier.weight > BACKGROUND_WEIGHT) {
            self.questions.push(Question { text: ends_of(answer), weight: BACKGROUND_WEIGHT });
        }
        self
    }

    pub(crate) fn phrases(&self, analyzer: &mut Analyzer) -> Vec<Phrase> {
        let mut phrases: Vec<Phrase> = Vec::new();
        for &Question { ref text, weight } in &self.questions {
            let terms: Vec<String> = analyzer.terms(text).split_whitespace().map(str::to_owned).collect();
            let names = words(text).skip(1).filter(|word| !word.starts_with(char::is_lowercase));
            let names = analyzer.terms(&names.collect::<Vec<_>>().join(" "));
            for terms in terms.windows(1).chain(terms.windows(2)) {
                if phrases.iter().all(|known| known.terms != terms) {
                    phrases.push(Phrase {
                        terms: terms.to_vec(),
                        weight,
                        is_name: names.split(' ').any(|it| it == terms[0]),
                    });
                }
            }
        }
        phrases
    }

    pub(crate) fn labels(&self) -> Vec<String> {
        labels::in_question(self.newest())
    }

    /// Whether it asks about all of a file. "Summarise what was said of the budget" does not.
    pub fn asks_for_summary(&self) -> bool {
        let terms = Analyzer::new(ENGLISH).terms(self.newest());
        self.has_any(&SUMMARY_WORDS)
            && terms.split_whitespace().filter(|it| !it.contains(is_unspaced)).count() <= SUMMARY_TERMS
    }

    pub(crate) fn asks_about_each(&self) -> bool {
        self.has_any(&EACH_WORDS)
    }

    fn has_any(&self, words: &[&str]) -> bool {
        let question = self.newest().to_lowercase();
        let begins_word = |at: usize| !question[..at].ends_with(|c: char| c.is_ascii_alphabetic());
        words.iter().any(|word| question.match_indices(word).any(|(at, _)| begins_word(at)))
    }

    /// The pages that it names, in a file that has `page_count`.
    pub fn pages(&self, page_count: usize) -> Vec<usize> {
        let question = self.newest().to_lowercase();
        let mut pages = Vec::new();
        for (at, word) in PAGE_WORDS.iter().flat_map(|word| question.match_indices(word)) {
            if !question[..at].ends_with(char::is_alphanumeric) {
                pages.extend(listed_numbers(question[at + word.len()..].trim_start_matches(['.', ' ', '#'])));
            }
        }
        for (at, _) in PAGE_SUFFIXES.iter().flat_map(|suffix| question.match_indices(suffix)) {
            let before = question[..at].trim_end();
            pages.extend(before[before.trim_end_matches(|c: char| c.is_ascii_digit()).len()..].parse::<usize>());
        }
        let ordinals = ORDINALS.into_iter().zip(1..).chain([("cover", 1), ("title", 1), ("last", page_count)]);
        for (word, page) in ordinals {
            if ["page", "slide"].iter().any(|noun| question.contains(&format!("{word} {noun}"))) {
                pages.push(page);
            }
        }
        pages.truncate(MAX_NAMED_PAGES);
        pages
    }
}

/// The numbers of "3, 5-7 and 9 of the report".
fn listed_numbers(mut text: &str) -> Vec<usize> {
    let mut numbers: Vec<usize> = Vec::new();
    let mut is_range = false;
    loop {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let Ok(number) = text[..text.len() - rest.len()].parse() else { return numbers };
        let first = numbers.last().filter(|_| is_range).map_or(number, |before| before.saturating_add(1));
        numbers.extend((first..=number).take(MAX_NAMED_PAGES));
        let after = |joints: &[&str]| joints.iter().find_map(|joint| rest.trim_start().strip_prefix(joint));
        let range = after(&["-", "–", "to ", "through "]);
        is_range = range.is_some();
        let Some(next) = range.or_else(|| after(&[", and ", ",", "and ", "&"])) else { return numbers };
        text = next.trim_start().trim_start_matches("page ");
    }
}

fn ends_of(text: &str) -> String {
    if text.len() <= MAX_QUESTION_BYTES {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(MAX_QUESTION_BYTES / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - MAX_QUESTION_BYTES / 2)..];
    format!("{start}\n{end}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn named_pages_are_found() {
        for (question, pages) in [
            ("What is on p. 12?", vec![12]),
            ("Read Pages 3-5, 8 and 11 to me.", vec![3, 4, 5, 8, 11]),
            ("from page 2 to page 4", vec![2, 3, 4, 4]),
            ("What is on page 1024?", vec![1024]),
            ("Was steht auf Seite 7?", vec![7]),
            ("第 9 页说了什么", vec![9]),
            ("Who signed the last page?", vec![30]),
            ("Which pages have 3 charts?", vec![]),
        ] {
            assert_eq!(Query::new([question.to_owned()]).pages(30), pages, "{question}");
        }
    }
}
