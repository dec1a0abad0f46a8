//! Straightens a page by its ink: the right view of it is that in which its rows and its columns are sharpest.

use image::GrayImage;
use imageproc::geometric_transformations::Projection;

use super::page::INK;
use crate::layout::Point;

const MAX_POINTS: usize = 12_000;
/// Each search goes so many steps to both sides of the best so far. The angles are in degrees.
const TURNS: [(i16, f32); 3] = [(45, 1.0), (5, 0.2), (5, 0.04)];
const FANS: [(i16, f32); 3] = [(7, 0.6), (3, 0.15), (2, 0.05)];
/// A page is turned only if that makes it this much sharper, since a few words are as sharp at many angles. It is
/// taken to be in perspective only at that.
const LEAST_TURN_GAIN: f32 = 1.04;
const LEAST_FAN_GAIN: f32 = 1.2;
/// Less ink than this cannot show a perspective.
const LEAST_FAN_POINTS: usize = 4000;
/// The rows into which the ink is counted are so many pixels high.
const ROW_PIXELS: f32 = 3.0;

/// A sample of a page's ink, around the page's middle.
struct Ink {
    points: Vec<Point>,
    /// No point is further from the middle, however it is turned.
    reach: f32,
}

/// Straight lines that meet far away, as a page's rows do in perspective.
#[derive(Clone, Copy, Default)]
struct Fan {
    /// The slope of the middle one, clockwise.
    degrees: f32,
    /// How much more those at half the ink's reach slope.
    spread: f32,
}

/// What follows `flattening` to make the rows level and the columns upright.
pub(super) fn straightening(even: &GrayImage, flattening: Projection) -> Projection {
    let middle = flattening * (even.width() as f32 / 2.0, even.height() as f32 / 2.0);
    let centring = Projection::translate(-middle.0, -middle.1);
    let count = even.iter().filter(|&&value| value < INK).count();
    let inked = even.enumerate_pixels().filter(|(.., value)| value[0] < INK).step_by(count.div_ceil(MAX_POINTS).max(1));
    let points = inked.map(|(x, y, _)| centring * (flattening * (x as f32, y as f32))).collect();
    let ink = Ink { points, reach: (even.width() + even.height()) as f32 / 2.0 };

    let turning = Projection::rotate(-ink.turn().to_radians());
    let upright = ink.moved(|point| turning * point);
    let (rows, columns) = (upright.fan(), upright.moved(|(x, y)| (y, x)).fan());
    let ((row_slope, across), (column_slope, down)) = (rows.terms(ink.reach), columns.terms(ink.reach));
    let unfanning = Projection::from_matrix([1.0, -column_slope, 0.0, -row_slope, 1.0, 0.0, across, down, 1.0]);
    let turned = centring.and_then(turning);
    unfanning.map_or(turned, |unfanning| turned.and_then(unfanning)).and_then(centring.invert())
}

impl Fan {
    /// The line through `(x, y)` is that through `(0, (y - slope * x) / (1 + nearness * x))`.
    fn terms(self, reach: f32) -> (f32, f32) {
        (self.degrees.to_radians().tan(), self.spread.to_radians() / (reach / 2.0))
    }
}

impl Ink {
    fn moved(&self, by: impl Fn(Point) -> Point) -> Self {
        Self { points: self.points.iter().copied().map(by).collect(), reach: self.reach }
    }

    /// Clockwise, in degrees, within an eighth of a turn.
    fn turn(&self) -> f32 {
        let sharpness = |degrees: f32| {
            let (sine, cosine) = degrees.to_radians().sin_cos();
            self.sharpness(|(x, y)| y * cosine - x * sine) + self.sharpness(|(x, y)| x * cosine + y * sine)
        };
        let mut best = (0.0, LEAST_TURN_GAIN * sharpness(0.0));
        for search in TURNS {
            best = around(best.0, search).map(|it| (it, sharpness(it))).fold(best, sharper);
        }
        best.0
    }

    /// That of the rows.
    fn fan(&self) -> Fan {
        if self.points.len() < LEAST_FAN_POINTS {
            return Fan::default();
        }
        let sharpness = |fan: Fan| {
            let (slope, nearness) = fan.terms(self.reach);
            self.sharpness(|(x, y)| (y - slope * x) / (1.0 + nearness * x))
        };
        let mut best = (Fan::default(), sharpness(Fan::default()));
        let least = LEAST_FAN_GAIN * best.1;
        for search in FANS {
            let Fan { degrees, spread } = best.0;
            let fans = around(degrees, search)
                .flat_map(|degrees| around(spread, search).map(move |spread| Fan { degrees, spread }));
            best = fans.map(|fan| (fan, sharpness(fan))).fold(best, sharper);
        }
        if best.1 > least { best.0 } else { Fan::default() }
    }

    /// How much the ink changes from row to row, where `row_of` gives a point's row in pixels from the middle one.
    fn sharpness(&self, row_of: impl Fn(Point) -> f32) -> f32 {
        let last = 2.0 * self.reach / ROW_PIXELS;
        let mut ink = vec![0.0_f32; last as usize + 2];
        for &point in &self.points {
            // A point is shared between two rows, or the pixels' own grid would be sharp.
            let place = ((row_of(point) + self.reach) / ROW_PIXELS).clamp(0.0, last);
            let row = place as usize;
            ink[row] += 1.0 - (place - row as f32);
            ink[row + 1] += place - row as f32;
        }
        ink.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum()
    }
}

fn around(middle: f32, (steps, step): (i16, f32)) -> impl Iterator<Item = f32> {
    (-steps..=steps).map(move |number| middle + f32::from(number) * step)
}

fn sharper<T>(best: (T, f32), other: (T, f32)) -> (T, f32) {
    if other.1 > best.1 { other } else { best }
}
