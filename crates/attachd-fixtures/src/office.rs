//! Office files, made on the spot from the XML or the records that matter to a test.

use std::io::{Cursor, Write};

use crate::zip;

/// A part that the main one refers to. The first has the id `r1`.
pub struct Linked<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub content: &'a str,
}

pub fn linked<'a>(kind: &'a str, name: &'a str, content: &'a str) -> Linked<'a> {
    Linked { kind, name, content }
}

pub fn links(all: &[(&str, &str)]) -> String {
    const OOXML: &str = "http://schemas.openxmlformats.org";
    let link = |((kind, target), id): (&(&str, &str), i32)| {
        format!(
            r#"<Relationship Id="r{id}" Type="{OOXML}/officeDocument/2006/relationships/{kind}" Target="{target}"/>"#
        )
    };
    format!("<Relationships>{}</Relationships>", all.iter().zip(1..).map(link).collect::<String>())
}

/// `others` are further parts, by their paths.
pub fn package(folder: &str, main: Linked<'_>, parts: &[Linked<'_>], others: &[(&str, &str)]) -> Vec<u8> {
    let path = |name: &str| format!("{folder}/{name}");
    let mut all = vec![
        ("_rels/.rels".to_owned(), links(&[(main.kind, &path(main.name))])),
        (
            path(&format!("_rels/{}.rels", main.name)),
            links(&parts.iter().map(|it| (it.kind, it.name)).collect::<Vec<_>>()),
        ),
    ];
    all.extend([&main].into_iter().chain(parts).map(|part| (path(part.name), part.content.to_owned())));
    zip(&all.iter().map(|(path, content)| (&**path, &**content)).chain(others.iter().copied()).collect::<Vec<_>>())
}

pub fn docx(body: &str, parts: &[Linked<'_>]) -> Vec<u8> {
    let document = format!("<w:document><w:body>{body}</w:body></w:document>");
    package("word", linked("officeDocument", "document.xml", &document), parts, &[])
}

/// A run of Word's, with these properties.
pub fn run(properties: &str, text: &str) -> String {
    format!(r#"<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>"#)
}

/// One sheet, `Q1`. Style `n` has format `n`, from 1.
pub fn xlsx(sheet: &str, formats: &[&str]) -> Vec<u8> {
    let code = |(code, id): (&&str, u32)| format!("<numFmt numFmtId='{id}' formatCode='{code}'/>");
    let codes: String = formats.iter().zip(200..).map(code).collect();
    let styles: String = (200..).take(formats.len()).map(|id| format!("<xf numFmtId='{id}'/>")).collect();
    let styles = format!("<styleSheet><numFmts>{codes}</numFmts><cellXfs><xf/>{styles}</cellXfs></styleSheet>");
    let book = r#"<workbook><sheets><sheet name="Q1" r:id="r1"/></sheets></workbook>"#;
    let sheet = format!("<worksheet>{sheet}</worksheet>");
    let parts = [linked("worksheet", "sheet1.xml", &sheet), linked("styles", "styles.xml", &styles)];
    package("xl", linked("officeDocument", "workbook.xml", book), &parts, &[])
}

/// A sheet's rows from lines, in which commas part the cells.
pub fn rows(lines: &str) -> String {
    let cell = |text: &str| match text.parse::<f64>() {
        Ok(_) => format!("<c><v>{text}</v></c>"),
        Err(_) => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let all: String =
        lines.lines().map(|line| format!("<row>{}</row>", line.split(',').map(cell).collect::<String>())).collect();
    format!("<sheetData>{all}</sheetData>")
}

/// A file of Office 97 with these streams.
pub fn compound(streams: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    for (path, bytes) in streams {
        if let Some((folder, _)) = path.rsplit_once('/') {
            file.create_storage_all(folder).unwrap();
        }
        file.create_stream(path).unwrap().write_all(bytes).unwrap();
    }
    file.flush().unwrap();
    file.into_inner().into_inner()
}

pub fn wide(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn numbers(all: &[u32]) -> Vec<u8> {
    all.iter().flat_map(|number| number.to_le_bytes()).collect()
}
