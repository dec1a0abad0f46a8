//! Signs, scripts and text that cannot be seen.

use attachd_fixtures::*;

use super::{at, extract, line, read, sized};

/// A page whose font `/F1` gives each of the codes from 1 on one of these texts, under the name `font`.
fn in_font(font: &str, texts: &[&str], content: String) -> String {
    let hex = |text: &str| text.encode_utf16().map(|unit| format!("{unit:04X}")).collect::<String>();
    let pairs: String = texts.iter().zip(1..).map(|(text, code)| format!("<{code:02X}> <{}>\n", hex(text))).collect();
    let map =
        format!("1 begincodespacerange <00> <FF> endcodespacerange {} beginbfchar\n{pairs}endbfchar", texts.len());
    let mut objects = pdf_objects(&[content]);
    objects[2] = objects[2].replace("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>", " 5 0 R");
    let widths = "1000 ".repeat(texts.len());
    objects.extend([
        format!(
            "<</Type/Font/Subtype/TrueType/BaseFont/{font}/FirstChar 1/LastChar {}/Widths[{widths}]/ToUnicode 6 0 R>>",
            texts.len()
        ),
        format!("<</Length {}>>stream\n{map}\nendstream", map.len()),
    ]);
    extract("a.pdf", pdf_of(&objects, ""))
}

fn codes(codes: impl IntoIterator<Item = u8>) -> String {
    codes.into_iter().map(|code| format!("\\{code:03o}")).collect()
}

#[test]
fn private_codes_of_symbol_are_its_signs() {
    assert_eq!(in_font("SymbolMT", &["\u{f0a3}", "8", "\u{f0b1}", "2"], at(72, 100, &codes(1..=4))), "≤8±2\n");
}

#[test]
fn lam_alef_keeps_its_order() {
    // From the left: lam, the ligature, and kha.
    assert_has(in_font("Naskh", &["ل", "لا", "خ"], at(72, 100, &codes(1..=3))), "خلال");
}

#[test]
fn vertical_japanese_is_read_down_and_from_the_right() {
    let letters = ["朝", "の", "港", "に", "船", "が", "着", "き", "荷", "を", "下", "ろ", "し", "ま", "し", "た"];
    let page = (0..16).map(|it| at(300 - 18 * (it / 8), 100 + 10 * (it % 8), &codes([it as u8 + 1]))).collect();
    assert_has(in_font("Mincho", &letters, page).replace('\n', ""), &letters.concat());
}

#[test]
fn ruby_does_not_break_its_sentence() {
    let letters = ["今", "朝", "は", "船", "が", "出", "ま", "す", "ふ", "ね"];
    let page =
        sized(12, 72, 100, &codes(1..=3)) + &sized(6, 108, 89, &codes(9..=10)) + &sized(12, 108, 100, &codes(4..=8));
    assert_has(in_font("Mincho", &letters, page).replace("（ふね）", ""), "今朝は船が出ます");
}

#[test]
fn a_fraction_keeps_its_bar() {
    let page = at(72, 100, "Speed =") + &at(115, 93, "340") + &line((114, 97), (133, 97)) + &at(118, 107, "16");
    assert_has(read(&[page]), "Speed = 340/16");
}

#[test]
fn a_raised_letter_stays_raised() {
    assert_has(read(&[at(72, 100, "Growth is 1.04") + &sized(7, 137, 96, "n")]), "1.04ⁿ");
}

#[test]
fn slanted_lines_keep_their_words() {
    let slanted = |y: i32, words: &str| -> String {
        let word = |(word, step): (&str, i32)| {
            let (x, y) = (72.0 + 26.0 * step as f32, y as f32 + 1.82 * step as f32);
            format!("BT /F1 10 Tf 0.9976 0.0698 -0.0698 0.9976 {x} {y} Tm ({word}) Tj ET\n")
        };
        words.split(' ').zip(0..).map(word).collect()
    };
    let lines = ["done good deed upon open bend hope dune pond", "node gone undo hone bead dope pend hood noon"];
    let text = read(&[slanted(700, lines[0]) + &slanted(688, lines[1])]);
    assert_eq!(text.replace('\n', " ").trim(), lines.join(" "));
}

#[test]
fn what_cannot_be_seen_is_hidden_however_that_was_done() {
    let page = [
        at(72, 100, "The berth is free."),
        format!("q 0 0 20 20 re W n {}Q\n", at(72, 130, "clipped")),
        at(72, 160, "invisible").replace("BT", "q BT 3 Tr").replace("ET", "ET Q"),
        format!("q 1 g {}Q\n", at(72, 190, "white")),
        format!("q 0 0 1 rg 60 560 200 30 re f {}Q\n", at(72, 220, "blue")),
    ];
    let text = read(&[page.concat()]);
    assert!(text.starts_with("The berth is free.\n"), "{text}");
    ["clipped", "invisible", "white", "blue"].iter().for_each(|word| assert_has(&text, &format!("[Hidden: {word}]")));
}

#[test]
fn words_on_a_band_are_neither_struck_nor_hidden() {
    let band = format!("q 0 0 0.5 RG 18 w {}Q q 1 g {}Q\n", line((60, 97), (400, 97)), at(72, 100, "Mooring is free"));
    assert_eq!(read(&[band]), "Mooring is free\n");
}

#[test]
fn tick_boxes_are_read_on_a_full_page() {
    let prose: String =
        (0..40).map(|it| at(72, 140 + 14 * it, "The hirer keeps the boat clean and returns it by dusk.")).collect();
    let boxes = "72 690 10 10 re S 200 690 10 10 re S 73 691 m 81 699 l S 73 699 m 81 691 l S\n";
    let text = read(&[format!("{boxes}{}{}{prose}", at(86, 101, "Crewed"), at(214, 101, "Bare"))]);
    assert!(text.contains("☒ Crewed") || text.contains("☑ Crewed"), "{text}");
    assert_has(text, "☐ Bare");
}
