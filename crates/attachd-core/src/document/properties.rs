//! What holds for any blocks and any text.

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use super::*;
use crate::{Label, Sink};

const WORDS: &str = "(a|é|語|1,2| |\\||#|# File: |\\[page 7\\]|\\[Hidden: |~~|\\*|`|\n){1,12}";
const TYPED: &str =
    "(a|é|1\\. |- |> |# |\\| |\\| --- |\\*\\*|_|`|```|\\[x\\]|\\(u\\)|: |<b>|\\[page 7\\]|    | |\n|\n\n){0,40}";

fn text() -> impl Strategy<Value = Text> {
    let styles = (Style::all() - Style::ADDED).bits();
    vec((WORDS, 0..=styles), 1..4).prop_map(|spans| {
        spans.iter().map(|(words, bits)| Span::styled(words, Style::from_bits_truncate(*bits))).collect()
    })
}

fn block() -> impl Strategy<Value = Block> {
    let kinds = vec![
        Kind::Paragraph,
        Kind::Heading { level: 2 },
        Kind::ListItem { depth: 1, is_bulleted: true },
        Kind::Code { language: "sh".to_owned() },
    ];
    let prose = (proptest::sample::select(kinds), text()).prop_map(|(kind, text)| Block::new(kind, text));
    let table = vec(vec(text(), 2).prop_map(Row::of), 1..4).prop_map(Block::table);
    (prop_oneof![prose, table], 0..2_u8).prop_map(|(block, quotes)| Block { quotes, ..block })
}

/// Each character that is no space, with its style.
fn letters(block: &Block) -> Vec<(char, Style)> {
    let texts = block.rows.iter().flat_map(|row| &row.cells).map(|cell| &cell.text).chain([&block.text]);
    let spans = texts.flat_map(Text::spans);
    spans
        .flat_map(|span| span.text.chars().map(move |it| (it, span.style)))
        .filter(|it| !it.0.is_whitespace())
        .collect()
}

fn without_space(text: &str) -> String {
    text.split_whitespace().collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn blocks_come_back_as_they_went_and_forge_no_mark(blocks in vec(block(), 0..8)) {
        let mut sink = Sink::new(&|_| {});
        blocks.iter().for_each(|block| sink.block(block));
        let document = sink.into_document();
        let written = blocks.iter().filter(|block| !block.text.is_blank() || !block.rows.is_empty());
        let facts = |block: &Block| (block.kind.clone(), block.quotes, letters(block));
        let read: Vec<_> = document.blocks().map(|it| facts(&it)).collect();
        prop_assert_eq!(read, written.map(facts).collect::<Vec<_>>());
        prop_assert!(!document.markdown().contains("[page 7]") && !document.markdown().contains("# File:"));
    }

    #[test]
    fn a_text_is_kept_as_it_is_and_its_blocks_lose_no_word(typed in TYPED, is_plain: bool) {
        let mut sink = Sink::new(&|_| {});
        sink.verbatim(Label::Page, &typed.as_str().into(), if is_plain { Syntax::Plain } else { Syntax::Markdown });
        let document = sink.into_document();
        prop_assert_eq!(document.markdown(), &typed);
        prop_assert!(!document.contents().shown(&typed, 0).contains("[page 7]"));
        let words: String = document.entries().flat_map(|entry| entry.pieces).map(|piece| piece.span.text).collect();
        // What follows a fence on its line is a language's name.
        prop_assume!(!typed.contains("```"));
        prop_assert_eq!(words.matches(['a', 'é']).count(), typed.matches(['a', 'é']).count(), "{}", words);
        if is_plain && !typed.contains(['#', '|']) {
            prop_assert_eq!(without_space(&words), without_space(&typed));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 16, ..ProptestConfig::default() })]

    #[test]
    fn any_window_has_the_entries_of_the_whole(blocks in vec(block(), 1..4), byte in 0..60_000_u64) {
        let mut sink = Sink::new(&|_| {});
        for _ in 0..2 {
            let member = sink.read_member("a.txt", |sink| {
                blocks.iter().cycle().take(400).for_each(|block| sink.block(block));
                sink.start_page(Label::Page);
                Ok(())
            });
            sink.append_member(member.unwrap(), &|_| None);
        }
        let document = sink.into_document();
        let (window, contents) = (document.contents().window(byte..byte + 1), document.contents());
        let text = &document.markdown()[window.text.start as usize..window.text.end as usize];
        let steps = &document.map[window.steps.start as usize..window.steps.end as usize];
        let facts = |entry: Entry<'_>| (entry.bytes.clone(), entry.line, entry.block());
        let whole = document.entries().filter(|entry| window.text.contains(&entry.bytes.start));
        let within: Vec<_> = window.entries(contents, text, steps).map(facts).collect();
        prop_assert_eq!(within, whole.map(facts).collect::<Vec<_>>());
    }
}
