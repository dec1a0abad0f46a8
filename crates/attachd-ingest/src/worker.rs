//! The worker process: this same program, started with [`ARGUMENT`] and fed by pipe.

use std::{
    fs::File,
    io::{self, BufRead, Read, Write},
    os::fd::AsFd,
    sync::Arc,
};

use attachd_core::{Error, Ingester, Input, Progress, Result, Sink};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::{
    Drawn, Fit, Ocr, Settings, View, check_length,
    confinement::confine,
    detect,
    family::{Family, Members, PdfPage},
    formats::{ocr::Tesseract, pdf},
    picture, recording,
    registry::Registry,
    wire::{Done, Facts, Header, Job, Report, line},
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
    let (settings, hidden): (Settings, _) = read_line(&mut input)?;
    let settings = Settings { hidden, ..settings };
    let gaps = confine(&settings, !custom.is_empty() || !settings.programs.is_empty())?;
    let without_ocr = Registry::new(&Settings { ocr: Ocr::Off, ..settings.clone() }, custom.clone());
    let registry = Registry::new(&settings, custom);
    // Whatever the program printed before it became a worker ends here.
    output.write_all(format!("\n{ARGUMENT}\n").as_bytes())?;
    output.write_all(&line(&gaps))?;
    let worker = Worker { registry, without_ocr, settings, output: Mutex::new(output) };
    loop {
        let Header { says: job, size } = read_line(&mut input)?;
        let mut bytes = Vec::with_capacity(size as usize);
        if input.by_ref().take(size).read_to_end(&mut bytes)? as u64 != size {
            return Ok(());
        }
        let answer = worker.work(job, &bytes);
        drop(bytes);
        let Answer { done, body } = answer.unwrap_or_else(|error| Done::of_error(&error).into());
        worker.tell(Report::Done(done), &body)?;
    }
}

/// Reads a file in this process, as a worker would.
#[cfg(fuzzing)]
pub fn read_here(name: &str, bytes: &[u8]) -> Result<()> {
    let settings = Settings { ocr: Ocr::Off, ..Settings::default() };
    let registry = Registry::new(&settings, Vec::new());
    let name = name.parse()?;
    let mime_type = detect::detect(&mut io::Cursor::new(bytes), &name, None, &|_| false)?;
    let family = Family { registry: &registry, settings: &settings, member_types: &[] };
    for ingester in registry.matching(&mime_type) {
        family.read(ingester, Input::new(bytes, &mime_type, &name), &mut Sink::new(&|_| {}))?;
    }
    Ok(())
}

fn read_line<T: serde::de::DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    input.read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

struct Worker {
    registry: Registry,
    /// For reading a file again, when only its pictures are wanted.
    without_ocr: Registry,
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

/// The pictures of a file that has been read again.
struct Pictures {
    sink: Sink<'static>,
    members: Members,
}

impl Pictures {
    fn draw(&self, number: usize, fit: Fit, max_pixels: u64) -> Result<Drawn> {
        let bytes = self.numbered(number)?;
        match self.members.drawn_later.get(bytes) {
            Some(PdfPage { pdf, number }) => pdf::draw_pages(pdf, &[*number], fit)?.swap_remove(0),
            None => picture::draw(bytes, fit, max_pixels),
        }
    }

    fn numbered(&self, number: usize) -> Result<&[u8]> {
        let all = self.sink.pictures();
        let missing = || Error::unreadable(format!("There is no picture {number}: the file has {}.", all.len()));
        all.get(number.wrapping_sub(1)).map(Vec::as_slice).ok_or_else(missing)
    }
}

impl Worker {
    fn tell(&self, says: Report, body: &[u8]) -> io::Result<()> {
        let mut output = self.output.lock();
        output.write_all(&line(&Header { says, size: body.len() as u64 }))?;
        output.write_all(body)
    }

    fn work(&self, job: Job, bytes: &[u8]) -> Result<Answer> {
        match job {
            Job::Draw { file, views, fit } => Ok(Answer::of_drawings(self.draw(bytes, &file, &views, fit)?)),
            Job::Recognise { file, number } => {
                let tesseract = Tesseract::find(&self.settings).ok_or_else(|| Error::unreadable("OCR is off."))?;
                let pictures = self.pictures(bytes, &file)?;
                let text = match pictures.numbered(number)? {
                    // A PDF's page has its text already.
                    page if pictures.members.drawn_later.contains_key(page) => String::new(),
                    picture => tesseract.read_image(picture, self.settings.max_pixels)?,
                };
                Ok(Answer { done: Done::Bytes, body: text.into_bytes() })
            }
            Job::Detect { name, label } => {
                let is_claimed = |mime_type: &_| self.registry.claimed_from_outside(mime_type);
                Ok(Done::Type(detect::detect(&mut io::Cursor::new(bytes), &name, label.as_deref(), &is_claimed)?)
                    .into())
            }
            Job::Convert => {
                let copy = picture::converted(bytes, self.settings.max_pixels)?;
                Ok(Answer::of_drawings(vec![Ok(Drawn { tiles: vec![copy], flaw: picture::unshown_frames(bytes) })]))
            }
            Job::Split { mime_type, most_bytes } => {
                let pieces = recording::split(bytes, &mime_type, most_bytes)?;
                let body = pieces.iter().map(|piece| &*piece.bytes).collect::<Vec<_>>().concat();
                Ok(Answer { done: Done::Pieces(pieces), body })
            }
            Job::Survey => Ok(Done::Survey(pdf::survey(bytes)?).into()),
            Job::Index => Ok(Answer { done: Done::Bytes, body: attachd_search::build(bytes)? }),
            Job::Ingest { ingester, file } => match self.registry.find(&ingester, &file.mime_type) {
                Some(ingester) => self.ingest(ingester, bytes, &file),
                None => Ok(Done::NoSuchIngester.into()),
            },
        }
    }

    fn draw(&self, bytes: &[u8], file: &Facts, views: &[View], fit: Fit) -> Result<Vec<Result<Drawn>>> {
        let max_pixels = self.settings.max_pixels;
        let numbers: Vec<usize> = views.iter().map(|view| view.number()).collect();
        match views.first() {
            Some(View::Page(_)) => pdf::draw_pages(bytes, &numbers, fit),
            Some(View::Picture(_)) => {
                let pictures = self.pictures(bytes, file)?;
                Ok(numbers.par_iter().map(|&number| pictures.draw(number, fit, max_pixels)).collect())
            }
            Some(View::Whole) | None => Ok(vec![picture::draw(bytes, fit, max_pixels)]),
        }
    }

    /// Reads a file again, for its pictures. They are not kept at first, since most are never asked for.
    fn pictures(&self, bytes: &[u8], file: &Facts) -> Result<Pictures> {
        let family = Family { registry: &self.without_ocr, settings: &self.settings, member_types: &file.member_types };
        for ingester in self.without_ocr.matching(&file.mime_type) {
            let mut sink = Sink::new(&|_| {});
            let members = family.read(ingester, Input::new(bytes, &file.mime_type, &file.name), &mut sink)?;
            if !sink.pictures().is_empty() {
                return Ok(Pictures { sink, members });
            }
        }
        Err(Error::unreadable("The file has no pictures."))
    }

    fn ingest(&self, ingester: &dyn Ingester, bytes: &[u8], file: &Facts) -> Result<Answer> {
        // If the server has hung up, the answer finds that out.
        let on_progress = |progress: Progress| drop(self.tell(Report::Progress(progress), &[]));
        let mut sink = Sink::new(&on_progress);
        let family = Family { registry: &self.registry, settings: &self.settings, member_types: &file.member_types };
        let members = family.read(ingester, Input::new(bytes, &file.mime_type, &file.name), &mut sink)?;
        let (text, mut outline) = sink.finish();
        outline.members = members.all;
        check_length(text.len())?;
        if text.trim().is_empty() {
            return Ok(Done::NoText.into());
        }
        Ok(Answer { done: Done::Text(outline), body: text.into_bytes() })
    }
}
