//! The worker process: this same program, started with [`ARGUMENT`] and fed by pipe.

use std::{
    fs::File,
    io::{self, BufRead, Read, Write},
    os::fd::AsFd,
    sync::Arc,
    time::Duration,
};

use attachd_core::{Document, Error, Ingester, Input, Progress, Result};
use attachd_read::{Attempt, Drawn, Memo, Reader, read_large_table, split_recording};
use parking_lot::Mutex;

use crate::{
    Settings,
    confinement::confine,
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
    let mut options = settings.options();
    // It follows a file's links, to other files too.
    options.libreoffice &= gaps.is_empty();
    let reader = Reader::new(options, custom);
    // Whatever the program printed before it became a worker ends here.
    output.write_all(format!("\n{ARGUMENT}\n").as_bytes())?;
    output.write_all(&line(&gaps))?;
    let worker = Worker { reader, ocr_stretch: settings.ocr_stretch(), output: Mutex::new(output) };
    loop {
        let Header { says: job, size } = read_line(&mut input)?;
        let mut body = input.by_ref().take(size);
        let answer = worker.work(job, &mut body);
        io::copy(&mut body, &mut io::sink())?;
        if body.limit() > 0 {
            return Ok(());
        }
        let Answer { done, body } = answer.unwrap_or_else(|error| Done::of_error(&error).into());
        worker.tell(Report::Done(done), &body)?;
    }
}

fn read_line<T: serde::de::DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    input.read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

struct Worker {
    reader: Reader,
    ocr_stretch: Duration,
    /// An ingester may tell its progress from several threads.
    output: Mutex<File>,
}

struct Answer {
    done: Done,
    /// Its parts are sent one after another.
    body: Vec<Vec<u8>>,
}

impl From<Done> for Answer {
    fn from(done: Done) -> Self {
        Self { done, body: Vec::new() }
    }
}

impl Answer {
    fn of_bytes(bytes: Vec<u8>) -> Self {
        Self { done: Done::Bytes, body: vec![bytes] }
    }

    fn of_document(document: Document, more: Option<String>) -> Self {
        let (text, map, outline) = document.into_parts();
        Self { done: Done::Document { outline, text_bytes: text.len() as u64, more }, body: vec![text.into(), map] }
    }

    fn of_drawings(drawings: Vec<Result<Drawn>>) -> Self {
        let body = drawings.iter().flatten().flat_map(|it| &it.tiles).map(|tile| tile.bytes.to_vec()).collect();
        let drawings = drawings.into_iter().map(|drawn| drawn.map_err(|error| error.to_string()));
        Self { done: Done::Drawn(drawings.collect()), body }
    }
}

impl Worker {
    fn tell(&self, says: Report, body: &[Vec<u8>]) -> io::Result<()> {
        let mut output = self.output.lock();
        output.write_all(&line(&Header { says, size: body.iter().map(|part| part.len() as u64).sum() }))?;
        body.iter().try_for_each(|part| output.write_all(part))
    }

    fn work(&self, job: Job, body: &mut io::Take<impl Read>) -> Result<Answer> {
        let mut held = Vec::new();
        if !matches!(job, Job::Describe) {
            held.reserve_exact(body.limit() as usize);
            body.read_to_end(&mut held)?;
        }
        let bytes = &held[..];
        match job {
            Job::Describe => Ok(Answer::of_document(read_large_table(body)?, None)),
            Job::Print(mime_type) => Ok(Answer::of_bytes(self.reader.print(bytes, &mime_type)?)),
            Job::Recalculate => Ok(Answer::of_bytes(self.reader.recalculate(bytes)?.unwrap_or_default())),
            Job::Read { attempt, file, notes } => self.read(&attempt, bytes, &file, &notes),
            Job::Draw { file, views, fit } => {
                Ok(Answer::of_drawings(self.reader_for(&file).draw(file.input(bytes), &views, fit)?))
            }
            Job::Recognise { file, number } => {
                let text = self.reader_for(&file).recognise(file.input(bytes), number)?;
                Ok(Answer::of_bytes(text.into_bytes()))
            }
            Job::Detect { name, label } => {
                Ok(Done::Type(self.reader.detect(&mut io::Cursor::new(bytes), &name, label.as_deref())?).into())
            }
            Job::Convert => Ok(Answer::of_drawings(vec![Ok(self.reader.convert(bytes)?)])),
            Job::Split { mime_type, limit } => {
                let pieces = split_recording(bytes, &mime_type, limit)?;
                let body = pieces.iter().map(|piece| piece.bytes.to_vec()).collect();
                Ok(Answer { done: Done::Pieces(pieces), body })
            }
            Job::Survey => Ok(Done::Survey(attachd_read::survey(bytes)?).into()),
            Job::Explain(fit) => {
                Ok(Answer::of_bytes(serde_json::to_vec(&attachd_read::explain(bytes, fit)?).map_err(Error::internal)?))
            }
            Job::Map => Ok(Answer::of_bytes(Document::map_of(as_text(bytes)?))),
            Job::Index(contents) => Ok(Answer::of_bytes(attachd_search::build(as_text(bytes)?, &contents)?)),
        }
    }

    fn reader_for(&self, file: &Facts) -> Reader {
        self.reader.admitting(&file.member_types)
    }

    fn read(&self, attempt: &Attempt, bytes: &[u8], file: &Facts, notes: &str) -> Result<Answer> {
        if !self.reader.attempts(&file.mime_type).contains(attempt) {
            return Ok(Done::NoSuchIngester.into());
        }
        // If the server has hung up, the answer finds that out.
        let on_progress = |progress: Progress| drop(self.tell(Report::Progress(progress), &[]));
        let memo = Arc::new(Memo::new(notes, self.ocr_stretch));
        Ok(match self.reader_for(file).with_memo(memo.clone()).attempt(attempt, file.input(bytes), &on_progress)? {
            Some(document) => Answer::of_document(document, memo.is_cut_short().then(|| memo.take_notes())),
            None => Done::NoText.into(),
        })
    }
}

fn as_text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Error::unreadable("The file's text is not UTF-8."))
}

impl Facts {
    fn input<'a>(&'a self, bytes: &'a [u8]) -> Input<'a> {
        Input::new(bytes, &self.mime_type, &self.name)
    }
}
