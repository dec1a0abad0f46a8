//! What server and worker say to each other: a line of JSON, then as many bytes as it announces.
//! The server's first line is its [`Settings`](crate::Settings), and the worker's says how far it is confined.

use attachd_core::{Error, ErrorKind, FileName, MediaType, Outline, Progress, document::map::Contents};
use attachd_read::{Attempt, Drawn, Fit, Piece, View};
use serde::{Deserialize, Serialize};

/// How far a job has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Queued,
    /// With its progress, once the ingester has told any.
    Running(Option<Progress>),
}

impl Stage {
    /// Whether it is no step back from `other`.
    pub fn is_past(self, other: Self) -> bool {
        match (self, other) {
            (_, Self::Queued) | (Self::Running(_), Self::Running(None)) => true,
            (Self::Running(Some(now)), Self::Running(Some(then))) => now.total != then.total || now.done >= then.done,
            _ => false,
        }
    }
}

/// Hears of each [`Stage`] of a job.
pub type OnStage<'a> = &'a (dyn Fn(Stage) + Sync);

/// Above the largest outline.
pub(crate) const MAX_LINE_BYTES: u64 = 32 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header<T> {
    pub(crate) says: T,
    pub(crate) size: u64,
}

/// What an ingester needs beside a file's bytes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Facts {
    pub(crate) mime_type: MediaType,
    pub(crate) name: FileName,
    /// Patterns. If there are any, a file of another type within this one is not read.
    pub(crate) member_types: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    Read {
        attempt: Attempt,
        file: Facts,
        /// What OCR has read of it before.
        notes: String,
    },
    /// The views are all of one kind.
    Draw {
        file: Facts,
        views: Vec<View>,
        fit: Fit,
    },
    /// OCR of the picture with this number.
    Recognise {
        file: Facts,
        number: usize,
    },
    /// A picture's copy in JPEG or PNG.
    Convert,
    /// The type of a file that is a container.
    Detect {
        name: FileName,
        label: Option<String>,
    },
    Split {
        mime_type: MediaType,
        limit: attachd_read::PieceLimit,
    },
    /// A description of a table, which is never held.
    Describe,
    /// An Office file as a PDF.
    Print(MediaType),
    /// An xlsx with its formulas' results, or no bytes if it has none.
    Recalculate,
    Survey,
    Explain(Fit),
    /// The map of a text that has none.
    Map,
    Index(Contents),
}

/// A worker tells of its progress any number of times, and then of the job's end.
#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    Progress(Progress),
    Done(Done),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Done {
    /// The Markdown, of this length, is followed by its map.
    Document {
        outline: Outline,
        text_bytes: u64,
        /// If OCR has more to read, its notes of what it has read this time.
        more: Option<String>,
    },
    NoText,
    /// For each view its drawing, or why there is none. The tiles' bytes follow in that order.
    Drawn(Vec<Result<Drawn, String>>),
    Survey(Outline),
    /// Their bytes follow in this order.
    Pieces(Vec<Piece>),
    /// All that there is to say is in the bytes.
    Bytes,
    Type(MediaType),
    Unreadable(String),
    /// For a cause that is not the file's, and may pass.
    Failed(String),
    /// The program, or what is installed, has changed since the server started.
    NoSuchIngester,
}

impl Done {
    pub(crate) fn of_error(error: &Error) -> Self {
        let is_the_files =
            !matches!(error.kind(), ErrorKind::Internal | ErrorKind::Unavailable) && error.retry_after().is_none();
        if is_the_files { Self::Unreadable(error.to_string()) } else { Self::Failed(error.to_string()) }
    }
}

pub(crate) fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("wire types have string keys");
    line.push(b'\n');
    line
}
