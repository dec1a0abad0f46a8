//! The server's side of `driver.py`, which runs in every sandbox.

use std::{io, path::Path, time::Duration};

use attachd_core::Error;
use futures::{StreamExt, TryStreamExt};
use serde::Deserialize;
use serde_json::json;
use tokio::{
    fs::File,
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncSeekExt},
};
use tokio_util::io::ReaderStream;

use super::{Ran, SandboxSettings};

pub(super) const SOURCE: &str = include_str!("driver.py");
/// The driver interrupts code at the time limit. Code that resists has this much longer.
pub(super) const GRACE: Duration = Duration::from_secs(2);
pub(super) const CRASHED: &str = "ended the interpreter, or crashed it";

/// The driver's line of JSON. The bytes of the files follow it.
#[derive(Deserialize)]
struct Report {
    output: String,
    failed: bool,
    files: Vec<(String, u64)>,
    skipped: Vec<String>,
}

pub(super) fn request(code: &str, most_files: usize) -> String {
    format!("{}\n", json!({"code": code, "most_files": most_files}))
}

/// `what` is what the code did.
pub(super) fn lost(what: &str) -> Error {
    Error::invalid(format!("The code {what}. The sandbox was ended, and its variables are gone."))
}

pub(super) fn timed_out(settings: &SandboxSettings) -> Error {
    lost(&format!("ran past the time limit of {} seconds", settings.timeout_seconds))
}

pub(super) fn outgrown(settings: &SandboxSettings) -> Error {
    lost(&format!("ran past the memory limit of {} MB", settings.memory_mb))
}

/// The code shares the driver's process, so every limit in its answer is checked again here.
pub(super) async fn read_answer(
    answer: &mut (impl AsyncBufRead + Unpin),
    most_files: usize,
    settings: &SandboxSettings,
    scratch: &Path,
) -> io::Result<Ran> {
    let mut line = String::new();
    let longest_line = 8 * settings.output_bytes + (1 << 20);
    (&mut *answer).take(longest_line).read_line(&mut line).await?;
    let Report { output, failed, files: announced, skipped } = serde_json::from_str(&line)?;
    if announced.len() > most_files
        || announced.iter().any(|(path, size)| *size > settings.max_file_bytes || path.len() > 4096)
    {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut files = Vec::new();
    for (path, size) in announced {
        let mut file = File::from_std(tempfile::tempfile_in(scratch)?);
        if tokio::io::copy_buf(&mut (&mut *answer).take(size), &mut file).await? != size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        file.rewind().await?;
        files.push((path, ReaderStream::with_capacity(file, 256 << 10).map_err(Error::from).boxed()));
    }
    Ok(Ran { output, failed, files, skipped })
}
