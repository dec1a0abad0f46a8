//! A PDF's text says what a person sees on its pages.

mod marks;
mod order;
mod tables;

use crate::harness::{fixtures::*, *};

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

async fn read(contents: &[String]) -> String {
    crate::formats::extract("a.pdf", of_pages(contents)).await
}

/// The notices of a turn on the file.
async fn notices_of(file: Vec<u8>) -> String {
    let server = Server::start().await;
    server.me().chat().await.ask(&[&server.me().attach("a.pdf", file).await]).await.notices()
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

#[tokio::test]
async fn pages_keep_their_numbers_when_some_are_lost() {
    let mut objects = pdf_objects(&["one", "two", "three"].map(|text| at(72, 100, text)));
    objects[4] = "null".to_owned();
    let file = pdf_of(&objects, "");
    let text = crate::formats::extract("a.pdf", file.clone()).await;
    assert_eq!(text, "one\n\u{c}[Page 2 is damaged, and some or all of its text was not read.]\n\u{c}three\n");
    assert_has(notices_of(file).await, "page 2 (the file is damaged there)");
}

#[tokio::test]
async fn scan_with_a_stamp_is_named_as_not_read() {
    let scan = "q 612 0 0 792 0 0 cm BI /W 2 /H 2 /BPC 8 /CS /G /F /AHx ID EEFFFFEE> EI Q\n".to_owned();
    let stamp = "Signed electronically under envelope number 7A41C0DE55F24B6E9D1 on the first of March";
    let text = read(&[scan + &at(20, 20, stamp)]).await;
    assert_has(&text, stamp);
    assert_has(&text, "[Page 1 has no text layer, and was not read");
}

#[tokio::test]
async fn only_true_running_lines_are_dropped() {
    let page = |number: i32| {
        let body = rows(&[72], 120, &["The rent is due monthly."; 6]);
        at(72, 40, &format!("Flat {}", 10 + number)) + &body + &at(72, 760, &format!("Harbour Estates | {number}"))
    };
    let text = read(&[1, 2, 3, 4].map(page)).await;
    assert_eq!((text.matches("Flat 1").count(), text.matches("Harbour Estates").count()), (4, 1));
}

#[tokio::test]
async fn page_of_very_many_rules_and_glyphs_is_read() {
    let glyphs = (0..10_000).map(|it| format!("BT /F1 1 Tf {} {} Td (x) Tj ET\n", 5 + it % 100 * 6, 5 + it / 100 * 7));
    let rules = (0..10_000).map(|it| line((it % 50 * 12, it / 50 * 3), (it % 50 * 12 + 9, it / 50 * 3)));
    assert_eq!(read(&[glyphs.chain(rules).collect()]).await.matches('x').count(), 10_000);
}

#[tokio::test]
async fn glyphs_that_are_named_for_their_codes_are_read() {
    let mut objects = pdf_objects(&[at(72, 100, "ABC")]);
    objects[2] = objects[2].replace("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>", " 5 0 R");
    objects.push("<</Type/Font/Subtype/Type1/BaseFont/MSTT31/Encoding<</Differences[65/G54/G61/G78]>>>>".to_owned());
    assert_eq!(crate::formats::extract("a.pdf", pdf_of(&objects, "")).await, "Tax\n");
}

#[tokio::test]
async fn a_header_that_comes_back_after_another_is_kept() {
    let page = |name: &str| at(72, 40, &format!("Skipper: {name}")) + &rows(&[72], 120, &["The fee is paid."; 6]);
    let text = read(&["Ode", "Ode", "Rask", "Ode"].map(page)).await;
    let has_header: Vec<bool> = text.split('\u{c}').map(|page| page.contains("Skipper")).collect();
    assert_eq!(has_header, [true, false, true, true]);
}
