//! The built-in ingesters.

mod pdf;
mod program;
mod text;

use std::sync::Arc;

use attachd_core::{Ingester, Input, MediaType, Method, Result};

pub use self::text::decode;
pub(crate) use self::text::is_text;
use crate::Settings;

/// Raise this when any built-in ingester's output changes, so that cached text is made again.
const VERSION: u32 = 1;

type Read = Box<dyn Fn(Input<'_>) -> Result<String> + Send + Sync>;

struct BuiltIn {
    id: String,
    accepts: Vec<&'static str>,
    priority: i32,
    method: Method,
    read: Read,
}

impl BuiltIn {
    fn new(
        id: &str,
        accepts: &[&'static str],
        read: impl Fn(Input<'_>) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        Self { id: id.to_owned(), accepts: accepts.to_vec(), priority: 0, method: Method::Text, read: Box::new(read) }
    }
}

impl Ingester for BuiltIn {
    fn id(&self) -> &str {
        &self.id
    }

    fn accepts(&self) -> Vec<String> {
        self.accepts.iter().map(|&name| name.to_owned()).collect()
    }

    fn ingest(&self, input: Input<'_>) -> Result<String> {
        (self.read)(input)
    }

    fn priority(&self) -> i32 {
        self.priority
    }

    fn method(&self) -> Method {
        self.method
    }

    fn version(&self) -> String {
        VERSION.to_string()
    }
}

pub(crate) fn built_in(_settings: &Settings) -> Vec<Arc<dyn Ingester>> {
    let all = vec![
        BuiltIn::new("pdf", &["application/pdf"], |input| pdf::read(input.bytes)),
        BuiltIn::new("text", text::TYPES, |input| text::read(input.bytes)),
    ];
    all.into_iter().map(|ingester| Arc::new(ingester) as Arc<dyn Ingester>).collect()
}

pub(crate) fn is_document(_: &MediaType) -> bool {
    false
}

pub fn tesseract_languages() -> Option<Vec<String>> {
    None
}
