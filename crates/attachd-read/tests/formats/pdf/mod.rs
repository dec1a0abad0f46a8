//! A PDF's text says what a person sees on its pages.

mod marks;
mod order;
mod structure;
mod tables;
mod writing;

use attachd_fixtures::*;

use crate::omissions;

/// Text of 10 points that starts at `x`, on the baseline `y` points from the top.
fn at(x: i32, y: i32, text: &str) -> String {
    sized(10, x, y, text)
}

fn sized(size: i32, x: i32, y: i32, text: &str) -> String {
    format!("BT /F1 {size} Tf {x} {} Td ({text}) Tj ET\n", 792 - y)
}

fn line(from: (i32, i32), to: (i32, i32)) -> String {
    format!("{} {} m {} {} l S\n", from.0, 792 - from.1, to.0, 792 - to.1)
}

/// Rows 14 points apart, whose cells are parted by `|` and start at `xs`.
fn rows(xs: &[i32], top: i32, rows: &[&str]) -> String {
    let row = |(row, y): (&&str, i32)| -> String {
        row.split('|').zip(xs).filter(|(text, _)| !text.is_empty()).map(|(text, &x)| at(x, y, text)).collect()
    };
    rows.iter().zip((top..).step_by(14)).map(row).collect()
}

fn of_pages(contents: &[String]) -> Vec<u8> {
    pdf_of(&pdf_objects(contents), "")
}

fn read(contents: &[String]) -> String {
    extract("a.pdf", of_pages(contents))
}

fn pages_to_show(file: &[u8]) -> Vec<usize> {
    attachd_read::survey(file).unwrap().pages_to_see.iter().map(|it| it.page).collect()
}

/// Each PDF of these tests is a golden file too, so that a change of a rule shows all that it costs.
fn extract(name: &str, file: impl AsRef<[u8]>) -> String {
    let text = crate::extract(name, file);
    crate::golden::check_for_this_test(&text);
    text
}

/// A page with these annotations, which are objects 5, 6 and so on. `catalog` goes into the catalog.
fn annotated(content: String, annotations: &[&str], catalog: &str) -> Vec<u8> {
    let mut objects = pdf_objects(&[content]);
    let listed: String = (0..annotations.len()).map(|index| format!("{} 0 R ", index + 5)).collect();
    objects[0] = objects[0].replace("/Type/Catalog", &format!("/Type/Catalog{catalog}"));
    objects[2] = objects[2].replace("/Type/Page", &format!("/Type/Page/Annots[{listed}]"));
    objects.extend(annotations.iter().map(|&annotation| annotation.to_owned()));
    pdf_of(&objects, "")
}

#[test]
fn pages_keep_their_numbers_when_some_are_lost() {
    let mut objects = pdf_objects(&["one", "two", "three"].map(|text| at(72, 100, text)));
    objects[4] = "null".to_owned();
    let file = pdf_of(&objects, "");
    let text = extract("a.pdf", file.clone());
    assert_eq!(text, "one\n\u{c}[Page 2 is damaged, and some or all of its text was not read.]\n\u{c}three\n");
    assert_has(omissions("a.pdf", file), "page 2 (the file is damaged there)");
}

#[test]
fn scan_with_a_stamp_is_named_as_not_read() {
    let scan = "q 612 0 0 792 0 0 cm BI /W 2 /H 2 /BPC 8 /CS /G /F /AHx ID EEFFFFEE> EI Q\n".to_owned();
    let stamp = "Signed electronically under envelope number 7A41C0DE55F24B6E9D1 on the first of March";
    let text = read(&[scan + &at(20, 20, stamp)]);
    assert_has(&text, stamp);
    assert_has(&text, "[Page 1 has no text layer, and was not read");
}

#[test]
fn only_true_running_lines_are_dropped() {
    let page = |number: i32| {
        let body = rows(&[72], 120, &["The rent is due monthly."; 6]);
        at(72, 40, &format!("Flat {}", 10 + number)) + &body + &at(72, 760, &format!("Harbour Estates | {number}"))
    };
    let text = read(&[1, 2, 3, 4].map(page));
    assert_eq!((text.matches("Flat 1").count(), text.matches("Harbour Estates").count()), (4, 1));
}

#[test]
fn page_of_very_many_rules_and_glyphs_is_read() {
    let glyphs = (0..10_000).map(|it| format!("BT /F1 1 Tf {} {} Td (x) Tj ET\n", 5 + it % 100 * 6, 5 + it / 100 * 7));
    let rules = (0..10_000).map(|it| line((it % 50 * 12, it / 50 * 3), (it % 50 * 12 + 9, it / 50 * 3)));
    assert_eq!(read(&[glyphs.chain(rules).collect()]).matches('x').count(), 10_000);
}

#[test]
fn glyphs_that_are_named_for_their_codes_are_read() {
    let mut objects = pdf_objects(&[at(72, 100, "ABC")]);
    objects[2] = objects[2].replace("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>", " 5 0 R");
    objects.push("<</Type/Font/Subtype/Type1/BaseFont/MSTT31/Encoding<</Differences[65/G54/G61/G78]>>>>".to_owned());
    assert_eq!(extract("a.pdf", pdf_of(&objects, "")), "Tax\n");
}

#[test]
fn a_header_that_comes_back_after_another_is_kept() {
    let page = |name: &str| at(72, 40, &format!("Skipper: {name}")) + &rows(&[72], 120, &["The fee is paid."; 6]);
    let text = read(&["Ode", "Ode", "Rask", "Ode"].map(page));
    let has_header: Vec<bool> = text.split('\u{c}').map(|page| page.contains("Skipper")).collect();
    assert_eq!(has_header, [true, false, true, true]);
}

#[test]
fn mixed_pdf_without_ocr_names_the_pages_that_were_not_read() {
    assert_has(extract("a.pdf", pdf(&["Typed.", SCAN])), "Typed.\n\u{c}[Page 2 has no text layer, and was not read");
}

#[test]
fn pdf_gives_form_values() {
    let mut objects = pdf_objects(&["BT /F1 12 Tf 72 720 Td (Name) Tj ET".to_owned()]);
    objects[0] = objects[0].replace(">>", "/AcroForm<</Fields[5 0 R]>>>>");
    objects[2] = objects[2].replace("/Contents", "/Annots[5 0 R]/Contents");
    objects.push("<</Type/Annot/Subtype/Widget/FT/Tx/T(city)/V(Oslo)/Rect[0 0 9 9]>>".to_owned());
    assert_has(extract("a.pdf", pdf_of(&objects, "")), "- city: Oslo");
}

#[test]
fn pdf_keeps_accents_stacked_figures_and_one_running_header() {
    let at = |x: i32, y: i32, size: i32, text: &str| format!("BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET ");
    let page = |number: i32| {
        let body: String = (0..5).map(|line| at(72, 600 - 14 * line, 12, "Body text.")).collect();
        let stacked =
            [at(72, 650, 12, "4"), at(79, 654, 8, "1"), at(84, 654, 8, "2"), at(79, 647, 8, "3"), at(84, 647, 8, "4")]
                .concat();
        [
            at(72, 760, 12, &format!("Report, page {number}")),
            at(72, 680, 12, "caf\\302"),
            at(88, 680, 12, "e"),
            stacked,
            body,
        ]
        .concat()
    };
    let text = extract("a.pdf", pdf_of(&pdf_objects(&[1, 2, 3].map(page)), ""));
    assert_eq!(["Report, page", "café", "4^12 34"].map(|wanted| text.matches(wanted).count()), [1, 3, 3], "{text}");
}

#[test]
fn pdf_marks_a_figure_that_is_raised_after_another() {
    let line =
        "BT /F1 12 Tf 72 720 Td (10) Tj /F1 8 Tf 13.4 4 Td (6) Tj /F1 12 Tf 8 -4 Td (m) Tj /F1 8 Tf 10 4 Td (2) Tj ET";
    assert_eq!(extract("a.pdf", pdf_of(&pdf_objects(&[line.to_owned()]), "")), "10^6 m²\n");
}
