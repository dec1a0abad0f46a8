//! The tesseract program, for the scripts that PP-OCR lacks, and for all where that is not installed.

use std::{
    path::PathBuf,
    process::Command,
    sync::{Arc, LazyLock},
};

use attachd_core::{Cause, Error, Result};
use image::GrayImage;

use super::{
    Engine, LEAST_LOST_LETTERS, Legibility, Line, Missed, Reading, Unread, Word,
    page::{Page, scaled},
    scripts::{self, LATIN, Script},
};
use crate::{
    layout::{Area, Direction},
    program::pipe_through,
};

/// It reads best at about this many pixels across a page, and takes no longer side than that.
const BEST_WIDTH: f32 = 2300.0;
const MAX_SIDE: f32 = 32_000.0;
const MAX_SCALE: f32 = 2.5;
/// The mean confidence of a line that is sound, and of one that is not noise.
const SOUND: f32 = 0.7;
const POOR: f32 = 0.35;
/// A figure is in doubt below this confidence, and another word below that.
const SURE_FIGURE: f32 = 0.8;
const SURE_WORD: f32 = 0.3;
/// Words that are further apart than this many times their height are measured as separate lines.
const LINE_GAP: f32 = 1.2;
/// Each further language slows it.
const MAX_LANGUAGES: usize = 3;
static INSTALLED: LazyLock<Vec<String>> = LazyLock::new(|| tesseract_languages().unwrap_or_default());

#[derive(Clone)]
pub(super) struct Tesseract {
    program: PathBuf,
    /// Those that the operator has named, joined by `+`.
    languages: Arc<str>,
}

/// Which way a page's text runs, and in what script.
#[derive(Clone, Copy)]
pub(super) struct Survey {
    direction: Direction,
    pub(super) script: &'static Script,
}

/// The languages that tesseract has, if it is installed.
pub fn tesseract_languages() -> Option<Vec<String>> {
    let listed = Command::new("tesseract").arg("--list-langs").output().ok()?;
    Some(String::from_utf8_lossy(&listed.stdout).lines().skip(1).map(str::to_owned).collect())
}

impl Engine for Tesseract {
    fn read(&self, page: &Page) -> Result<Reading> {
        let mut best = (Direction::Right, self.words(page, Direction::Right, &self.languages)?);
        if !best.1.is_sound() {
            let found = self.survey(page);
            let other_script = found.filter(|found| found.script != LATIN).map(|found| self.read_as(page, found));
            let mut other_script = other_script.transpose()?;
            if let Some(reading) = other_script.take_if(|reading| reading.is_sound()) {
                return Ok(reading);
            }
            // The survey needs a few lines, and may be wrong about them.
            let likely = found.map(|found| found.direction).filter(|&direction| direction != Direction::Right);
            let is_lost = 2 * best.1.sound_letters() <= best.1.letters(|_| true);
            let others = [Direction::Left, Direction::Up, Direction::Down]
                .into_iter()
                .filter(|it| is_lost && Some(*it) != likely);
            for direction in likely.into_iter().chain(others) {
                let turned = self.words(page, direction, &self.languages)?;
                if turned.sound_letters() > best.1.sound_letters() {
                    best = (direction, turned);
                }
                if best.1.is_sound() {
                    break;
                }
            }
            if let Some(reading) = other_script.filter(|_| !best.1.is_sound()) {
                return Ok(reading);
            }
        }
        self.add_missed(page, best.0, &mut best.1)?;
        self.with_accents(page, best.0, best.1)
    }
}

impl Tesseract {
    pub(super) fn find(languages: &[String]) -> Option<Self> {
        Some(Self { program: which::which("tesseract").ok()?, languages: languages.join("+").into() })
    }

    pub(super) fn id(&self) -> &str {
        &self.languages
    }

    pub(super) fn survey(&self, page: &Page) -> Option<Survey> {
        let printed = self.run(&page.pixels, &["--psm", "0", "-c", "min_characters_to_try=10"]).ok()?;
        let field = |name: &str| printed.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let direction = match field("Rotate:")? {
            "90" => Direction::Up,
            "180" => Direction::Left,
            "270" => Direction::Down,
            _ => Direction::Right,
        };
        Some(Survey { direction, script: scripts::named(field("Script:")?) })
    }

    /// Reads a page with the installed languages of its script. If there are none, it says what to install.
    pub(super) fn read_as(&self, page: &Page, Survey { direction, script }: Survey) -> Result<Reading> {
        let (named, others): (Vec<&str>, Vec<&str>) =
            script.languages.iter().partition(|it| self.languages.contains(**it));
        let installed = others.into_iter().filter(|language| is_installed(language)).take(MAX_LANGUAGES);
        let languages = if named.is_empty() { installed.collect() } else { named };
        if languages.is_empty() {
            let remedy =
                if script.is_in_paddle { "attachd setup ocr".to_owned() } else { package(script.languages[0]) };
            let reason = format!("it is in the {} script, for which the server has no OCR: {remedy}", script.name);
            return Ok(Reading { lines: Vec::new(), unread: Some(Unread::new(Cause::NoOcr, reason)) });
        }
        self.words(
            page,
            direction,
            &[&languages[..], &LATIN.languages[..usize::from(is_installed("eng"))]].concat().join("+"),
        )
    }

    /// It may pass over whole lines, which it reads when they are all that it has.
    fn add_missed(&self, page: &Page, direction: Direction, reading: &mut Reading) -> Result<()> {
        let missed = Missed::by(&reading.lines, page);
        if !reading.lines.is_empty() && missed.letters() >= LEAST_LOST_LETTERS {
            reading.lines.extend(self.words(&missed.page, direction, &self.languages)?.lines);
        }
        Ok(())
    }

    /// Reads a page again in its own language, if that has accents. If that is not installed, it says so.
    fn with_accents(&self, page: &Page, direction: Direction, mut reading: Reading) -> Result<Reading> {
        let words = reading.lines.iter().flat_map(|line| &line.words).map(|word| word.text.as_str());
        match scripts::accented_language(words).filter(|(code, _)| !self.languages.contains(code)) {
            Some((code, _)) if is_installed(code) => return self.words(page, direction, code),
            Some((_, name)) => {
                let reason =
                    format!("the accents of its language, {name}, need other OCR on the server: attachd setup ocr");
                reading.unread = Some(Unread::new(Cause::NoOcr, reason));
            }
            None => {}
        }
        Ok(reading)
    }

    fn words(&self, page: &Page, direction: Direction, languages: &str) -> Result<Reading> {
        let upright = page.upright(page.area(), direction);
        let (width, height) = (upright.width() as f32, upright.height() as f32);
        let scale = (BEST_WIDTH / width).clamp(1.0, MAX_SCALE).min(MAX_SIDE / width.max(height));
        // Mode 6 takes the page for one block. The others look for columns, and drop a table's narrow ones.
        let table =
            self.run(&scaled(&upright, scale), &["--psm", "6", "-l", languages, "-c", "tessedit_create_tsv=1"])?;
        let whole = direction.area(page.area());
        let place = |Area { x, y }: Area| Area {
            x: x.scaled(1.0 / scale).moved(whole.x.start),
            y: y.scaled(1.0 / scale).moved(whole.y.start),
        };
        let rows: Vec<Row<'_>> = table.lines().filter_map(Row::parse).collect();
        let line = |rows: &[Row<'_>]| {
            let words = rows.iter().map(|row| row.word(direction.on_page(place(row.area)))).collect();
            Line { direction, words, legibility: legibility(rows) }
        };
        Ok(Reading { lines: rows.chunk_by(Row::goes_on).map(line).collect(), unread: None })
    }

    fn run(&self, picture: &GrayImage, arguments: &[&str]) -> Result<String> {
        let file = [format!("P5 {} {} 255\n", picture.width(), picture.height()).as_bytes(), picture].concat();
        let mut command = Command::new(&self.program);
        // Its own threads only slow it beside ours.
        command.args(["stdin", "stdout", "--dpi", "300"]).args(arguments).env("OMP_THREAD_LIMIT", "1");
        Ok(String::from_utf8_lossy(&pipe_through(&mut command, &file).map_err(Error::internal)?).into_owned())
    }
}

fn is_installed(language: &str) -> bool {
    INSTALLED.iter().any(|installed| installed == language)
}

fn package(language: &str) -> String {
    format!("apt install tesseract-ocr-{}", language.replace('_', "-"))
}

/// A word in the table that tesseract prints.
struct Row<'a> {
    /// The numbers of its block, its paragraph and its line.
    line: [&'a str; 3],
    area: Area,
    confidence: f32,
    text: &'a str,
}

impl<'a> Row<'a> {
    fn parse(row: &'a str) -> Option<Self> {
        let cells: Vec<&str> = row.split('\t').collect();
        let ["5", _, block, paragraph, line, _, left, top, width, height, percent, text] = cells[..] else {
            return None;
        };
        let [left, top, width, height, percent] =
            [left, top, width, height, percent].map(|it| it.parse().unwrap_or(0.0));
        let area = Area::between((left, top), (left + width, top + height));
        // A bar is what is left of a rule.
        let text = text.trim().trim_matches('|');
        (!text.is_empty()).then_some(Self { line: [block, paragraph, line], area, confidence: percent / 100.0, text })
    }

    fn goes_on(&self, next: &Self) -> bool {
        let height = self.area.y.length().max(next.area.y.length());
        self.line == next.line && self.area.x.overlap(next.area.x) > -LINE_GAP * height
    }

    fn word(&self, area: Area) -> Word {
        let least = if self.text.contains(char::is_numeric) { SURE_FIGURE } else { SURE_WORD };
        // It takes a minus for a long dash.
        let negative = self.text.strip_prefix('—').filter(|rest| rest.starts_with(char::is_numeric));
        let text = negative.map_or_else(|| self.text.to_owned(), |figure| format!("-{figure}"));
        Word { text, area, confidence: self.confidence, is_doubtful: self.confidence < least }
    }
}

fn legibility(rows: &[Row<'_>]) -> Legibility {
    let letters = |row: &Row<'_>| row.text.chars().count() as f32;
    match rows.iter().map(|row| row.confidence * letters(row)).sum::<f32>() / rows.iter().map(letters).sum::<f32>() {
        SOUND.. => Legibility::Sound,
        POOR.. => Legibility::Poor,
        _ => Legibility::Noise,
    }
}
