//! Places on a page, in points, as its text is read: `x` grows to the right and `y` downwards.

use serde::{Deserialize, Serialize};

/// An `x` and a `y`.
pub(crate) type Point = (f32, f32);

/// A stretch of one axis.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub(crate) start: f32,
    pub(crate) end: f32,
}

impl Extent {
    pub(crate) fn between(a: f32, b: f32) -> Self {
        Self { start: a.min(b), end: a.max(b) }
    }

    pub(crate) fn length(self) -> f32 {
        self.end - self.start
    }

    pub(crate) fn middle(self) -> f32 {
        self.start.midpoint(self.end)
    }

    pub(crate) fn has(self, at: f32) -> bool {
        self.start <= at && at <= self.end
    }

    /// Negative for the gap between two that do not meet.
    pub(crate) fn overlap(self, other: Self) -> f32 {
        self.end.min(other.end) - self.start.max(other.start)
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub(crate) fn moved(self, by: f32) -> Self {
        Self { start: self.start + by, end: self.end + by }
    }

    pub(crate) fn scaled(self, by: f32) -> Self {
        Self { start: self.start * by, end: self.end * by }
    }

    pub(crate) fn grown(self, by: f32) -> Self {
        Self { start: self.start - by, end: self.end + by }
    }

    pub(crate) fn around(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().reduce(Self::union).unwrap_or(Self { start: 0.0, end: 0.0 })
    }

    /// What `all` cover, in order. Those that are less than `gap` apart become one.
    pub(crate) fn merged(all: impl IntoIterator<Item = Self>, gap: f32) -> Vec<Self> {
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

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Area {
    pub(crate) x: Extent,
    pub(crate) y: Extent,
}

impl Area {
    /// From two opposite corners.
    pub(crate) fn between(a: Point, b: Point) -> Self {
        Self { x: Extent::between(a.0, b.0), y: Extent::between(a.1, b.1) }
    }

    pub(crate) fn around(all: impl IntoIterator<Item = Self>) -> Self {
        let union = |a: Self, b: Self| Self { x: a.x.union(b.x), y: a.y.union(b.y) };
        all.into_iter().reduce(union).unwrap_or(Self { x: Extent::around([]), y: Extent::around([]) })
    }

    pub(crate) fn has_middle_of(self, other: Self) -> bool {
        self.x.has(other.x.middle()) && self.y.has(other.y.middle())
    }
}

/// The way that text runs on the unturned page.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Direction {
    Right,
    Up,
    Left,
    /// Also that of vertical Chinese and Japanese, whose lines go from right to left.
    Down,
}

impl Direction {
    pub(crate) fn opposite(self) -> Self {
        self.across().across()
    }

    /// A quarter turn to the left.
    pub(crate) fn across(self) -> Self {
        match self {
            Self::Right => Self::Up,
            Self::Up => Self::Left,
            Self::Left => Self::Down,
            Self::Down => Self::Right,
        }
    }

    /// A point of the page, for a reader of text that runs this way.
    pub(crate) fn point(self, (x, y): Point) -> Point {
        match self {
            Self::Right => (x, y),
            Self::Up => (-y, x),
            Self::Left => (-x, -y),
            Self::Down => (y, -x),
        }
    }

    /// An area of the page, for a reader of text that runs this way.
    pub(crate) fn area(self, Area { x, y }: Area) -> Area {
        Area::between(self.point((x.start, y.start)), self.point((x.end, y.end)))
    }

    /// The opposite of [`Self::area`].
    pub(crate) fn on_page(self, area: Area) -> Area {
        match self {
            Self::Up => Self::Down.area(area),
            Self::Down => Self::Up.area(area),
            Self::Right | Self::Left => self.area(area),
        }
    }
}

pub(crate) fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    let mut values: Vec<f32> = values.into_iter().collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f32::total_cmp).1)
}
