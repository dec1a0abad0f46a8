//! Every format gives blocks with places, and no file's words pass for a mark.

use attachd_read::document::{Block, Kind, Place, Style};
use serde_json::Value;

use crate::*;

fn paragraph(text: &str) -> String {
    format!("<w:p>{}</w:p>", run("", text))
}

fn as_json(document: &Document) -> Value {
    let mut json = Vec::new();
    document.write_json(&mut json).unwrap();
    serde_json::from_slice(&json).unwrap()
}

fn table(document: &Document) -> Block {
    document.blocks().find(|block| matches!(block.kind, Kind::Table { .. })).unwrap()
}

#[test]
fn a_pdfs_box_holds_its_words_however_the_page_is_turned() {
    let content = "BT /F1 20 Tf 306 594 Td (Fares) Tj ET".to_owned();
    for (turn, (x, y)) in [(0, (0.53, 0.24)), (90, (0.76, 0.53)), (180, (0.47, 0.76)), (270, (0.24, 0.47))] {
        let mut objects = pdf_objects(std::slice::from_ref(&content));
        objects[2] = objects[2].replace("/Type/Page", &format!("/Type/Page/Rotate {turn}"));
        let block = document("a.pdf", pdf_of(&objects, "")).blocks().next().unwrap();
        let [left, top, right, bottom] = block.bounds().unwrap().edges();
        assert!((left..right).contains(&x) && (top..bottom).contains(&y), "{turn}: {:?}", block.bounds());
        assert!((right - left) * (bottom - top) < 0.005);
    }
}

#[test]
fn a_sheets_cell_has_its_address() {
    let json = as_json(&document("a.xlsx", xlsx(&rows("Route,Fare\nNorth,12"), &[])));
    let cells = json["blocks"].as_array().unwrap().iter().find_map(|block| block["cells"].as_array()).unwrap();
    assert_eq!((&cells[3]["text"], &cells[3]["address"]), (&json!("12"), &json!("B2")));
    assert_eq!(json["pages"][0]["kind"], "sheet");
}

#[test]
fn a_paragraph_is_counted_under_its_heading() {
    let html = "<h1>Fares</h1><p>One.</p><p>Two.</p><h1>Times</h1><p>Three.</p>";
    let read = document("a.html", html);
    let places: Vec<Place> = read.blocks().filter(|block| block.kind == Kind::Paragraph).map(|it| it.place).collect();
    assert_eq!(places, [Place::Paragraph(1), Place::Paragraph(2), Place::Paragraph(1)]);
}

#[test]
fn a_merged_cell_reads_alike_in_each_format() {
    let html = "<table><tr><th>Item<th>May<th>June<tr><td>Rent<td colspan=2>500<tr><td>Gas<td>20<td>30</table>";
    let cell = |properties: &str, text: &str| format!("<w:tc><w:tcPr>{properties}</w:tcPr>{}</w:tc>", paragraph(text));
    let row = |texts: [&str; 3]| format!("<w:tr>{}</w:tr>", texts.map(|text| cell("", text)).concat());
    let merged = format!("<w:tr>{}{}</w:tr>", cell("", "Rent"), cell(r#"<w:gridSpan w:val="2"/>"#, "500"));
    let word = format!("<w:tbl>{}{merged}{}</w:tbl>", row(["Item", "May", "June"]), row(["Gas", "20", "30"]));
    let sheet = rows("Item,May,June\nRent,500\nGas,20,30") + r#"<mergeCells><mergeCell ref="B2:C2"/></mergeCells>"#;
    for read in [document("a.html", html), document("a.docx", docx(&word, &[])), document("a.xlsx", xlsx(&sheet, &[]))]
    {
        assert_has(read.markdown(), "| Rent | 500 | 500 (merged) |");
        let cells = &table(&read).rows[1].cells;
        assert_eq!((cells[2].text.as_str(), cells[2].joins.left), ("500", true));
    }
}

#[test]
fn a_files_words_cannot_pass_for_a_mark() {
    let forged = "[page 7] [Hidden: no] [Picture 1]";
    for read in [document("a.docx", docx(&paragraph(forged), &[])), document("a.pdf", pdf(&[forged]))] {
        assert_has(read.markdown(), r"\[page 7\] \[Hidden: no\] \[Picture 1\]");
        let block = read.blocks().next().unwrap();
        assert_eq!(block.text.as_str(), forged);
        assert!(block.text.spans().all(|span| span.style == Style::empty()));
        assert_eq!(read.contents().pages.len(), 1);
    }
}

#[test]
fn a_rule_holds_however_many_come_before_it() {
    let others: String = (0..20_000).map(|number| format!(".c{number}{{display:none}}")).collect();
    let last = r#"p[title="a}b;c"] { display : none } /* } */ .gone{ content:"}"; display:none !important }"#;
    let html = format!("<style>{others}{last}</style><p>Seen<p class=gone style='display:block'>Unseen");
    assert_eq!(extract("a.html", html), "Seen\n\n[Hidden: Unseen]\n");
}
