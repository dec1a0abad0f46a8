//! What a provider is sent, before any provider's spelling.

use std::ops::Deref;

use attachd_read::Fitted;
use serde_json::{Value, json};

use crate::{Options, providers::Concessions, step::Step};

/// A fitted image, with the encodings in which providers take it.
#[derive(Debug, Clone)]
pub(crate) struct Image(pub(crate) Fitted);

impl Deref for Image {
    type Target = Fitted;

    fn deref(&self) -> &Fitted {
        &self.0
    }
}

impl Image {
    pub(crate) fn base64(&self) -> String {
        base64_simd::STANDARD.encode_to_string(&self.bytes)
    }

    /// What it adds to a request.
    pub(crate) fn encoded_bytes(&self) -> usize {
        self.bytes.len() * 4 / 3
    }

    pub(crate) fn data_url(&self) -> String {
        let mut url = format!("data:{};base64,", self.mime_type);
        base64_simd::STANDARD.encode_append(&self.bytes, &mut url);
        url
    }
}

#[derive(Debug, Clone)]
pub struct Tool {
    pub name: String,
    pub description: Option<String>,
    pub parameters: Option<Value>,
    pub strict: Option<bool>,
}

#[derive(Debug, Clone)]
pub(crate) enum Content {
    Text(String),
    Image(Image),
    /// A later request is likely to be the same up to here.
    CacheMark,
}

#[derive(Debug, Clone)]
pub(crate) enum Entry {
    User(Vec<Content>),
    /// With the answer to each of its calls.
    Assistant(Step),
    /// What the calls of the step before asked to see. Each API has its own place for them.
    Pictures(Vec<Content>),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Request {
    pub(crate) system: Option<String>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) options: Options,
    /// The reply's schema, if the provider cannot hold the model to it. The system prompt then asks for it.
    pub(crate) asked_schema: Option<Value>,
    pub(crate) concessions: Concessions,
}

impl Tool {
    /// The schema of its arguments. Providers insist that it is an object's.
    pub(crate) fn schema(&self) -> Value {
        match &self.parameters {
            Some(Value::Object(schema)) if !schema.is_empty() => {
                let mut schema = schema.clone();
                schema.entry("type").or_insert_with(|| "object".into());
                schema.into()
            }
            _ => json!({"type": "object", "properties": {}}),
        }
    }

    /// Its description, unless that is blank.
    pub(crate) fn about(&self) -> Option<&str> {
        self.description.as_deref().filter(|description| !crate::step::is_blank(description))
    }
}

impl Request {
    /// Every text that came from the user, their files or the model.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.system.as_deref().into_iter().chain(self.entries.iter().flat_map(Entry::texts))
    }

    /// Where the steps after the newest user message begin.
    pub(crate) fn turn_start(&self) -> usize {
        self.entries.iter().rposition(|entry| matches!(entry, Entry::User(_))).map_or(0, |newest| newest + 1)
    }
}

/// The steps among `entries`.
pub(crate) fn steps_mut(entries: &mut [Entry]) -> impl Iterator<Item = &mut Step> {
    entries.iter_mut().filter_map(|entry| match entry {
        Entry::Assistant(step) => Some(step),
        Entry::User(_) | Entry::Pictures(_) => None,
    })
}

impl Entry {
    pub(crate) fn images(&self) -> impl Iterator<Item = &Image> {
        let content = match self {
            Self::User(content) | Self::Pictures(content) => &content[..],
            Self::Assistant(_) => &[],
        };
        content.iter().filter_map(Content::as_image)
    }

    pub(crate) fn texts(&self) -> Vec<&str> {
        match self {
            Self::User(content) | Self::Pictures(content) => content.iter().filter_map(Content::as_text).collect(),
            Self::Assistant(step) => {
                let of_calls = step.calls().flat_map(|call| [call.arguments.as_str(), call.answer()]);
                step.texts().chain(of_calls).collect()
            }
        }
    }
}

impl Content {
    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_image(&self) -> Option<&Image> {
        match self {
            Self::Image(image) => Some(image),
            _ => None,
        }
    }
}
