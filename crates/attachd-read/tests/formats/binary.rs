//! The formats of Office 97. Those that LibreOffice writes, with much more in them, are among the golden files.

use super::*;

/// One piece of text, and no formatting.
fn doc(text: &str, flags: u16) -> Vec<u8> {
    const TEXT_AT: usize = 1024;
    let length = text.encode_utf16().count() as u32;
    let pieces = [&[2][..], &numbers(&[16, 0, length]), &[0, 0], &numbers(&[TEXT_AT as u32]), &[0, 0]].concat();
    let mut main = vec![0; TEXT_AT];
    main[..4].copy_from_slice(&[0xec, 0xa5, 0xc1, 0]);
    main[10..12].copy_from_slice(&flags.to_le_bytes());
    main[0x4c..0x50].copy_from_slice(&length.to_le_bytes());
    main[0x1a6..0x1aa].copy_from_slice(&numbers(&[pieces.len() as u32]));
    compound(&[("WordDocument", &[main, wide(text)].concat()), ("0Table", &pieces)])
}

#[test]
fn doc_gives_results_of_fields_and_special_hyphens() {
    let text = "Rest 2\u{1e}6 ho\u{1f}urs.\r\u{13}HYPERLINK \"https://example.com\"\u{14}Leaflet\u{15}\r";
    assert_eq!(extract("a.doc", doc(text, 0)), "Rest 2-6 hours.\n\n[Leaflet](https://example.com)\n");
    assert_has(refusal("a.doc", doc(text, 0x100)), "password");
}

fn record(head: u16, kind: u16, body: &[u8]) -> Vec<u8> {
    [&head.to_le_bytes()[..], &kind.to_le_bytes(), &numbers(&[body.len() as u32]), body].concat()
}

#[test]
fn ppt_gives_a_slides_title_and_says_that_it_is_hidden() {
    const CONTAINER: u16 = 15;
    let listed = [
        record(0, 0x3f3, &numbers(&[2, 0, 1, 256, 0])),
        record(0, 0xf9f, &numbers(&[0])),
        record(0, 0xfa0, &wide("Plan B")),
    ];
    let document = record(CONTAINER, 0x3e8, &record(CONTAINER, 0xff0, &listed.concat()));
    let slide = record(CONTAINER, 0x3ee, &record(0, 0x3f9, &numbers(&[0, 0, 4 << 16, 0])));
    let directory = record(0, 0x1772, &numbers(&[2 << 20 | 1, 0, document.len() as u32]));
    let directory_at = (document.len() + slide.len()) as u32;
    let user = numbers(&[0, 0, 20, 0xe391_c05f, directory_at + directory.len() as u32]);
    let data = [document, slide, directory, record(0, 0xff5, &numbers(&[256, 0, 0, directory_at, 1]))].concat();
    let file = compound(&[("PowerPoint Document", &data), ("Current User", &user)]);
    assert_eq!(extract("a.ppt", file), "# Slide 1 (hidden)\n\n## Plan B\n");
}

#[test]
fn xlsb_shows_numbers_by_their_formats() {
    let record = |kind: u16, body: &[u8]| {
        let kind = if kind < 128 { vec![kind as u8] } else { vec![kind as u8 | 0x80, (kind >> 7) as u8] };
        [&kind[..], &[body.len() as u8], body].concat()
    };
    let string = |text: &str| [numbers(&[text.len() as u32]), wide(text)].concat();
    let book = record(156, &[numbers(&[0, 1]), string("r1"), string("Q1")].concat());
    let styles = [record(617, &numbers(&[1])), record(47, &numbers(&[10 << 16, 0]))].concat();
    let sheet =
        [record(0, &numbers(&[2, 0, 0])), record(5, &[&numbers(&[1, 0])[..], &0.0425_f64.to_le_bytes()].concat())]
            .concat();
    let links = links(&[("worksheet", "sheet1.bin"), ("styles", "styles.bin")]).into_bytes();
    let parts = [
        ("xl/workbook.bin", book),
        ("xl/_rels/workbook.bin.rels", links),
        ("xl/styles.bin", styles),
        ("xl/sheet1.bin", sheet),
    ];
    assert_eq!(extract("a.xlsb", zip(&parts)), "## Q1\n\nB3: 4.25%\n");
}
