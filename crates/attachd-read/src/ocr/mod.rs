//! Text in pixels.
//!
//! `page` prepares a picture, an [`Engine`] finds its words, and `sheet` measures them for the layout stage, which
//! makes blocks of them as it does of a PDF's.

mod blobs;
mod lighting;
mod memo;
mod missed;
mod paddle;
mod page;
mod paper;
mod print;
mod rules;
mod scripts;
mod sheet;
mod skew;
mod tesseract;
pub mod weights;

use std::sync::Arc;

use attachd_core::{Cause, Cid, Result};
use image::GrayImage;
use serde::{Deserialize, Serialize};

pub use self::{memo::Memo, tesseract::tesseract_languages};
use self::{missed::Missed, paddle::Paddle, page::Page, tesseract::Tesseract};
pub(crate) use self::{
    page::{greyed, is_print},
    sheet::Sheet,
};
use crate::{
    Options,
    layout::{Area, Direction},
};

/// What to tell someone who has no engine.
pub const OCR_ADVICE: &str = "Install it: attachd setup ocr";
/// Raise it when the same pixels may give other words.
const VERSION: u32 = 3;
/// A reading is sound if this share of its letters is in lines that are sound.
const SOUND_SHARE: f32 = 0.85;
/// Fewer letters that could not be read are a speck, a signature or a logo.
const LEAST_LOST_LETTERS: usize = 12;

/// Finds the words in a prepared page, whichever way they run.
trait Engine: Send + Sync {
    fn read(&self, page: &Page) -> Result<Reading>;
}

#[derive(Default)]
struct Reading {
    lines: Vec<Line>,
    /// Why there is more on the page, if the engine knows.
    unread: Option<Unread>,
}

/// Words that stand together on one baseline. There is at least one.
struct Line {
    direction: Direction,
    words: Vec<Word>,
    legibility: Legibility,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Legibility {
    /// Its letters are made up, and are never given as text.
    Noise,
    Poor,
    Sound,
}

struct Word {
    text: String,
    /// In the page's pixels.
    area: Area,
    /// From 0 to 1.
    confidence: f32,
    is_doubtful: bool,
}

/// Why something in a picture was not read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Unread {
    pub(crate) cause: Cause,
    /// A clause, such as "OCR found no text there".
    pub(crate) reason: String,
}

/// The engines that are installed. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Ocr {
    paddle: Option<Paddle>,
    tesseract: Option<Tesseract>,
    max_pages: usize,
    memo: Option<Arc<Memo>>,
}

impl Unread {
    pub(crate) fn new(cause: Cause, reason: impl Into<String>) -> Self {
        Self { cause, reason: reason.into() }
    }
}

impl Line {
    fn area(&self) -> Area {
        Area::around(self.words.iter().map(|word| word.area))
    }

    fn letters(&self) -> usize {
        self.words.iter().map(|word| word.text.chars().count()).sum()
    }

    /// Whether it is one sign that a stain may have made. `is_alone` is whether the page has nothing else.
    fn is_speck(&self, is_alone: bool) -> bool {
        let is_digit = self.words[0].text.contains(char::is_numeric);
        self.letters() == 1 && !is_digit && (is_alone || self.legibility < Legibility::Sound)
    }
}

impl Reading {
    fn letters(&self, is_counted: impl Fn(Legibility) -> bool) -> usize {
        self.lines.iter().filter(|line| is_counted(line.legibility)).map(Line::letters).sum()
    }

    fn sound_letters(&self) -> usize {
        self.letters(|legibility| legibility == Legibility::Sound)
    }

    fn is_sound(&self) -> bool {
        let all = self.letters(|_| true);
        all > 0 && self.sound_letters() as f32 >= SOUND_SHARE * all as f32
    }
}

impl Ocr {
    /// Nothing, if it is off or no engine is installed.
    pub(crate) fn find(options: &Options) -> Option<Self> {
        if !options.ocr {
            return None;
        }
        let (paddle, tesseract) = (Paddle::find(), Tesseract::find(&options.ocr_languages));
        let has_engine = paddle.is_some() || tesseract.is_some();
        has_engine.then_some(Self { paddle, tesseract, max_pages: options.ocr_max_pages, memo: None })
    }

    pub(crate) fn with_memo(self, memo: Arc<Memo>) -> Self {
        Self { memo: Some(memo), ..self }
    }

    /// Changes whenever its words for the same file might.
    pub(crate) fn id(&self) -> String {
        let paddle = if self.paddle.is_some() { "-paddle" } else { "" };
        let tesseract = self.tesseract.as_ref().map(|it| format!("-{}", it.id())).unwrap_or_default();
        format!("ocr{VERSION}{paddle}{tesseract}-{}", self.max_pages)
    }

    /// Reads the picture with this number in a file, which is made only if it has not been read before. Without a
    /// picture there is nothing to read.
    pub(crate) fn read(
        &self,
        file: &Cid,
        number: usize,
        picture: impl FnOnce() -> Result<Option<GrayImage>, Unread>,
    ) -> Result<Sheet, Unread> {
        let read = || picture()?.map_or_else(|| Ok(Sheet::default()), |picture| self.read_now(picture));
        match &self.memo {
            Some(memo) => memo.recall_or(format!("{file} {number}"), self.max_pages, read),
            None if number >= self.max_pages => Err(past_limit(self.max_pages)),
            None => read(),
        }
    }

    fn read_now(&self, picture: GrayImage) -> Result<Sheet, Unread> {
        let page = Page::prepare(picture);
        let failed = |_| Unread::new(Cause::OcrFailed, "OCR failed there");
        let mut reading = match (&self.paddle, &self.tesseract) {
            (Some(paddle), _) => paddle.read(&page).map_err(failed)?,
            (None, Some(tesseract)) => tesseract.read(&page).map_err(failed)?,
            (None, None) => Reading::default(),
        };
        if self.paddle.is_some() && !reading.is_sound() {
            self.read_other_script(&page, &mut reading);
        }
        let missed = Missed::by(&reading.lines, &page);
        // Where little is sound, what seems half legible is a script or a hand that the engine does not know.
        let is_lost = 2 * reading.sound_letters() < reading.letters(|_| true) + missed.letters();
        let least = if is_lost { Legibility::Sound } else { Legibility::Poor };
        let lost_letters = reading.letters(|legibility| legibility < least) + missed.letters();
        if reading.unread.is_none() && lost_letters >= LEAST_LOST_LETTERS {
            let advice = if is_lost && self.tesseract.is_none() { scripts::UNKNOWN_ADVICE } else { "" };
            reading.unread = Some(Unread::new(Cause::Illegible, format!("some writing is illegible to OCR{advice}")));
        }
        let is_alone = reading.lines.len() == 1;
        reading.lines.retain(|line| line.legibility >= least && !line.is_speck(is_alone));
        missed.mark_in(&mut reading.lines);
        Ok(Sheet::of(&page, reading))
    }

    /// Gives tesseract what PP-OCR could not read, if that is in a script which PP-OCR lacks.
    fn read_other_script(&self, page: &Page, reading: &mut Reading) {
        let is_sound = |line: &Line| line.legibility == Legibility::Sound;
        let Some(tesseract) = &self.tesseract else { return };
        if reading.letters(|legibility| legibility < Legibility::Sound) < LEAST_LOST_LETTERS {
            return;
        }
        let rest = page.without(reading.lines.iter().filter(|line| is_sound(line)).map(Line::area));
        let Some(found) = tesseract.survey(&rest).filter(|found| !found.script.is_in_paddle) else { return };
        let Ok(Reading { lines, unread }) = tesseract.read_as(&rest, found) else { return };
        reading.lines.retain(is_sound);
        reading.lines.extend(lines);
        reading.unread = unread;
    }
}

fn past_limit(pages: usize) -> Unread {
    Unread::new(Cause::Limit, format!("it is past the OCR limit of {pages} pages"))
}
