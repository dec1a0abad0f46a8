//! Places on a page, in points, as its text is read: `x` grows to the right and `y` downwards.

use pdfboss_core::Rect;
use pdfboss_text::TextSpan;
use unicode_normalization::char::is_combining_mark;

/// A stretch of one axis.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Extent {
    pub(super) start: f32,
    pub(super) end: f32,
}

impl Extent {
    pub(super) fn between(a: f32, b: f32) -> Self {
        Self { start: a.min(b), end: a.max(b) }
    }

    pub(super) fn length(self) -> f32 {
        self.end - self.start
    }

    pub(super) fn middle(self) -> f32 {
        self.start.midpoint(self.end)
    }

    pub(super) fn has(self, at: f32) -> bool {
        self.start <= at && at <= self.end
    }

    /// Negative for the gap between two that do not meet.
    pub(super) fn overlap(self, other: Self) -> f32 {
        self.end.min(other.end) - self.start.max(other.start)
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub(super) fn grown(self, by: f32) -> Self {
        Self { start: self.start - by, end: self.end + by }
    }

    pub(super) fn around(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().reduce(Self::union).unwrap_or(Self { start: 0.0, end: 0.0 })
    }

    /// What `all` cover, in order. Those that are less than `gap` apart become one.
    pub(super) fn merged(all: impl IntoIterator<Item = Self>, gap: f32) -> Vec<Self> {
        let mut all: Vec<Self> = all.into_iter().collect();
        all.sort_by(|a, b| a.start.total_cmp(&b.start));
        all.dedup_by(|next, last| {
            let joins = next.start - last.end < gap;
            if joins {
                *last = last.union(*next);
            }
            joins
        });
        all
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Area {
    pub(super) x: Extent,
    pub(super) y: Extent,
}

impl Area {
    pub(super) fn around(all: impl IntoIterator<Item = Self>) -> Self {
        let union = |a: Self, b: Self| Self { x: a.x.union(b.x), y: a.y.union(b.y) };
        all.into_iter().reduce(union).unwrap_or(Self { x: Extent::around([]), y: Extent::around([]) })
    }

    pub(super) fn has_middle_of(self, other: Self) -> bool {
        self.x.has(other.x.middle()) && self.y.has(other.y.middle())
    }
}

/// The way that text runs on the unturned page.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Direction {
    Right,
    Up,
    Left,
    /// Also that of vertical Chinese and Japanese, whose lines go from right to left.
    Down,
}

impl Direction {
    /// `None` for slanting text, such as a watermark.
    pub(super) fn of(span: &TextSpan) -> Option<Self> {
        let (across, up) = ((span.end_x - span.x).abs(), (span.end_y - span.y).abs());
        if across.min(up) > 0.2 * across.max(up) && !span.text.contains(is_combining_mark) {
            return None;
        }
        Some(match span.rotate {
            _ if span.vertical => Self::Down,
            90 => Self::Up,
            180 => Self::Left,
            270 => Self::Down,
            _ => Self::Right,
        })
    }

    /// A point of the PDF's own space, for a reader of text that runs this way.
    pub(super) fn point(self, x: f32, y: f32) -> (f32, f32) {
        match self {
            Self::Right => (x, -y),
            Self::Up => (y, x),
            Self::Left => (-x, y),
            Self::Down => (-y, -x),
        }
    }

    /// The opposite of [`Self::area`].
    pub(super) fn rect(self, Area { x, y }: Area) -> Rect {
        // Each of these turns is its own inverse.
        let ((x0, y0), (x1, y1)) = (self.point(x.start, y.start), self.point(x.end, y.end));
        Rect { x0, y0, x1, y1 }
    }

    pub(super) fn area(self, rect: Rect) -> Area {
        let (a, b) = (self.point(rect.x0, rect.y0), self.point(rect.x1, rect.y1));
        Area { x: Extent::between(a.0, b.0), y: Extent::between(a.1, b.1) }
    }
}

pub(super) fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    let mut values: Vec<f32> = values.into_iter().collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f32::total_cmp).1)
}
