//! What holds for any input to the readers of structured documents.

use attachd_core::{Sink, document::Block};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::{flow, html, office::rtf};

const RTF: &[&str] = &[
    "{",
    "}",
    "\\par ",
    "\\cell ",
    "\\row ",
    "\\nestcell ",
    "\\nestrow ",
    "\\intbl ",
    "\\itap3 ",
    "\\pard ",
    "\\cellx9 ",
    "\\clvmrg ",
    "\\clmrg ",
    "\\b ",
    "\\super ",
    "\\revised ",
    "{\\footnote ",
    "{\\header ",
    "\\'e9 ",
    "\\ilvl99 ",
    "\\outlinelevel2 ",
];
const HTML: &[&str] = &[
    "<p>",
    "<table>",
    "</table>",
    "<tr>",
    "<td>",
    "<td colspan=3>",
    "<th rowspan=9>",
    "<caption>",
    "<ul>",
    "<ol start=-1>",
    "<li>",
    "<h2>",
    "<pre>",
    "<blockquote>",
    "<b>",
    "</b>",
    "<sup>",
    "<s>",
    "<x-y>",
    "<a href=u>",
    "<br>",
    "<dl><dt>",
    "<details>",
];

/// The pieces, each followed by a word of its own.
fn interleaved(pieces: &[&str]) -> String {
    pieces.iter().enumerate().map(|(index, piece)| format!("{piece} w{index}x ")).collect()
}

fn markdown(blocks: Vec<Block>) -> String {
    let mut sink = Sink::new(&|_| {});
    flow::write(blocks, &mut sink);
    sink.finish().0
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn rtf_loses_no_word(pieces in prop::collection::vec(select(RTF), 0..40)) {
        let file = format!("{{\\rtf1 {}}}", interleaved(&pieces));
        let text = markdown(rtf::read(file.as_bytes(), &mut Sink::new(&|_| {})).unwrap().finished());
        prop_assert!((0..pieces.len()).all(|index| text.contains(&format!("w{index}x"))), "{}", text);
    }

    #[test]
    fn html_loses_no_word(pieces in prop::collection::vec(select(HTML), 0..40)) {
        let blocks = html::read(&interleaved(&pieces), &|_| None, &mut Sink::new(&|_| {})).unwrap();
        let text = markdown(flow::finished(&blocks));
        prop_assert!((0..pieces.len()).all(|index| text.contains(&format!("w{index}x"))), "{}", text);
    }
}
