//! E-mail, and Outlook's files.

use super::*;

#[test]
fn mail_gives_headers_body_and_attachments() {
    let mail = "From: a@example.com\nSubject: =?UTF-8?Q?Caf=C3=A9?=\n\
                Content-Type: multipart/mixed; boundary=x\n\n--x\n\nSee attached.\n\
                --x\nContent-Type: text/plain\nContent-Disposition: attachment; filename=bill.txt\n\nDue: 40\n--x--\n";
    let text = extract("a.eml", mail);
    assert!(
        text.starts_with("**From:** a@example.com\n**Subject:** Café\n**Attachments:** bill.txt\n\nSee attached.\n"),
        "{text}"
    );
    assert!(text.ends_with("\u{c}# File: bill.txt\n\nDue: 40\n"), "{text}");
}

/// A mail with these parts, each with its headers.
fn mixed(parts: &[&[u8]]) -> Vec<u8> {
    let head = b"From: a@example.com\nTo: b@example.com\nContent-Type: multipart/mixed; boundary=x\n";
    let parts = parts.iter().map(|part| [b"\n--x\n", *part].concat());
    [head.to_vec()].into_iter().chain(parts).chain([b"\n--x--\n".to_vec()]).flatten().collect()
}

#[test]
fn texts_in_a_mail_are_read_in_their_own_encodings() {
    let attached = |name: &str, label: &str, bytes: &[u8]| {
        let headers = format!("Content-Type: {label}\nContent-Disposition: attachment; filename={name}");
        format!("{headers}\nContent-Transfer-Encoding: base64\n\n{}", base64(bytes)).into_bytes()
    };
    let mail = mixed(&[
        b"\nGr\xfc\xdfe aus M\xfcnchen",
        &attached("a.csv", "text/csv", b"Ort;Preis\nGr\xfcne Stra\xdfe;5 \x80\n"),
        &attached("b.txt", "text/plain; charset=us-ascii", "Köln".as_bytes()),
        &attached("c.txt", "text/plain", &wide("\u{feff}Málaga")),
    ]);
    let text = extract("a.eml", mail);
    for wanted in ["Grüße aus München", "| Grüne Straße | 5 € |", "Köln", "Málaga"] {
        assert_has(&text, wanted);
    }
}

#[test]
fn an_attachment_is_read_unless_the_body_shows_it() {
    let attached =
        |id: &str| format!("Content-Type: text/csv; name={id}.csv\nContent-ID: <{id}>\n\nkey,{id}\n").into_bytes();
    let body = b"Content-Type: text/html\n\n<a href=\"cid:r1\">Report</a><img src=\"cid:f10\">";
    let text = extract("a.eml", mixed(&[body, &attached("r1"), &attached("f1")]));
    assert_has(text, "**Attachments:** r1.csv, f1.csv\n");
}

#[test]
fn the_plain_text_stands_in_for_html_that_is_empty() {
    let mail = "From: a@example.com\nContent-Type: multipart/alternative; boundary=x\n\n--x\n\nThe code is 4471.\n\
                --x\nContent-Type: text/html\n\n<html></html>\n--x--\n";
    assert_has(extract("a.eml", mail), "The code is 4471.");
}

#[test]
fn msg_gives_its_headers_and_a_body_that_is_only_rtf() {
    let rtf = br"{\rtf1 Pay {\strike 40} 45.}";
    let file = compound(&[
        ("__substg1.0_0037001F", &wide("Fee")),
        ("__substg1.0_0C1A001F", &wide("Accounts")),
        ("__substg1.0_5D01001F", &wide("accounts@example.com")),
        ("__substg1.0_10090102", &rtf_body(rtf)),
    ]);
    assert_eq!(
        extract("a.msg", file),
        "**From:** Accounts <accounts@example.com>\n**Subject:** Fee\n\nPay ~~40~~ 45.\n"
    );
}

fn rtf_body(rtf: &[u8]) -> Vec<u8> {
    [&numbers(&[rtf.len() as u32 + 12, rtf.len() as u32 + 12])[..], b"MELA\0\0\0\0", rtf].concat()
}

#[test]
fn html_that_outlook_wrapped_in_rtf_keeps_its_table() {
    let rtf = br"{\rtf1\ansi\ansicpg1252\fromhtml1{\fonttbl{\f0 Arial;}}{\*\htmltag96 <table><tr><td>}Out
        {\*\htmltag0 <td>}\htmlrtf\par only for RTF
        \htmlrtf0 In{\*\htmltag0 <tr><td><td>}\'a3120 \u8364?{\*\htmltag0 </table>}}";
    let text = extract("a.msg", compound(&[("__substg1.0_10090102", &rtf_body(rtf))]));
    assert_has(text, "| Out | In |\n| --- | --- |\n|  | £120 € |\n");
}

#[test]
fn a_meeting_has_its_kind_time_and_place() {
    const TEN_MARCH_AT_TWO: u64 = (1_773_151_200 + 11_644_473_600) * 10_000_000;
    let start = [&numbers(&[0x8000_0040, 0])[..], &TEN_MARCH_AT_TWO.to_le_bytes()].concat();
    let file = compound(&[
        ("__substg1.0_001A001F", &wide("IPM.Schedule.Meeting.Canceled")),
        ("__nameid_version1.0/__substg1.0_00030102", &numbers(&[0x820d, 6, 0x8208, 1 << 16 | 6])),
        ("__properties_version1.0", &[vec![0; 32], start].concat()),
        ("__substg1.0_8001001F", &wide("Room 4")),
    ]);
    let expected = "**Kind:** The meeting is cancelled\n**Starts:** 2026-03-10T14:00:00Z\n**Where:** Room 4\n";
    assert_has(extract("a.msg", file), expected);
}

#[test]
fn headers_in_the_encoding_of_the_body_are_read() {
    let mail = b"From: B\xfcro <a@example.com>\nSubject: Geb\xfchren f\xfcr M\xe4rz\n\nSch\xf6ne Gr\xfc\xdfe\n";
    let expected = "**From:** Büro <a@example.com>\n**Subject:** Gebühren für März\n\nSchöne Grüße\n";
    assert_eq!(extract("a.eml", mail), expected);
}

#[test]
fn lines_may_end_with_a_carriage_return_alone() {
    let mail = "From: cook@example.com\nSubject: Stores\nDate: Fri, 14 Mar 2025 10:00:00 +0100\n\nMore flour.\n";
    let text = extract("a.eml", mail.replace('\n', "\r"));
    assert_has(&text, "**From:** cook@example.com");
    assert_eq!(text, extract("a.eml", mail));
}
