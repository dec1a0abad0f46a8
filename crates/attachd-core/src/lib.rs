//! The contracts of attachd: what a blob, a message and an attachment are, and the traits that
//! stores and ingesters implement. This crate has no runtime, HTTP or SQL.
//!
//! ```
//! use attachd_core::Cid;
//!
//! let cid = Cid::of(b"hello world\n");
//! assert_eq!(cid.to_string(), "bafkreifjjcie6lypi6ny7amxnfftagclbuxndqonfipmb64f2km2devei4");
//! ```
#![warn(missing_docs)]

mod attachment;
mod blob;
mod cid;
pub mod document;
mod error;
mod evidence;
mod ingester;
mod media_type;
mod message;
mod names;
mod outline;
mod part;
mod policy;
mod sink;

pub use attachment::{AttachmentRef, AttachmentStore, Carrier};
pub use blob::{Blob, BlobRef, BlobStore, ByteStream};
pub use cid::Cid;
pub use document::Document;
pub use error::{Error, ErrorKind, Result};
pub use evidence::{Check, CheckKind, CheckStatus, Citation, CitationStatus, Extent, Given, PageRun};
pub use ingester::{Ingester, Input, Method};
pub use media_type::MediaType;
pub use message::{Generation, Message, ModelRef, Notice, Role, Status, Usage};
pub use names::{Did, FileName};
pub use outline::{
    Cause, Label, Member, Omission, Omitted, Outline, Page, PageToSee, PictureMark, PrintedNumber, Shows,
};
pub use part::{
    CollectionPart, Extracted, FilePart, ImagePart, Part, ReasoningPart, SourcePart, TextPart, ToolCallPart,
    ToolResultPart,
};
pub use policy::AttachmentPolicy;
pub use sink::{Child, MemberReading, Progress, Sink};

/// Gives a checked string type its `Display`, serde and OpenAPI forms, from its `FromStr`.
macro_rules! string_type {
    ($name:ident, |$value:ident| $text:expr) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $value = self;
                std::fmt::Display::fmt(&$text, f)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        #[cfg(feature = "openapi")]
        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                String::schema()
            }
        }

        #[cfg(feature = "openapi")]
        impl utoipa::ToSchema for $name {}
    };
}
pub(crate) use string_type;
