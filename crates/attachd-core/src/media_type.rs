use std::{borrow::Cow, str::FromStr};

use crate::{Error, string_type};

/// A media type in lower case, without parameters.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct MediaType(Cow<'static, str>);

impl MediaType {
    /// `text/plain`
    pub const TEXT: Self = Self(Cow::Borrowed("text/plain"));
    /// `application/pdf`
    pub const PDF: Self = Self(Cow::Borrowed("application/pdf"));
    /// `application/octet-stream`
    pub const BINARY: Self = Self(Cow::Borrowed("application/octet-stream"));
    /// The types that go to a model as images.
    pub const IMAGES: &[&str] = &["image/png", "image/jpeg", "image/webp", "image/gif"];

    /// The type as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is one of [`Self::IMAGES`].
    pub fn is_image(&self) -> bool {
        Self::IMAGES.contains(&self.as_str())
    }

    /// Whether this type is `pattern`, or falls under one such as `image/`, `image/*` or `*/*`.
    pub fn matches(&self, pattern: &str) -> bool {
        let pattern = essence(pattern);
        match pattern.trim_end_matches('*') {
            "" | "*/" => true,
            prefix if prefix.ends_with('/') => self.0.starts_with(prefix),
            _ => self.0 == pattern,
        }
    }
}

fn essence(text: &str) -> String {
    text.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

impl FromStr for MediaType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let essence = essence(text);
        let is_token = |token: &str| {
            (1..=127).contains(&token.len())
                && token.bytes().all(|b| b.is_ascii_alphanumeric() || b"!#$&^_.+-".contains(&b))
        };
        match essence.split_once('/') {
            Some((kind, subtype)) if is_token(kind) && is_token(subtype) => Ok(Self(essence.into())),
            _ => Err(Error::invalid("A media type must look like text/plain.")),
        }
    }
}

string_type!(MediaType, |media_type| media_type.0);
