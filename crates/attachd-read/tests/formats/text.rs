//! Plain text, and its encodings.

use super::*;

#[test]
fn text_is_read_in_the_encodings_that_machines_write() {
    let wide: Vec<u8> = "\u{feff}Grüße\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(extract("a.log", wide), "Grüße\n");
    assert_eq!(extract("a.py", b"# Gr\xfc\xdfe aus M\xfcnchen\n"), "# Grüße aus München\n");
}

#[test]
fn a_charset_that_a_file_declares_wins() {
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
        assert_has(extract(name, bytes), wanted);
    }
}

#[test]
fn utf_8_is_known_however_late_its_first_accent_is() {
    assert!(extract("a.txt", "plain line\n".repeat(50_000) + "Café\n").ends_with("Café\n"));
}

#[test]
fn signs_in_windows_1252_are_not_taken_for_letters() {
    assert_eq!(extract("a.txt", b"Tea \xa31.50\n".repeat(50)), "Tea £1.50\n".repeat(50));
    assert_eq!(extract("a.txt", b"\xb1 2, 50 \xb5g, \xbd tablet, 4 m\xb3\n"), "± 2, 50 µg, ½ tablet, 4 m³\n");
}

#[test]
fn a_stray_byte_costs_one_character_wherever_it_is() {
    let sound = "Grüße aus Köln".as_bytes();
    assert_eq!(extract("a.txt", [b"\x96 ", sound].concat()).trim(), "\u{fffd} Grüße aus Köln");
    let ending = extract("a.txt", [&sound.repeat(3)[..], b" \xe9!"].concat());
    assert_eq!(ending.trim(), "Grüße aus Köln".repeat(3) + " \u{fffd}!");
    assert_eq!(extract("a.txt", b"un caf\xe9 noir").trim(), "un café noir");
}
