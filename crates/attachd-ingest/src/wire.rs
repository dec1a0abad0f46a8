//! What server and worker say to each other: a line of JSON, then as many bytes as it announces.
//! The server's first line is its [`Settings`](crate::Settings).

use attachd_core::{FileName, MediaType, Outline, Progress};
use serde::{Deserialize, Serialize};

use crate::{Drawn, Fit, Survey, View, registry::IngesterName};

/// Above the largest outline.
pub(crate) const MAX_LINE_BYTES: u64 = 32 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header<T> {
    pub(crate) says: T,
    pub(crate) size: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    Ingest {
        ingester: IngesterName,
        mime_type: MediaType,
        name: FileName,
    },
    /// The views are all of one kind.
    Draw {
        mime_type: MediaType,
        name: FileName,
        views: Vec<View>,
        fit: Fit,
    },
    /// OCR of the picture with this number.
    Recognise {
        mime_type: MediaType,
        name: FileName,
        number: usize,
    },
    Survey,
    Index,
}

/// A worker tells of its progress any number of times, and then of the job's end.
#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    Progress(Progress),
    Done(Done),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Done {
    Text(Outline),
    NoText,
    /// For each view its drawing, or why there is none. The tiles' bytes follow in that order.
    Drawn(Vec<Result<Drawn, String>>),
    Survey(Survey),
    /// All that there is to say is in the bytes.
    Bytes,
    Unreadable(String),
    /// The program, or what is installed, has changed since the server started.
    NoSuchIngester,
}

pub(crate) fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("wire types have string keys");
    line.push(b'\n');
    line
}
