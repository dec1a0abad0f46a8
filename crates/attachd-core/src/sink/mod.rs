mod children;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

pub use self::children::Child;
use self::children::Children;
use crate::{Cid, Label, Omission, Omitted, Outline, Page, PictureMark};

const FORM_FEED: char = '\u{c}';
/// The outline lists this many pages.
const MAX_PAGES: usize = 5000;
/// A text has at most this many. It is as many as a PDF may have, and more than a file may have members.
const MAX_BREAKS: usize = 50_000;
const MAX_PICTURES: usize = 1000;
const MAX_MARKS: usize = 2 * MAX_PICTURES;
/// A noncharacter, which no text holds and no converter escapes. One stands on each side of a picture's number.
const PLACEHOLDER: char = '\u{fdd1}';
const MAX_OMISSIONS: usize = 1000;
/// For a sheet's name, and for each text of an omission.
const MAX_WORDS_BYTES: usize = 300;

/// How far a reading has got, in whatever unit its ingester counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// The units that are done.
    pub done: usize,
    /// All of them.
    pub total: usize,
}

/// What an [`Ingester`](crate::Ingester) writes a reading to.
///
/// ```
/// use attachd_core::{Label, Omitted, Sink};
///
/// let mut sink = Sink::new(&|_| {});
/// sink.page(Label::Slide, "# Welcome\n");
/// sink.page(Label::Slide, "");
/// sink.omit(Omitted::page(2), "it holds only a video");
///
/// let (text, outline) = sink.finish();
/// assert_eq!(text, "# Welcome\n\u{c}");
/// assert_eq!(outline.pages[1].start, 11);
/// ```
pub struct Sink<'a> {
    text: String,
    outline: Outline,
    page_count: usize,
    is_on_last_page: bool,
    pictures: Vec<Vec<u8>>,
    /// Each picture's number, by its bytes.
    numbers: HashMap<Cid, usize>,
    children: Children,
    on_progress: &'a (dyn Fn(Progress) + Sync),
}

impl<'a> Sink<'a> {
    /// An empty sink, which passes progress on to `on_progress`.
    pub fn new(on_progress: &'a (dyn Fn(Progress) + Sync)) -> Self {
        Self {
            text: String::new(),
            outline: Outline::default(),
            page_count: 0,
            is_on_last_page: false,
            pictures: Vec::new(),
            numbers: HashMap::new(),
            children: Children::default(),
            on_progress,
        }
    }

    /// Adds a page of Markdown. Each form feed in it starts another page with the same label.
    pub fn page(&mut self, label: Label, text: &str) {
        let label = match label {
            Label::Sheet(name) => Label::Sheet(shortened(&name)),
            other => other,
        };
        for page in text.split(FORM_FEED) {
            if self.page_count == MAX_BREAKS {
                if !std::mem::replace(&mut self.is_on_last_page, true) {
                    let reason = format!("a file has at most {MAX_BREAKS} pages, so all the rest of it is on the last");
                    self.omit(Omitted::Other("the later page breaks".to_owned()), &reason);
                }
                self.text.push('\n');
                self.write_with_marks(page);
                continue;
            }
            if self.page_count > 0 {
                self.text.push(FORM_FEED);
            }
            self.page_count += 1;
            if self.outline.pages.len() < MAX_PAGES {
                self.outline.pages.push(Page { start: self.text.len() as u64, label: label.clone() });
            }
            self.write_with_marks(page);
        }
    }

    /// Adds a picture: PNG, JPEG, WebP, GIF or BMP. A model with vision is shown it.
    ///
    /// Put what this returns in a page's text, where the picture stands. It becomes `[Picture N]`.
    pub fn picture(&mut self, bytes: &[u8]) -> String {
        let cid = Cid::of(bytes);
        if !self.numbers.contains_key(&cid) && self.pictures.len() < MAX_PICTURES {
            self.pictures.push(bytes.to_vec());
            self.numbers.insert(cid, self.pictures.len());
        }
        match self.numbers.get(&cid) {
            Some(number) => format!("{PLACEHOLDER}{number}{PLACEHOLDER}"),
            None => {
                let reason = format!("only the first {MAX_PICTURES} pictures of a file are kept");
                self.omit(Omitted::Other("further pictures".to_owned()), &reason);
                "[Picture, not shown]".to_owned()
            }
        }
    }

    /// The pictures so far, in the order of their numbers.
    pub fn pictures(&self) -> &[Vec<u8>] {
        &self.pictures
    }

    fn write_with_marks(&mut self, page: &str) {
        for (index, piece) in page.split(PLACEHOLDER).enumerate() {
            match piece.parse::<usize>() {
                Ok(number) if index % 2 == 1 && (1..=self.pictures.len()).contains(&number) => self.mark(number),
                _ => self.text.push_str(piece),
            }
        }
    }

    fn mark(&mut self, number: usize) {
        let marks = &mut self.outline.pictures;
        if marks.len() < MAX_MARKS || marks.iter().all(|mark| mark.number != number) {
            marks.push(PictureMark { number, page: self.page_count, at: self.text.len() as u64 });
        }
        self.text += &format!("[Picture {number}]");
    }

    /// Names something that is not read. Pages that follow each other, with one reason, become one omission.
    pub fn omit(&mut self, what: Omitted, reason: &str) {
        let reason = shortened(reason);
        let omissions = &mut self.outline.omissions;
        if let Omitted::Pages { first, last } = what
            && let Some(earlier) = omissions.iter_mut().rfind(|earlier| earlier.reason == reason)
            && let Omitted::Pages { last: end, .. } = &mut earlier.what
            && first.checked_sub(1) == Some(*end)
        {
            *end = last;
            return;
        }
        let what = match what {
            Omitted::Other(words) => Omitted::Other(shortened(&words)),
            pages => pages,
        };
        let omission = Omission { what, reason };
        if omissions.contains(&omission) {
            return;
        }
        if omissions.len() < MAX_OMISSIONS {
            omissions.push(omission);
        } else if omissions.len() == MAX_OMISSIONS {
            let reason = format!("only the first {MAX_OMISSIONS} omissions are listed");
            omissions.push(Omission { what: Omitted::Other("further parts".to_owned()), reason });
        }
    }

    /// Says how far the reading has got. Any thread may.
    pub fn progress(&self, done: usize, total: usize) {
        (self.on_progress)(Progress { done, total });
    }

    /// The text, with a form feed between pages, and its outline.
    pub fn finish(self) -> (String, Outline) {
        (self.text, self.outline)
    }
}

fn shortened(words: &str) -> String {
    words[..words.floor_char_boundary(MAX_WORDS_BYTES)].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_pages_merge_by_reason() {
        let mut sink = Sink::new(&|_| {});
        for (page, reason) in [(1, "scan"), (2, "scan"), (2, "damaged"), (3, "scan"), (5, "scan")] {
            sink.omit(Omitted::page(page), reason);
        }
        let found: Vec<_> = sink.finish().1.omissions.into_iter().map(|it| (it.what, it.reason)).collect();
        let expected = [
            (Omitted::Pages { first: 1, last: 3 }, "scan".to_owned()),
            (Omitted::page(2), "damaged".to_owned()),
            (Omitted::page(5), "scan".to_owned()),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_repeated_picture_keeps_its_number_and_each_place() {
        let mut sink = Sink::new(&|_| {});
        let [first, second, again] = [b"a", b"b", b"a"].map(|bytes| sink.picture(bytes));
        sink.page(Label::Slide, &format!("{first} {second}\u{c}12{again}"));
        let (text, outline) = sink.finish();
        assert_eq!(text, "[Picture 1] [Picture 2]\u{c}12[Picture 1]");
        let places: Vec<_> = outline.pictures.iter().map(|mark| (mark.number, mark.page, mark.at)).collect();
        assert_eq!(places, [(1, 1, 0), (2, 1, 12), (1, 2, 26)]);
    }

    #[test]
    fn the_outline_is_bounded_and_the_text_is_whole() {
        let mut sink = Sink::new(&|_| {});
        let text = "x\u{c}".repeat(2 * MAX_PAGES);
        sink.page(Label::Page, &text);
        for number in 0..2 * MAX_OMISSIONS {
            sink.omit(Omitted::Other(number.to_string()), "unknown");
        }
        let (written, outline) = sink.finish();
        assert!(written == text);
        assert_eq!((outline.pages.len(), outline.omissions.len()), (MAX_PAGES, MAX_OMISSIONS + 1));
    }
}
