//! Any program as an ingester.

use std::{
    io::{self, Read, Write},
    process::{Command, Stdio},
};

use attachd_core::{Error, Ingester, Input, Method, Result};
use serde::{Deserialize, Serialize};

use crate::{
    limits::{MAX_TEXT_BYTES, RETRY_TIME},
    text::decode,
};

/// An ingester that is any program: the file on its standard input, text on its standard output.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// The media types that it reads, or patterns such as `text/*`.
    pub types: Vec<String>,
    /// As [`Ingester::priority`].
    #[serde(default)]
    pub priority: i32,
    /// As [`Ingester::method`].
    #[serde(default)]
    pub method: Method,
    /// The program and its arguments. No shell is involved.
    pub command: Vec<String>,
}

impl Ingester for Program {
    fn id(&self) -> &str {
        "program"
    }

    fn accepts(&self) -> Vec<String> {
        self.types.clone()
    }

    fn ingest(&self, input: Input<'_>) -> Result<String> {
        let (program, arguments) =
            self.command.split_first().ok_or_else(|| Error::internal("The command is empty."))?;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env("ATTACHD_FILE_NAME", input.name.as_str())
            .env("ATTACHD_FILE_TYPE", input.mime_type.as_str());
        let output = pipe_through(&mut command, input.bytes).map_err(|error| {
            Error::unreadable(format!("The program that reads this type failed: {error}.")).with_retry_after(RETRY_TIME)
        })?;
        Ok(decode(&output).into_owned())
    }

    fn priority(&self) -> i32 {
        self.priority
    }

    fn method(&self) -> Method {
        self.method
    }

    fn version(&self) -> String {
        attachd_core::Cid::of(format!("{:?} {:?}", self.command, self.method).as_bytes()).to_string()
    }
}

/// What `command` prints when given `bytes`. Its standard error is dropped, as it may quote the file.
pub(crate) fn pipe_through(command: &mut Command, bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let mut printed = Vec::new();
    std::thread::scope(|scope| {
        // A program may well stop reading once it has what it needs.
        scope.spawn(move || input.write_all(bytes));
        let read = output.take(MAX_TEXT_BYTES + 1).read_to_end(&mut printed);
        if printed.len() as u64 > MAX_TEXT_BYTES {
            child.kill()?;
        }
        read
    })?;
    let status = child.wait()?;
    let was_cut_off = printed.len() as u64 > MAX_TEXT_BYTES;
    if status.success() || was_cut_off { Ok(printed) } else { Err(io::Error::other(status.to_string())) }
}
