//! Headings, paragraphs, lists and code.

use attachd_fixtures::*;

use super::{at, extract, read, rows, sized};

const PROSE: [&str; 3] = [
    "The harbour was busier this year than in any year since the wall was",
    "built and most of the growth came from the small boats that call in",
    "the summer for fuel and water on their way out to the isles.",
];

fn prose(top: i32) -> String {
    rows(&[72], top, &PROSE)
}

#[test]
fn headings_have_their_levels_over_the_whole_document() {
    let first = sized(20, 72, 130, "Harbour report") + &sized(14, 72, 170, "Traffic") + &prose(195);
    let text = read(&[first, sized(14, 72, 130, "Repairs") + &prose(155)]);
    let headings: Vec<&str> = text.split(['\n', '\u{c}']).filter(|line| line.starts_with('#')).collect();
    assert_eq!(headings, ["# Harbour report", "## Traffic", "## Repairs"]);
}

#[test]
fn a_word_that_is_broken_at_the_end_of_a_page_is_mended() {
    let first = prose(130) + &at(72, 172, "Most of the money for that was spent on the break-");
    let second = at(72, 130, "water, since the old breakwater had given way in the storms.") + &prose(160);
    assert_has(read(&[first, second]), "spent on the breakwater,");
}

#[test]
fn a_list_ends_where_the_text_goes_back_to_the_margin() {
    let page = rows(&[90], 130, &["\\267 Bring rope", "\\267 Bring lanterns"]) + &at(72, 158, "Meet at the quay.");
    assert_eq!(read(&[page]), "- Bring rope\n- Bring lanterns\n\nMeet at the quay.\n");
}

#[test]
fn numbered_clauses_are_no_table() {
    let clauses = ["1|Scope", "1.1|The carrier moves the goods.", "2|Payment", "2.1|Invoices fall due monthly."];
    assert_lacks(read(&[rows(&[72, 110], 130, &clauses)]), "|");
}

#[test]
fn code_keeps_its_indentation() {
    let lines = [(0, "for boat in fleet:"), (4, "if boat.late:"), (8, "fine[boat] += 1"), (0, "return fine")];
    let code = lines.iter().zip(0..).map(|(&(indent, text), row)| at(72 + 6 * indent, 200 + 12 * row, text));
    let mut objects = pdf_objects(&[prose(130) + &code.collect::<String>().replace("/F1", "/F2")]);
    objects[2] = objects[2].replace("/F1", "/F2<</Type/Font/Subtype/Type1/BaseFont/Courier>>/F1");
    let code = "```\nfor boat in fleet:\n    if boat.late:\n        fine[boat] += 1\nreturn fine\n```";
    assert_has(extract("a.pdf", pdf_of(&objects, "")), code);
}
