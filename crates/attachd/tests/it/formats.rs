//! What a model gets of each format. Files made by office libraries, and OCR, are in `e2e/`.

use crate::harness::{fixtures::*, *};

const OOXML: &str = "http://schemas.openxmlformats.org";

pub(crate) async fn extract(name: &str, bytes: impl AsRef<[u8]>) -> String {
    let place = Server::prepare(json!({})).await;
    std::fs::write(place.dir.path().join(name), bytes).unwrap();
    place.run(&["extract", name]).await
}

fn links(all: &[(&str, &str)]) -> String {
    let link = |((kind, target), id): (&(&str, &str), i32)| {
        format!(
            r#"<Relationship Id="r{id}" Type="{OOXML}/officeDocument/2006/relationships/{kind}" Target="{target}"/>"#
        )
    };
    format!(
        r#"<Relationships xmlns="{OOXML}/package/2006/relationships">{}</Relationships>"#,
        all.iter().zip(1..).map(link).collect::<String>()
    )
}

fn docx() -> Vec<u8> {
    let part =
        |tag: &str, inner: &str| format!(r#"<w:{tag} xmlns:w="{OOXML}/wordprocessingml/2006/main">{inner}</w:{tag}>"#);
    let run = |text: &str| format!("<w:r><w:t>{text}</w:t></w:r>");
    zip(&[
        ("_rels/.rels", &links(&[("officeDocument", "word/document.xml")])),
        (
            "word/document.xml",
            &part(
                "document",
                &format!(
                    r#"<w:body><w:p><w:commentRangeStart w:id="1"/>{}<w:commentRangeEnd w:id="1"/></w:p></w:body>"#,
                    run("Pay 40.")
                ),
            ),
        ),
        ("word/header1.xml", &part("hdr", &format!("<w:p>{}</w:p>", run("Draft")))),
        (
            "word/comments.xml",
            &part(
                "comments",
                &format!(r#"<w:comment w:id="1" w:author="Legal"><w:p>{}</w:p></w:comment>"#, run("Too low")),
            ),
        ),
    ])
}

#[tokio::test]
async fn word_keeps_headers_and_comments() {
    assert_eq!(
        extract("a.docx", docx()).await,
        "Header: Draft\n\nPay 40.\n\n## Comments\n\n- Legal, on “Pay 40.”: Too low\n"
    );
}

#[tokio::test]
async fn word_marks_a_raised_figure() {
    let runs: String = [
        ("10", "baseline"),
        ("-", "superscript"),
        ("6", "superscript"),
        (" on the 1", "baseline"),
        ("st", "superscript"),
    ]
    .map(|(text, align)| {
        format!(r#"<w:r><w:rPr><w:vertAlign w:val="{align}"/></w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>"#)
    })
    .concat();
    let body = format!(
        r#"<w:document xmlns:w="{OOXML}/wordprocessingml/2006/main"><w:body><w:p>{runs}</w:p></w:body></w:document>"#
    );
    let file =
        zip(&[("_rels/.rels", &links(&[("officeDocument", "word/document.xml")])), ("word/document.xml", &body)]);
    assert_eq!(extract("a.docx", file).await, "10^-6 on the 1st\n");
}

#[tokio::test]
async fn excel_keeps_hidden_rows_dates_and_formulas_without_values() {
    let main =
        format!(r#"xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{OOXML}/officeDocument/2006/relationships""#);
    let rows = r#"<row r="1"><c r="A1" s="1"><v>45000</v></c><c r="B1"><v>0.30000000000000004</v></c></row>
                  <row r="2" hidden="1"><c r="A2"><v>7</v></c><c r="B2"><f>A2*2</f></c></row>"#;
    let book = zip(&[
        ("_rels/.rels", &links(&[("officeDocument", "xl/workbook.xml")])),
        (
            "xl/workbook.xml",
            &format!(r#"<workbook {main}><sheets><sheet name="Q1" sheetId="1" r:id="r1"/></sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels", &links(&[("worksheet", "worksheets/sheet1.xml")])),
        (
            "xl/styles.xml",
            &format!(r#"<styleSheet {main}><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#),
        ),
        ("xl/worksheets/sheet1.xml", &format!("<worksheet {main}><sheetData>{rows}</sheetData></worksheet>")),
    ]);
    assert_eq!(extract("a.xlsx", book).await, "## Q1\n\n| 2023-03-15 | 0.3 |\n| --- | --- |\n| 7 | =A2*2 |\n");
}

#[tokio::test]
async fn html_table_without_header_cells_keeps_its_columns() {
    let page = "<script>x()</script><table><tr><td rowspan=2>a<td>b|c<tr><td>d</table>";
    assert_eq!(extract("a.html", page).await, "| a | b\\|c |\n| --- | --- |\n|  | d |\n");
}

#[tokio::test]
async fn mail_gives_headers_body_and_the_names_of_attachments() {
    let mail = "From: a@example.com\nSubject: =?UTF-8?Q?Caf=C3=A9?=\n\
                Content-Type: multipart/mixed; boundary=x\n\n--x\n\nSee attached.\n\
                --x\nContent-Type: application/pdf\nContent-Disposition: attachment; filename=bill.pdf\n\n1\n--x--\n";
    assert_eq!(
        extract("a.eml", mail).await,
        "**From:** a@example.com\n**Subject:** Café\n**Attachments:** bill.pdf\n\nSee attached.\n"
    );
}

#[tokio::test]
async fn text_is_read_in_the_encodings_that_machines_write() {
    let wide: Vec<u8> = "\u{feff}Grüße\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(extract("a.log", wide).await, "Grüße\n");
    assert_eq!(extract("a.py", b"# Gr\xfc\xdfe aus M\xfcnchen\n").await, "# Grüße aus München\n");
}

#[tokio::test]
async fn mixed_pdf_without_ocr_names_the_pages_that_were_not_read() {
    assert_has(
        extract("a.pdf", pdf(&["Typed.", SCAN])).await,
        "Typed.\n\u{c}[Page 2 has no text layer, and was not read",
    );
}

#[tokio::test]
async fn pdf_gives_form_values() {
    let mut objects = pdf_objects(&["BT /F1 12 Tf 72 720 Td (Name) Tj ET".to_owned()]);
    objects[0] = objects[0].replace(">>", "/AcroForm<</Fields[5 0 R]>>>>");
    objects[2] = objects[2].replace("/Contents", "/Annots[5 0 R]/Contents");
    objects.push("<</Type/Annot/Subtype/Widget/FT/Tx/T(city)/V(Oslo)/Rect[0 0 9 9]>>".to_owned());
    assert_has(extract("a.pdf", pdf_of(&objects, "")).await, "- city: Oslo");
}

#[tokio::test]
async fn pdf_keeps_accents_stacked_figures_and_one_running_header() {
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
    let text = extract("a.pdf", pdf_of(&pdf_objects(&[1, 2, 3].map(page)), "")).await;
    assert_eq!(["Report, page", "café", "4^12 34"].map(|wanted| text.matches(wanted).count()), [1, 3, 3], "{text}");
}

#[tokio::test]
async fn pdf_marks_a_figure_that_is_raised_after_another() {
    let line =
        "BT /F1 12 Tf 72 720 Td (10) Tj /F1 8 Tf 13.4 4 Td (6) Tj /F1 12 Tf 8 -4 Td (m) Tj /F1 8 Tf 10 4 Td (2) Tj ET";
    assert_eq!(extract("a.pdf", pdf_of(&pdf_objects(&[line.to_owned()]), "")).await, "10^6 m2\n");
}

#[tokio::test]
async fn damaged_and_expanding_documents_are_422() {
    let server = Server::start().await;
    server.me().upload("a.docx", "", &docx()[..300]).await.refused(422, "damaged");
    let mut bomb = docx();
    let entry = bomb.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
    bomb[entry + 24..entry + 28].copy_from_slice(&(1u32 << 30).to_le_bytes());
    server.me().upload("a.docx", "", bomb).await.refused(422, "limit of 512 MiB");
    server.me().upload("a.pdf", "", [0, 1, 7, 9, 0, 0, 3, 3]).await.refused(422, "not a PDF");
}
