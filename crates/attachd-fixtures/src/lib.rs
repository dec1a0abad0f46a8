//! For the tests alone: files that are made on the spot.

pub mod office;

use std::io::Cursor;

use base64::{Engine, prelude::BASE64_STANDARD};
use image::{ImageFormat, RgbImage};

/// A PDF of these objects, numbered from 1. The first is the catalog.
pub fn pdf_of(objects: &[String], trailer: &str) -> Vec<u8> {
    let (mut file, mut table) = (String::from("%PDF-1.4\n"), String::new());
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (objects.len() + 1, file.len());
    format!(
        "{file}xref\n0 {size}\n0000000000 65535 f \n{table}\
         trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{start}\n%%EOF\n"
    )
    .into_bytes()
}

/// The objects of a PDF with a page for each of these content streams. Page `n` is object `2n + 1`.
pub fn pdf_objects(contents: &[String]) -> Vec<String> {
    let kids: String = (0..contents.len()).map(|page| format!("{} 0 R ", 3 + 2 * page)).collect();
    let font = "<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>";
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{kids}]/Count {}>>", contents.len()),
    ];
    for content in contents {
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}/Contents {} 0 R>>",
            objects.len() + 2
        ));
        objects.push(format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()));
    }
    objects
}

/// Stands for a page that is one picture.
pub const SCAN: &str = "";

/// A page whose text begins with this has a bar chart under it.
pub const CHART: &str = "Figure";

/// A PDF with a page for each text.
pub fn pdf(pages: &[&str]) -> Vec<u8> {
    let content = |(page, text): (usize, &&str)| match *text {
        SCAN => "612 0 0 792 0 0 cm BI /W 2 /H 2 /BPC 8 /CS /G /F /AHx ID EEFFFFEE> EI".to_owned(),
        text => format!(
            "BT /F1 12 Tf 14 TL 72 720 Td {} ET{}",
            text.lines().map(|line| format!("({line}) ' ")).collect::<String>(),
            if text.starts_with(CHART) { bar_chart(page) } else { String::new() }
        ),
    };
    pdf_of(&pdf_objects(&pages.iter().enumerate().map(content).collect::<Vec<_>>()), "")
}

/// Red bars, whose heights differ by `seed`.
fn bar_chart(seed: usize) -> String {
    let bar = |bar: usize| format!("{} 100 30 {} re f ", 110 + 50 * bar, 40 + (bar * 67 + seed * 29) % 230);
    format!(" 100 400 m 100 100 l 520 100 l S 1 0 0 rg {}", (0..8).map(bar).collect::<String>())
}

/// A picture with too much in it to be a decoration.
pub fn photo(width: u32, height: u32) -> Vec<u8> {
    let pixel = |x: u32, y: u32| [(x * 7) as u8, (y * 5) as u8, (x * y) as u8].into();
    encode(&RgbImage::from_fn(width, height, pixel), ImageFormat::Png)
}

pub fn locked_pdf() -> Vec<u8> {
    let (key, id) = ("ab".repeat(32), "cd".repeat(16));
    pdf_of(
        &pdf_objects(&["x".to_owned()]),
        &format!("/ID[<{id}><{id}>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>"),
    )
}

pub fn encode(picture: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

pub fn png(width: u32, height: u32) -> Vec<u8> {
    encode(&RgbImage::from_pixel(width, height, [200, 30, 30].into()), ImageFormat::Png)
}

/// `file`, with zeros after it up to `size`.
pub fn padded(mut file: Vec<u8>, size: usize) -> Vec<u8> {
    file.resize(size, 0);
    file
}

pub fn crc32(bytes: &[u8]) -> u32 {
    !bytes
        .iter()
        .fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), |crc, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1))))
}

pub fn zip(parts: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut archive, text.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The tests' files are the fuzzer's seeds: see `fuzz/run.sh`.
pub fn keep_as_seed(name: &str, bytes: &[u8]) {
    if let Some((folder, (_, extension))) = std::env::var("ATTACHD_TEST_SEEDS").ok().zip(name.rsplit_once('.')) {
        let _ = std::fs::write(format!("{folder}/{:08x}.{extension}", crc32(bytes)), bytes);
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, wanted: &str) {
    let text = text.as_ref();
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{}", &text[..text.floor_char_boundary(4000)]);
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, unwanted: &str) {
    assert!(!text.as_ref().contains(unwanted), "{unwanted:?} should not be there");
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}
