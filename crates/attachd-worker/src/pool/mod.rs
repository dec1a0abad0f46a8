//! Warm worker processes, shared out by user, with a bounded queue for each.

mod process;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use attachd_core::{Blob, ByteStream, Error, ErrorKind, Result};
use attachd_limits::{Share, Shares, Want};
use bytes::BytesMut;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::{io::AsyncReadExt, time::timeout};

use self::process::{NoAnswer, Worker};
use crate::{
    OnStage, Settings, Stage,
    settings::cores,
    wire::{Done, Header, Job, line},
};

/// A job that lasts longer gives way to others for the cores.
const SHORT_TIME: Duration = Duration::from_secs(2);
/// A job on a larger file is expected to.
const SHORT_BYTES: u64 = 8 << 20;
/// A worker that has handled this much is replaced, which gives its memory back.
const RETIRE_BYTES: u64 = 16 << 20;
const QUEUE_TIME: Duration = Duration::from_secs(120);
/// A file that beat a limit may have done so because the machine was busy.
const RETRY_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Pool {
    program: PathBuf,
    settings: Settings,
    /// The longest idle first.
    idle: Mutex<Vec<Worker>>,
    /// How many jobs each user has that are running or waiting.
    admitted: Mutex<HashMap<String, usize>>,
    places: Shares,
}

pub(crate) struct Order<'a> {
    pub(crate) job: Job,
    pub(crate) file: &'a dyn Blob,
    pub(crate) owner: &'a str,
    /// One that is above the usual limit marks a slow job.
    pub(crate) limit: Duration,
    pub(crate) on_stage: OnStage<'a>,
}

/// A job's place in its user's queue.
struct Admitted<'a> {
    pool: &'a Pool,
    owner: &'a str,
}

impl Drop for Admitted<'_> {
    fn drop(&mut self) {
        let mut admitted = self.pool.admitted.lock();
        admitted.entry(self.owner.to_owned()).and_modify(|count| *count -= 1);
        admitted.retain(|_, count| *count > 0);
    }
}

/// A worker that is in the middle of its answer. Dropped there, it is killed.
struct Answering {
    worker: Worker,
    left: u64,
    reusable: bool,
    pool: Arc<Pool>,
    _place: Share,
}

impl Pool {
    pub(crate) fn new(settings: &Settings, program: PathBuf) -> Arc<Self> {
        process::remove_stale_folders();
        let places = Shares::new(settings.workers as u64);
        Arc::new(Self {
            program,
            settings: settings.clone(),
            idle: Mutex::default(),
            admitted: Mutex::default(),
            places,
        })
    }

    /// Gives what the system cannot keep a worker from.
    pub(crate) async fn warm(&self) -> Result<Vec<String>> {
        let worker = self.spawn().await?;
        let gaps = worker.gaps.clone();
        self.rest(worker);
        Ok(gaps)
    }

    fn admit<'a>(&'a self, owner: &'a str) -> Result<Admitted<'a>> {
        let mut admitted = self.admitted.lock();
        let count = admitted.entry(owner.to_owned()).or_default();
        if *count >= self.settings.workers + self.settings.queue {
            return Err(busy());
        }
        *count += 1;
        Ok(Admitted { pool: self, owner })
    }

    pub(crate) async fn run(
        self: &Arc<Self>,
        Order { job, file, owner, limit, on_stage }: Order<'_>,
    ) -> Result<(Done, ByteStream)> {
        let _admitted = self.admit(owner)?;
        on_stage(Stage::Queued);
        let size = file.reference().size;
        let is_slow = size > SHORT_BYTES || limit.as_secs() > self.settings.timeout_seconds.max(60) + (size >> 20);
        // A user's own slow jobs do not stand in the way of their quick ones.
        let want = Want::new(format!("{owner} {is_slow}"), 1).slow(is_slow);
        let place = timeout(QUEUE_TIME, self.places.take(want)).await.map_err(|_| busy())?;
        on_stage(Stage::Running(None));

        let mut worker = self.take(owner).await?;
        let (request, group, began) = (line(&Header { says: job, size }), worker.group(), Instant::now());
        let short_time = if is_slow { SHORT_TIME / 10 } else { SHORT_TIME };
        let give_way = async {
            tokio::time::sleep(short_time.min(limit)).await;
            group.into_iter().for_each(process::demote);
            tokio::time::sleep_until((began + limit).into()).await;
        };
        let body = file.read(0..size).await?;
        let answer = tokio::select! {
            answer = worker.ask(&request, body, on_stage) => match answer {
                Ok(answer) => answer,
                Err(NoAnswer::Source(error)) => return Err(error),
                Err(NoAnswer::Died) => return Err(crashed(self.settings.memory_mb)),
            },
            () = give_way => return Err(timed_out(limit)),
        };
        let left = answer.size;
        let reusable = size + left < RETIRE_BYTES && began.elapsed() < short_time;
        let body = Answering { worker, left, reusable, pool: self.clone(), _place: place }.into_stream();
        match answer.says {
            Done::Unreadable(message) => Err(Error::unreadable(message)),
            Done::Failed(message) => Err(Error::unreadable(message).with_retry_after(RETRY_TIME)),
            Done::NoSuchIngester => Err(outdated()),
            done => Ok((done, body)),
        }
    }

    /// One that has seen no other user's files, since a file may have taken it over.
    async fn take(self: &Arc<Self>, owner: &str) -> Result<Worker> {
        let found = {
            let mut idle = self.idle.lock();
            idle.retain_mut(Worker::is_fit);
            let place = [Some(owner), None]
                .into_iter()
                .find_map(|wanted| idle.iter().position(|it| it.owner.as_deref() == wanted));
            place.map(|place| idle.remove(place))
        };
        let mut worker = match found {
            Some(worker) => worker,
            None => self.spawn().await?,
        };
        if worker.owner.replace(owner.to_owned()).is_none() && !owner.is_empty() {
            // So that the next user does not wait for one.
            let pool = self.clone();
            let has_fresh = self.idle.lock().iter().any(|worker| worker.owner.is_none());
            if !has_fresh {
                tokio::spawn(async move { pool.warm().await });
            }
        }
        Ok(worker)
    }

    fn rest(&self, worker: Worker) {
        let mut idle = self.idle.lock();
        idle.push(worker);
        // As many as work at once, and the fresh one.
        if idle.len() > cores() + 2 {
            let oldest = idle.iter().position(|worker| worker.owner.is_some());
            idle.remove(oldest.unwrap_or(0));
        }
    }

    async fn spawn(&self) -> Result<Worker> {
        let spawned = Worker::spawn(&self.program, &self.settings).await;
        spawned.map_err(|error| Error::internal(format!("Cannot start a worker process: {error}")))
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
