//! The ink that an engine has passed over. It tells nothing of that itself, and is sure of all the rest.

use super::{
    Line, Word,
    blobs::{self, Blob},
    page::{INK, Page},
    print,
};
use crate::layout::{Area, Direction, median};

/// What stands for a word that was not read.
const LOST_WORD: &str = "…";
/// Ink is writing if its height is this share of a line's. The rest is specks and drawings.
const HEIGHTS: std::ops::Range<f32> = 0.35..1.6;
/// The least share of a gap between two words that a lost one fills, and the least width of that gap, in heights.
const LEAST_FILL: f32 = 0.4;
const LEAST_GAP: f32 = 1.0;
/// A wider gap parts columns.
const WIDEST_GAP: f32 = 8.0;

pub(super) struct Missed {
    /// With only that ink.
    pub(super) page: Page,
    blobs: Vec<Blob>,
}

impl Missed {
    pub(super) fn by(lines: &[Line], page: &Page) -> Self {
        let page = page.without(lines.iter().flat_map(|line| &line.words).map(|word| word.area));
        let mut blobs = blobs::of(&page.pixels, |value| value < INK);
        if let Some(height) = median(lines.iter().map(|line| line.direction.area(line.area()).y.length())) {
            blobs.retain(|blob| HEIGHTS.contains(&(blob.area.y.length() / height)));
        }
        Self { page, blobs }
    }

    pub(super) fn letters(&self) -> usize {
        print::letters(&self.blobs).len()
    }

    /// Puts a doubtful mark wherever it stands between two words.
    pub(super) fn mark_in(&self, lines: &mut [Line]) {
        for index in 0..lines.len() {
            let direction = lines[index].direction;
            let next = lines.get(index + 1).and_then(|line| line.words.first()).map(|word| word.area);
            let areas: Vec<Area> = lines[index].words.iter().map(|word| word.area).chain(next).collect();
            for (before, pair) in areas.windows(2).enumerate().rev() {
                if let Some(area) = self.between(pair[0], pair[1], direction) {
                    let lost = Word { text: LOST_WORD.to_owned(), area, confidence: 0.0, is_doubtful: true };
                    lines[index].words.insert(before + 1, lost);
                }
            }
        }
    }

    fn between(&self, before: Area, after: Area, direction: Direction) -> Option<Area> {
        let (before, after) = (direction.area(before), direction.area(after));
        let (height, gap) = (before.y.length().max(after.y.length()), before.x.end..after.x.start);
        let width = gap.end - gap.start;
        if before.y.overlap(after.y) <= 0.0 || !(LEAST_GAP..WIDEST_GAP).contains(&(width / height)) {
            return None;
        }
        let is_inside =
            |it: &Area| gap.contains(&it.x.middle()) && (before.y.start..before.y.end).contains(&it.y.middle());
        let inside: Vec<Area> = self.blobs.iter().map(|blob| direction.area(blob.area)).filter(is_inside).collect();
        let is_filled = inside.iter().map(|it| it.x.length()).sum::<f32>() >= LEAST_FILL * width;
        is_filled.then(|| direction.on_page(Area::around(inside)))
    }
}
