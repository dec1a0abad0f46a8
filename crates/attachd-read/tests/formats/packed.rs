//! Files that hold others, and those that are refused by name.

use super::*;

#[test]
fn apple_mail_is_read_without_its_count_and_its_list() {
    let mail = "From: ferry@example.org\nSubject: Tides\n\nHigh water at six.\n";
    let text = extract("a.emlx", format!("{}\n{mail}<?xml version=\"1.0\"?><plist><dict/></plist>\n", mail.len()));
    assert_has(&text, "High water at six.");
    assert_lacks(&text, "plist");
}

#[test]
fn what_is_not_read_is_named_in_a_member_too() {
    let rar = b"Rar!\x1a\x07\x01\0\0\0\0\0";
    assert_has(refusal("a.rar", rar), "(RAR)");
    assert_has(omissions("a.zip", zip(&[("inner.rar", &rar[..]), ("a.txt", b"Hello")])), "(RAR)");
}

#[test]
fn winmail_gives_its_body_and_its_files_whatever_else_it_has() {
    let attribute =
        |(id, value): (u32, &[u8])| [&[1][..], &numbers(&[id, value.len() as u32]), value, &[0, 0]].concat();
    let all: [(u32, &[u8]); 4] = [
        (0x0006_7777, b"unknown"),
        (0x0002_800c, b"See the tides.\0"),
        (0x0001_8010, b"tides.csv\0"),
        (0x0006_800f, b"Port,Feet\nOban,12\n"),
    ];
    let file = [&b"\x78\x9f\x3e\x22\x01\0"[..], &all.map(attribute).concat()].concat();
    let text = extract("winmail.dat", &file);
    ["See the tides.", "# File: tides.csv", "| Oban | 12 |"].into_iter().for_each(|wanted| assert_has(&text, wanted));
    assert_has(omissions("winmail.dat", &file[..file.len() - 9]), "damaged");
}
