//! One worker process, from the server's side.

use std::{
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Stdio,
};

use attachd_core::{ByteStream, Error};
use futures::TryStreamExt;
use rustix::process::{Pid, Signal, kill_process_group, setpriority_pgrp, test_kill_process};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
};

use crate::{
    OnStage, Settings, Stage,
    child::ARGUMENT,
    wire::{Done, Header, MAX_LINE_BYTES, Report, line},
};

/// The server's keys are in its environment. Parsers get only this much of it.
const INHERITED: &[&str] = &["PATH", "HOME", "XDG_CACHE_HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "TESSDATA_PREFIX"];
const FOLDER_PREFIX: &str = "attachd-worker-";

pub(super) struct Worker {
    child: Child,
    input: ChildStdin,
    pub(super) output: BufReader<ChildStdout>,
    /// Whose files it has seen, and so the only one whose it may.
    pub(super) owner: Option<String>,
    /// What the system could not keep it from.
    pub(super) gaps: Vec<String>,
    /// The one place where it may write.
    folder: TempDir,
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The whole group, for the programs that the worker has started.
        if let Some(group) = self.group() {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// Why a worker gave no answer.
pub(super) enum NoAnswer {
    /// The file's bytes could not be fetched.
    Source(Error),
    Died,
}

impl From<io::Error> for NoAnswer {
    fn from(_: io::Error) -> Self {
        Self::Died
    }
}

/// Memory first, since some users' files must not touch the disk.
fn places() -> [PathBuf; 2] {
    ["/dev/shm".into(), std::env::temp_dir()]
}

/// Removes the folders of servers that were killed.
pub(super) fn remove_stale_folders() {
    for entry in places().iter().flat_map(std::fs::read_dir).flatten().flatten() {
        let name = entry.file_name();
        let server = name
            .to_str()
            .and_then(|name| Pid::from_raw(name.strip_prefix(FOLDER_PREFIX)?.split('-').next()?.parse().ok()?));
        if server.is_some_and(|server| test_kill_process(server) == Err(rustix::io::Errno::SRCH)) {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}

impl Worker {
    pub(super) async fn spawn(program: &Path, settings: &Settings) -> io::Result<Self> {
        let prefix = format!("{FOLDER_PREFIX}{}-", std::process::id());
        let mut private = tempfile::Builder::new();
        private.prefix(&prefix).permissions(std::fs::Permissions::from_mode(0o700));
        let [memory, disk] = places();
        let folder = private.tempdir_in(memory).or_else(|_| private.tempdir_in(disk))?;
        let mut child = Command::new(program)
            .arg(ARGUMENT)
            .env_clear()
            .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .env("TMPDIR", folder.path())
            // Otherwise the allocator maps a gigabyte at its start, before the limit on memory is set.
            .env("MIMALLOC_ARENA_EAGER_COMMIT", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // A parser's panic may quote the file.
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        // A wide pipe moves a file in few turns. The system may refuse one, and then it takes more.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&input, 1 << 20);
        let mut worker = Self { child, input, output: BufReader::new(output), owner: None, gaps: Vec::new(), folder };
        worker.input.write_all(&line(&(settings, &settings.hidden))).await?;
        while worker.read_line().await?.trim_end() != ARGUMENT {}
        worker.gaps = serde_json::from_str(&worker.read_line().await?)?;
        Ok(worker)
    }

    pub(super) fn group(&self) -> Option<Pid> {
        self.child.id().and_then(|id| Pid::from_raw(id as i32))
    }

    /// Whether it is alive, and its last job has left nothing behind.
    pub(super) fn is_fit(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
            && std::fs::read_dir(&self.folder).is_ok_and(|mut all| all.next().is_none())
    }

    pub(super) async fn ask(
        &mut self,
        request: &[u8],
        mut body: ByteStream,
        on_stage: OnStage<'_>,
    ) -> Result<Header<Done>, NoAnswer> {
        self.input.write_all(request).await?;
        while let Some(chunk) = body.try_next().await.map_err(NoAnswer::Source)? {
            self.input.write_all(&chunk).await?;
        }
        loop {
            let Header { says, size } = serde_json::from_str(&self.read_line().await?).map_err(io::Error::from)?;
            match says {
                Report::Progress(progress) => on_stage(Stage::Running(Some(progress))),
                Report::Done(done) => return Ok(Header { says: done, size }),
            }
        }
    }

    async fn read_line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        match (&mut self.output).take(MAX_LINE_BYTES).read_line(&mut line).await? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(line),
        }
    }
}

/// Leaves a worker's group only the time that nothing else wants. This cannot be undone.
pub(super) fn demote(group: Pid) {
    let _ = setpriority_pgrp(Some(group), 19);
}
