//! What server and worker say to each other: a line of JSON, then as many bytes as it announces.
//! The server's first line is its [`Settings`](crate::Settings).

use attachd_core::{FileName, MediaType};
use serde::{Deserialize, Serialize};

use crate::{Fit, Picture};

#[derive(Serialize, Deserialize)]
pub(crate) struct Header<T> {
    pub(crate) says: T,
    pub(crate) size: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    Ingest { ingester: usize, mime_type: MediaType, name: FileName },
    Fit(Fit),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Done {
    Text,
    NoText,
    Picture(Picture),
    Unreadable(String),
}

pub(crate) fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("wire types have string keys");
    line.push(b'\n');
    line
}
