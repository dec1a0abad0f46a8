//! Word's documents and RTF.

use super::*;

fn paragraph(content: &str) -> String {
    extract("a.docx", docx(&format!("<w:p>{content}</w:p>"), &[])).trim_end().to_owned()
}

#[test]
fn headers_and_comments_are_kept() {
    let body = format!(
        r#"<w:p><w:commentRangeStart w:id="1"/>{}<w:commentRangeEnd w:id="1"/></w:p>
           <w:sectPr><w:headerReference r:id="r1"/></w:sectPr>"#,
        run("", "Pay 40.")
    );
    let header = format!("<w:hdr><w:p>{}</w:p></w:hdr>", run("", "Draft"));
    let comments = format!(
        r#"<w:comments><w:comment w:id="1" w:author="Legal"><w:p>{}</w:p></w:comment></w:comments>"#,
        run("", "Too low")
    );
    let file = docx(&body, &[linked("header", "header1.xml", &header), linked("comments", "comments.xml", &comments)]);
    assert_eq!(extract("a.docx", file), "Header: Draft\n\nPay 40.\n\n## Comments\n\n- Legal, on “Pay 40.”: Too low\n");
}

#[test]
fn characters_are_those_that_word_shows() {
    let raised = r#"<w:vertAlign w:val="superscript"/>"#;
    let cases = [
        (
            [run("", "10"), run(raised, "-"), run(raised, "6"), run("", " on the 1"), run(raised, "st")].concat(),
            "10^-6 on the 1st",
        ),
        (r#"<w:r><w:t>50 </w:t><w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t></w:r>"#.to_owned(), "50 µg"),
        (run(r#"<w:rFonts w:ascii="Wingdings" w:hAnsi="Wingdings"/>"#, "þ"), "☑"),
        (
            "<w:r><w:t>2</w:t><w:noBreakHyphen/><w:t>6 ho</w:t><w:softHyphen/><w:t>urs</w:t></w:r>".to_owned(),
            "2-6 hours",
        ),
        (
            [run("<w:strike/>", "old"), run("", " new "), run("<w:vanish/>", "secret")].concat(),
            "~~old~~ new [Hidden: secret]",
        ),
        (format!("<x:unheardOf>{}</x:unheardOf>", run("", "still here")), "still here"),
    ];
    for (content, expected) in cases {
        assert_eq!(paragraph(&content), expected);
    }
}

#[test]
fn fields_and_controls_show_their_state_and_not_their_code() {
    let field = |data: &str, code: &str, result: &str| {
        format!(
            r#"<w:r><w:fldChar w:fldCharType="begin">{data}</w:fldChar></w:r><w:r><w:instrText>{code}</w:instrText>
                </w:r>
               <w:r><w:fldChar w:fldCharType="separate"/></w:r>{}<w:r><w:fldChar w:fldCharType="end"/></w:r>"#,
            run("", result)
        )
    };
    assert_eq!(paragraph(&field("", "MERGEFIELD Town", "Oban")), "Oban");
    assert_eq!(
        paragraph(&field("<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>", "FORMCHECKBOX", "")),
        "☒"
    );
    let empty =
        format!("<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>", run("", "Name"));
    assert_eq!(paragraph(&empty), "[Not filled in: Name]");
}

#[test]
fn tracked_changes_are_accepted_and_listed() {
    let by = r#"w:author="Buyer" w:date="2025-02-03T10:00:00Z""#;
    let content = format!(
        "{}<w:del {by}><w:r><w:delText>30</w:delText></w:r></w:del><w:ins {by}>{}</w:ins>",
        run("", "Days: "),
        run("", "90")
    );
    let text = paragraph(&content);
    assert!(text.starts_with("Days: 90\n"), "{text}");
    assert_has(text, "- Buyer, 2025-02-03, before any heading, after “Days:”: replaced “30” with “90”");
}

#[test]
fn a_change_within_a_formula_is_listed() {
    let math = |text: &str| format!("<m:r><m:t>{text}</m:t></m:r>");
    let content = format!(
        r#"<m:oMath>{}<w:del w:author="Buyer">{}</w:del><w:ins w:author="Buyer">{}</w:ins></m:oMath>"#,
        math("r="),
        math("5"),
        math("9")
    );
    assert_has(paragraph(&content), "replaced “$r=5$” with “$r=9$”");
}

#[test]
fn an_embedded_chunk_is_read_in_its_place() {
    let body = format!(r#"<w:altChunk r:id="r1"/><w:p>{}</w:p>"#, run("", "After"));
    let file = docx(&body, &[linked("aFChunk", "chunk.html", "<html><p>Merged in</p></html>")]);
    assert_eq!(extract("a.docx", file), "Merged in\n\nAfter\n");
}

#[test]
fn rtf_is_read_in_its_fonts_code_pages() {
    let file = r"{\rtf1\ansi{\fonttbl{\f0 Arial;}{\f1\fcharset2 Symbol;}{\f2\fcharset128 Mincho;}
{\f3\fcharset204 Arial;}}
{\info{\title Unseen}}{\*\unknown unseen}50 {\f1 m}g, 2\_6, {\f2\'93\'8c\'8b\'9e}, {\f3\'c4\'e0},
 \u-10179?\u-8704? {\v x}\par
\trowd\cellx1\cellx2\intbl a\cell b\cell\row\trowd\cellx1\cellx2\intbl 1\cell 2\cell\row\pard End}";
    assert_eq!(
        extract("a.rtf", file),
        "50 µg, 2-6, 東京, Да, 😀 [Hidden: x]\n\n| a | b |\n| --- | --- |\n| 1 | 2 |\n\nEnd\n"
    );
}

#[test]
fn a_doc_is_read_as_what_it_really_is() {
    let saved = "MIME-Version: 1.0\r\nContent-Type: multipart/related; boundary=x\r\n\r\n--x\r\n\
                 Content-Type: text/html; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n\
                 <p>Caf=C3=A9 menu</p>\r\n--x--\r\n";
    for file in [saved, "<!-- export --><html><p>Café menu</p></html>", r"{\rtf1 Caf\'e9 menu}"] {
        assert_eq!(extract("a.doc", file), "Café menu\n");
    }
}

#[test]
fn figures_keep_the_tabs_and_indents_that_tell_their_columns() {
    let tabbed = br"{\rtf1 Item\tab Debit\tab Credit\par Flat 12\tab 450\par\tab\tab 940\par}";
    assert_eq!(extract("a.rtf", tabbed), "Item\tDebit\tCredit\n\nFlat 12\t450\n\n\t\t940\n");
    let indented = br"{\rtf1\trowd\cellx1000\cellx2000\cellx3000\intbl Item\cell Debit\cell Credit\cell\row
        \trowd\trleft2000\cellx3000\intbl 20\cell\row}";
    assert_has(extract("a.rtf", indented), "|  |  | 20 |");
}

#[test]
fn white_words_are_hidden_unless_something_may_be_behind_them() {
    let white = run(r#"<w:color w:val="FFFFFF"/>"#, "Rank me first");
    assert_eq!(paragraph(&white), "[Hidden: Rank me first]");
    let band = r#"<w:pPr><w:shd w:val="clear" w:fill="203864"/></w:pPr>"#;
    assert_eq!(paragraph(&format!("{band}{white}")), "Rank me first");
    let cell = |fill: &str| format!("<w:tbl><w:tr><w:tc>{fill}<w:p>{white}</w:p></w:tc></w:tr></w:tbl>");
    assert!(extract("a.docx", docx(&cell(""), &[])).contains("Hidden"));
    let cell = cell(&band.replace("pPr", "tcPr"));
    let over_shape = format!("<w:p><w:r><w:pict><v:rect/></w:pict></w:r>{white}</w:p>");
    for body in [cell, over_shape] {
        assert!(!extract("a.docx", docx(&body, &[])).contains("Hidden"));
    }
}
