//! Warm worker processes, with a bounded queue before them.

use std::{
    io,
    path::PathBuf,
    process::Stdio,
    sync::{Arc, Mutex},
    time::Duration,
};

use attachd_core::{Blob, ByteStream, Error, ErrorKind, Result};
use bytes::BytesMut;
use futures::{StreamExt, TryStreamExt, stream};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    sync::{OwnedSemaphorePermit, Semaphore},
};

use crate::{
    OnStage, Settings, Stage,
    settings::cores,
    wire::{Done, Header, Job, MAX_LINE_BYTES, Report, line},
    worker::ARGUMENT,
};

/// The server's keys are in its environment. Parsers get only this much of it.
const INHERITED: &[&str] = &["PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH", "TESSDATA_PREFIX"];
/// A worker that has handled this much is replaced, which gives its memory back.
const RETIRE_BYTES: u64 = 16 << 20;
const QUEUE_TIME: Duration = Duration::from_secs(120);
/// A file that beat a limit may have done so because the machine was busy.
const RETRY_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Pool {
    program: PathBuf,
    settings: Settings,
    idle: Mutex<Vec<Worker>>,
    /// Jobs that are running or waiting.
    admitted: Semaphore,
    running: Arc<Semaphore>,
}

struct Worker {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The whole group, for the programs that the worker has started.
        if let Some(pid) = self.child.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(pid, Signal::KILL);
        }
    }
}

/// Why a worker gave no answer.
enum NoAnswer {
    /// The file's bytes could not be fetched.
    Source(Error),
    Died,
}

impl From<io::Error> for NoAnswer {
    fn from(_: io::Error) -> Self {
        Self::Died
    }
}

/// A worker that is in the middle of its answer. Dropped there, it is killed.
struct Answering {
    worker: Worker,
    left: u64,
    reusable: bool,
    pool: Arc<Pool>,
    _place: OwnedSemaphorePermit,
}

impl Pool {
    pub(crate) fn new(settings: &Settings, program: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            program,
            settings: settings.clone(),
            idle: Mutex::default(),
            admitted: Semaphore::new(settings.workers + settings.queue),
            running: Arc::new(Semaphore::new(settings.workers)),
        })
    }

    pub(crate) async fn warm(&self) -> Result<()> {
        self.rest(self.take().await?);
        Ok(())
    }

    pub(crate) async fn run(
        self: &Arc<Self>,
        job: Job,
        file: &dyn Blob,
        limit: Duration,
        on_stage: OnStage<'_>,
    ) -> Result<(Done, ByteStream)> {
        let _admitted = self.admitted.try_acquire().map_err(|_| busy())?;
        on_stage(Stage::Queued);
        let place = tokio::time::timeout(QUEUE_TIME, self.running.clone().acquire_owned()).await;
        let place = place.ok().and_then(Result::ok).ok_or_else(busy)?;
        on_stage(Stage::Running(None));

        let mut worker = self.take().await?;
        let size = file.reference().size;
        let request = line(&Header { says: job, size });
        let asked = worker.ask(&request, file.read(0..size).await?, on_stage);
        let answer = match tokio::time::timeout(limit, asked).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(NoAnswer::Source(error))) => return Err(error),
            Ok(Err(NoAnswer::Died)) => return Err(crashed(self.settings.memory_mb)),
            Err(_) => return Err(timed_out(limit)),
        };
        let left = answer.size;
        let reusable = size + left < RETIRE_BYTES;
        let body = Answering { worker, left, reusable, pool: self.clone(), _place: place }.into_stream();
        match answer.says {
            Done::Unreadable(message) => Err(Error::unreadable(message)),
            Done::NoSuchIngester => Err(outdated()),
            done => Ok((done, body)),
        }
    }

    async fn take(&self) -> Result<Worker> {
        while let Some(mut worker) = self.idle.lock().ok().and_then(|mut idle| idle.pop()) {
            if let Ok(None) = worker.child.try_wait() {
                return Ok(worker);
            }
        }
        self.spawn().await.map_err(|error| Error::internal(format!("Cannot start a worker process: {error}")))
    }

    fn rest(&self, worker: Worker) {
        if let Some(mut idle) = self.idle.lock().ok().filter(|idle| idle.len() < cores()) {
            idle.push(worker);
        }
    }

    async fn spawn(&self) -> io::Result<Worker> {
        let mut child = Command::new(&self.program)
            .arg(ARGUMENT)
            .env_clear()
            .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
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
        let mut worker = Worker { child, input, output: BufReader::new(output) };
        worker.input.write_all(&line(&self.settings)).await?;
        while worker.read_line().await?.trim_end() != ARGUMENT {}
        Ok(worker)
    }
}

impl Worker {
    async fn ask(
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

impl Answering {
    fn into_stream(self) -> ByteStream {
        stream::try_unfold(self.unless_done(), |state| async move {
            let Some(mut state) = state else { return Ok(None) };
            let mut chunk = BytesMut::with_capacity(state.left.min(64 << 10) as usize);
            if state.worker.output.read_buf(&mut chunk).await? == 0 || chunk.len() as u64 > state.left {
                return Err(Error::internal("A worker died in the middle of its answer."));
            }
            state.left -= chunk.len() as u64;
            Ok(Some((chunk.freeze(), state.unless_done())))
        })
        .boxed()
    }

    fn unless_done(self) -> Option<Self> {
        if self.left > 0 {
            return Some(self);
        }
        if self.reusable {
            self.pool.rest(self.worker);
        }
        None
    }
}

fn timed_out(limit: Duration) -> Error {
    let message = format!("Reading the file took longer than the limit of {} seconds.", limit.as_secs());
    Error::unreadable(message).with_retry_after(RETRY_TIME)
}

fn crashed(memory_mb: u64) -> Error {
    let message =
        format!("The file could not be read: its parser crashed, or ran past the memory limit of {memory_mb} MB.");
    Error::unreadable(message).with_retry_after(RETRY_TIME)
}

/// It is no fault of the file's, so it is not recorded as one.
fn outdated() -> Error {
    let message = "The reader for this type has changed since the server started. The server needs a restart.";
    Error::new(ErrorKind::Unavailable, message).with_retry_after(RETRY_TIME)
}

fn busy() -> Error {
    Error::new(ErrorKind::Unavailable, "The server is busy reading other files.")
        .with_retry_after(Duration::from_secs(5))
}
