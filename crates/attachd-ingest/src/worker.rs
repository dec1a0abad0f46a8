//! The worker process: this same program, started with [`ARGUMENT`] and fed by pipe.

use std::{
    fs::File,
    io::{self, BufRead, Read, Write},
    os::fd::AsFd,
    sync::{Arc, Mutex, PoisonError},
};

use attachd_core::{Error, Ingester, Input, Progress, Result, Sink};
use rayon::prelude::*;
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::{
    Drawn, Fit, MAX_TEXT_BYTES, Settings, View,
    formats::{ocr::Tesseract, pdf},
    picture,
    registry::Registry,
    wire::{Done, Header, Job, Report, line},
};

pub(crate) const ARGUMENT: &str = "--attachd-worker";

/// Whether this process was started to be a worker.
pub fn is_asked_for() -> bool {
    std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT)
}

/// Serves jobs until the server hangs up, and then ends the process.
pub fn run(custom: Vec<Arc<dyn Ingester>>) -> ! {
    std::process::exit(i32::from(serve(custom).is_err()))
}

fn serve(custom: Vec<Arc<dyn Ingester>>) -> io::Result<()> {
    // An ingester that prints must not write into the pipe.
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?;
    let mut input = io::stdin().lock();
    let settings: Settings = read_line(&mut input)?;
    confine(&settings)?;
    let registry = Registry::new(&settings, custom);
    // Whatever the program printed before it became a worker ends here.
    output.write_all(format!("\n{ARGUMENT}\n").as_bytes())?;
    let worker = Worker { registry, settings, output: Mutex::new(output) };
    loop {
        let Header { says: job, size } = read_line(&mut input)?;
        let mut bytes = Vec::with_capacity(size as usize);
        if input.by_ref().take(size).read_to_end(&mut bytes)? as u64 != size {
            return Ok(());
        }
        let answer = worker.work(job, &bytes);
        drop(bytes);
        let Answer { done, body } = answer.unwrap_or_else(|error| Done::Unreadable(error.to_string()).into());
        worker.tell(Report::Done(done), &body)?;
    }
}

fn read_line<T: serde::de::DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    input.read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

fn confine(settings: &Settings) -> io::Result<()> {
    let limit = |most: u64| Rlimit { current: Some(most), maximum: Some(most) };
    // A core dump would put a user's file on disk.
    setrlimit(Resource::Core, limit(0))?;
    #[cfg(target_os = "linux")]
    {
        setrlimit(Resource::Data, limit(settings.memory_mb << 20))?;
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    }
    // Requests come before parsing when the cores are busy.
    rustix::process::nice(5)?;
    Ok(())
}

struct Worker {
    registry: Registry,
    settings: Settings,
    /// An ingester may tell its progress from several threads.
    output: Mutex<File>,
}

struct Answer {
    done: Done,
    body: Vec<u8>,
}

impl From<Done> for Answer {
    fn from(done: Done) -> Self {
        Self { done, body: Vec::new() }
    }
}

impl Answer {
    fn of_drawings(drawings: Vec<Result<Drawn>>) -> Self {
        let tiles: Vec<&[u8]> = drawings.iter().flatten().flat_map(|it| &it.tiles).map(|tile| &*tile.bytes).collect();
        let body = tiles.concat();
        let drawings = drawings.into_iter().map(|drawn| drawn.map_err(|error| error.to_string()));
        Self { done: Done::Drawn(drawings.collect()), body }
    }
}

fn numbered(pictures: &[Vec<u8>], number: usize) -> Result<&[u8]> {
    let missing = || Error::unreadable(format!("There is no picture {number}: the file has {}.", pictures.len()));
    pictures.get(number.wrapping_sub(1)).map(Vec::as_slice).ok_or_else(missing)
}

impl Worker {
    fn tell(&self, says: Report, body: &[u8]) -> io::Result<()> {
        let mut output = self.output.lock().unwrap_or_else(PoisonError::into_inner);
        output.write_all(&line(&Header { says, size: body.len() as u64 }))?;
        output.write_all(body)
    }

    fn work(&self, job: Job, bytes: &[u8]) -> Result<Answer> {
        match job {
            Job::Draw { mime_type, name, views, fit } => {
                Ok(Answer::of_drawings(self.draw(Input::new(bytes, &mime_type, &name), &views, fit)?))
            }
            Job::Recognise { mime_type, name, number } => {
                let tesseract = Tesseract::find(&self.settings).ok_or_else(|| Error::unreadable("OCR is off."))?;
                let sink = self.pictures(Input::new(bytes, &mime_type, &name))?;
                let text = tesseract.read_image(numbered(sink.pictures(), number)?, self.settings.max_pixels)?;
                Ok(Answer { done: Done::Bytes, body: text.into_bytes() })
            }
            Job::Survey => Ok(Done::Survey(pdf::survey(bytes)?).into()),
            Job::Index => Ok(Answer { done: Done::Bytes, body: attachd_search::build(bytes)? }),
            Job::Ingest { ingester, mime_type, name } => match self.registry.find(&ingester, &mime_type) {
                Some(ingester) => self.ingest(ingester, Input::new(bytes, &mime_type, &name)),
                None => Ok(Done::NoSuchIngester.into()),
            },
        }
    }

    fn draw(&self, input: Input<'_>, views: &[View], fit: Fit) -> Result<Vec<Result<Drawn>>> {
        let max_pixels = self.settings.max_pixels;
        let numbers: Vec<usize> = views.iter().map(|view| view.number()).collect();
        match views.first() {
            Some(View::Page(_)) => pdf::draw_pages(input.bytes, &numbers, fit),
            Some(View::Picture(_)) => {
                let sink = self.pictures(input)?;
                let pictures = sink.pictures();
                Ok(numbers.par_iter().map(|&it| picture::draw(numbered(pictures, it)?, fit, max_pixels)).collect())
            }
            Some(View::Whole) | None => Ok(vec![picture::draw(input.bytes, fit, max_pixels)]),
        }
    }

    /// Reads a file again, for its pictures. They are not kept at first, since most are never asked for.
    fn pictures(&self, input: Input<'_>) -> Result<Sink<'static>> {
        for ingester in self.registry.matching(input.mime_type) {
            let mut sink = Sink::new(&|_| {});
            ingester.ingest_into(input, &mut sink)?;
            if !sink.pictures().is_empty() {
                return Ok(sink);
            }
        }
        Err(Error::unreadable("The file has no pictures."))
    }

    fn ingest(&self, ingester: &dyn Ingester, input: Input<'_>) -> Result<Answer> {
        // If the server has hung up, the answer finds that out.
        let on_progress = |progress: Progress| drop(self.tell(Report::Progress(progress), &[]));
        let mut sink = Sink::new(&on_progress);
        ingester.ingest_into(input, &mut sink)?;
        let (text, outline) = sink.finish();
        if text.len() as u64 > MAX_TEXT_BYTES {
            let message = format!("The file's text is over the limit of {} MiB.", MAX_TEXT_BYTES >> 20);
            return Err(Error::unreadable(message));
        }
        if text.trim().is_empty() {
            return Ok(Done::NoText.into());
        }
        Ok(Answer { done: Done::Text(outline), body: text.into_bytes() })
    }
}
