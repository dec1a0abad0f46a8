//! The colour of letters, and of what is behind them.

/// Red, green and blue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Colour(pub(crate) [u8; 3]);

/// Letters cannot be told from a ground that differs by no more in any of the three.
const UNSEEN_DIFFERENCE: u8 = 10;
/// With less between the strongest and the weakest of the three, a colour is a grey.
const LEAST_TINT: u8 = 16;
/// Each name holds up to this angle on the colour wheel.
const HUES: [(f32, &str); 8] = [
    (14.0, "red"),
    (42.0, "orange"),
    (70.0, "yellow"),
    (170.0, "green"),
    (255.0, "blue"),
    (300.0, "purple"),
    (340.0, "pink"),
    (360.0, "red"),
];

impl Colour {
    pub(crate) const BLACK: Self = Self([0; 3]);
    pub(crate) const WHITE: Self = Self([255; 3]);
    pub(crate) const YELLOW: Self = Self([255, 255, 0]);

    /// From `RRGGBB`, after any `#` or opacity.
    pub(crate) fn hex(digits: &str) -> Option<Self> {
        let digits = Some(digits.trim_start_matches('#')).filter(|it| matches!(it.len(), 6 | 8))?;
        Some(Self::of_number(u32::from_str_radix(digits, 16).ok()?))
    }

    /// From `0xRRGGBB`.
    pub(crate) const fn of_number(number: u32) -> Self {
        let [_, red, green, blue] = number.to_be_bytes();
        Self([red, green, blue])
    }

    /// From its name in CSS, in any letter case.
    pub(crate) fn named(name: &str) -> Option<Self> {
        cssparser::color::parse_named_color(name).ok().map(|channels| Self(channels.into()))
    }

    /// Moved towards white by a share up to 1, or towards black by one down to -1.
    pub(crate) fn tinted(self, tint: f32) -> Self {
        let end = if tint > 0.0 { 255.0 } else { 0.0 };
        Self(self.0.map(|channel| (f32::from(channel) + tint.abs() * (end - f32::from(channel))).round() as u8))
    }

    pub(crate) fn is_like(self, other: Self) -> bool {
        self.0.iter().zip(other.0).all(|(own, other)| own.abs_diff(other) <= UNSEEN_DIFFERENCE)
    }

    pub(crate) fn is_grey(self) -> bool {
        let (weakest, strongest) = self.extremes();
        strongest - weakest < LEAST_TINT
    }

    fn extremes(self) -> (u8, u8) {
        let [red, green, blue] = self.0;
        (red.min(green).min(blue), red.max(green).max(blue))
    }

    /// What a person would call it.
    pub(crate) fn name(self) -> &'static str {
        const DARK: u8 = 64;
        let (weakest, strongest) = self.extremes();
        if self.is_grey() {
            return if strongest < DARK { "black" } else { "grey" };
        }
        let [red, green, blue] = self.0.map(|channel| f32::from(channel - weakest) / f32::from(strongest - weakest));
        let sixths = match self.0.iter().position(|&channel| channel == strongest) {
            Some(0) => green - blue,
            Some(1) => 2.0 + blue - red,
            _ => 4.0 + red - green,
        };
        let angle = (60.0 * sixths).rem_euclid(360.0);
        HUES.iter().find(|(end, _)| angle <= *end).map_or("red", |(_, name)| name)
    }
}
