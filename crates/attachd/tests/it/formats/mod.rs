//! What a model gets of each format. Files made by office libraries, and OCR, are in `e2e/`.

mod binary;
mod data;
mod mail;
mod markup;
mod sheets;
mod slides;
mod word;

use crate::harness::{fixtures::*, office::*, *};

pub(crate) async fn extract(name: &str, bytes: impl AsRef<[u8]>) -> String {
    let place = Server::prepare(json!({})).await;
    keep_as_seed(name, bytes.as_ref());
    std::fs::write(place.dir.path().join(name), bytes).unwrap();
    place.run(&["extract", name]).await
}

#[tokio::test]
async fn text_is_read_in_the_encodings_that_machines_write() {
    let wide: Vec<u8> = "\u{feff}Grüße\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(extract("a.log", wide).await, "Grüße\n");
    assert_eq!(extract("a.py", b"# Gr\xfc\xdfe aus M\xfcnchen\n").await, "# Grüße aus München\n");
}

#[tokio::test]
async fn a_charset_that_a_file_declares_wins() {
    let xml = |charset: &str, body: &[u8]| {
        [format!("<?xml version='1.0' encoding='{charset}'?><a>").as_bytes(), body, b"</a>"].concat()
    };
    let html =
        |meta: &str, body: &[u8]| [format!("<html><head><META {meta}></head><body><p>").as_bytes(), body].concat();
    let wide: Vec<u8> =
        "<?xml version='1.0' encoding='UTF-16'?><a>Málaga</a>".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let card = b"BEGIN:VCARD\nVERSION:2.1\nFN;CHARSET=ISO-8859-2;ENCODING=QUOTED-PRINTABLE:Gy=F5r\nEND:VCARD\n";
    for (name, bytes, wanted) in [
        ("a.xml", xml("ISO-8859-15", b"1200 \xa4"), "1200 €"),
        ("a.xml", xml("EUC-KR", b"\xbc\xad\xbf\xef"), "서울"),
        ("a.xml", xml("UTF-16", "Köln".as_bytes()), "Köln"),
        ("a.xml", wide, "Málaga"),
        ("a.html", html("charset=iso-8859-2", b"Gy\xf5r"), "Győr"),
        (
            "a.html",
            html(r#"http-equiv="Content-Type" content="text/html; charset=windows-1251""#, b"500 \xf0."),
            "500 р.",
        ),
        ("a.py", b"# -*- coding: koi8-r -*-\nx = '\xd2'\n".to_vec(), "x = 'р'"),
        ("a.vcf", card.to_vec(), "Győr"),
    ] {
        assert_has(extract(name, bytes).await, wanted);
    }
}

#[tokio::test]
async fn utf_8_is_known_however_late_its_first_accent_is() {
    assert!(extract("a.txt", "plain line\n".repeat(50_000) + "Café\n").await.ends_with("Café\n"));
}

#[tokio::test]
async fn signs_in_windows_1252_are_not_taken_for_letters() {
    assert_eq!(extract("a.txt", b"Tea \xa31.50\n".repeat(50)).await, "Tea £1.50\n".repeat(50));
    assert_eq!(extract("a.txt", b"\xb1 2, 50 \xb5g, \xbd tablet, 4 m\xb3\n").await, "± 2, 50 µg, ½ tablet, 4 m³\n");
}

#[tokio::test]
async fn a_stray_byte_costs_one_character_wherever_it_is() {
    let sound = "Grüße aus Köln".as_bytes();
    assert_eq!(extract("a.txt", [b"\x96 ", sound].concat()).await.trim(), "\u{fffd} Grüße aus Köln");
    let ending = extract("a.txt", [&sound.repeat(3)[..], b" \xe9!"].concat()).await;
    assert_eq!(ending.trim(), "Grüße aus Köln".repeat(3) + " \u{fffd}!");
    assert_eq!(extract("a.txt", b"un caf\xe9 noir").await.trim(), "un café noir");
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
    server.me().upload("a.docx", "", &docx("<w:p/>", &[])[..200]).await.refused(422, "damaged");
    let mut bomb = docx("<w:p/>", &[]);
    let entry = bomb.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
    bomb[entry + 24..entry + 28].copy_from_slice(&(1u32 << 30).to_le_bytes());
    server.me().upload("a.docx", "", bomb).await.refused(422, "limit of 512 MiB");
    server.me().upload("a.pdf", "", [0, 1, 7, 9, 0, 0, 3, 3]).await.refused(422, "not a PDF");
}
