//! Takes the place of anydoc's PDF reader, which anydoc has no feature to leave out.
//!
//! attachd reads PDFs itself, and gives anydoc none. The real reader and what only it needs are 19 crates
//! of each clean build. These are the names that anydoc uses of it.

pub enum PdfError {
    Encrypted,
    Io(std::io::Error),
    NotAPdf(String),
    InvalidStructure,
    Parse(String),
}

pub struct Inspection {
    pub pages_needing_ocr: Vec<u32>,
    pub page_count: u32,
    pub has_encoding_issues: bool,
    pub markdown: Option<String>,
    pub pdf_type: (),
}

pub fn process_pdf_mem(_: &[u8]) -> Result<Inspection, PdfError> {
    Err(PdfError::Parse("this build of anydoc reads no PDF".to_owned()))
}

pub fn extract_pages_markdown_mem(bytes: &[u8], _: Option<&[u32]>) -> Result<Inspection, PdfError> {
    process_pdf_mem(bytes)
}
