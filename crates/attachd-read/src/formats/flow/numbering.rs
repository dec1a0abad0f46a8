//! The numbers of paragraphs, such as "7.2" and "(b)".

use super::symbols::{Font, shown};

pub(crate) const LEVELS: usize = 10;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Numerals {
    #[default]
    Decimal,
    /// 01, 02.
    Padded,
    /// 1st, 2nd.
    Ordinal,
    /// One, Two.
    Words,
    /// First, Second.
    OrdinalWords,
    /// These in turn, and then each twice.
    Letters(&'static str),
    LowerRoman,
    UpperRoman,
    Chinese,
    Bullet,
    Blank,
}

impl Numerals {
    pub(crate) const LOWER: Self = Self::Letters("abcdefghijklmnopqrstuvwxyz");
    pub(crate) const UPPER: Self = Self::Letters("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    pub(crate) const CIRCLED: Self = Self::Letters("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳");

    /// Those of which this is the first, as HTML and OpenDocument name them.
    pub(crate) fn starting_with(first: &str) -> Self {
        match first {
            "" => Self::Blank,
            "a" => Self::LOWER,
            "A" => Self::UPPER,
            "i" => Self::LowerRoman,
            "I" => Self::UpperRoman,
            _ => Self::Decimal,
        }
    }

    pub(crate) fn write(self, number: u32) -> String {
        const WORDS: &str = "One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve Thirteen Fourteen Fifteen \
                             Sixteen Seventeen Eighteen Nineteen Twenty";
        const ORDINALS: &str = "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth Eleventh Twelfth \
                                Thirteenth Fourteenth Fifteenth Sixteenth Seventeenth Eighteenth Nineteenth Twentieth";
        let index = (number as usize).checked_sub(1).filter(|index| *index < 3999);
        let written = index.and_then(|index| match self {
            Self::Padded => Some(format!("{number:02}")),
            Self::Ordinal => Some(format!("{number}{}", ordinal_ending(number))),
            Self::Words => WORDS.split(' ').nth(index).map(str::to_owned),
            Self::OrdinalWords => ORDINALS.split(' ').nth(index).map(str::to_owned),
            Self::Letters(letters) => {
                let count = letters.chars().count();
                letters.chars().nth(index % count).map(|letter| letter.to_string().repeat(1 + index / count))
            }
            Self::LowerRoman => Some(roman(number).to_lowercase()),
            Self::UpperRoman => Some(roman(number)),
            Self::Chinese => chinese(number),
            Self::Decimal | Self::Bullet | Self::Blank => None,
        });
        match self {
            Self::Bullet | Self::Blank => String::new(),
            _ => written.unwrap_or_else(|| number.to_string()),
        }
    }
}

fn ordinal_ending(number: u32) -> &'static str {
    match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    }
}

fn roman(number: u32) -> String {
    let digit = |value: u32, [one, five, ten]: [&str; 3]| match value % 10 {
        9 => [one, ten].concat(),
        4 => [one, five].concat(),
        other => five.repeat(other as usize / 5) + &one.repeat(other as usize % 5),
    };
    let places = [(1000, ["M", "", ""]), (100, ["C", "D", "M"]), (10, ["X", "L", "C"]), (1, ["I", "V", "X"])];
    places.into_iter().map(|(unit, letters)| digit(number / unit, letters)).collect()
}

fn chinese(number: u32) -> Option<String> {
    const DIGITS: [&str; 10] = ["", "一", "二", "三", "四", "五", "六", "七", "八", "九"];
    let units = DIGITS[number as usize % 10];
    Some(match number / 10 {
        0 => units.to_owned(),
        1 => format!("十{units}"),
        tens => format!("{}十{units}", DIGITS.get(tens as usize)?),
    })
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Level {
    pub(crate) numerals: Numerals,
    /// Such as "%1.%2", in which each figure stands for the number at that level.
    pub(crate) pattern: String,
    /// That of a bullet.
    pub(crate) font: Font,
    pub(crate) start: u32,
    /// All the levels in its label are written in figures.
    pub(crate) is_legal: bool,
    /// Only so many of the outermost levels start it anew. Otherwise all that are above it do.
    pub(crate) restarted_by: Option<usize>,
}

/// The label for a bullet. A tick, a cross or a box's state is a part of what the item says.
pub(crate) fn bullet(glyph: &str, font: Font) -> String {
    let glyph = glyph.trim();
    // Of all symbol fonts, only Wingdings has bullets at these codes.
    let font = if font == Font::Letters && glyph.contains(|c| ('\u{f0fb}'..='\u{f0fe}').contains(&c)) {
        Font::named("Wingdings")
    } else {
        font
    };
    // Office offers this shadowed box as an ornament.
    let is_ornament = matches!(glyph, "q" | "\u{f071}");
    match shown(glyph, font).as_ref() {
        state @ ("☐" | "☑" | "☒" | "✓" | "✔" | "✗" | "✘" | "✅" | "❌") if !is_ornament => {
            format!("- {state}")
        }
        _ => "-".to_owned(),
    }
}

/// How far one list has got.
#[derive(Debug, Clone, Default)]
pub(crate) struct Counter {
    numbers: [Option<u32>; LEVELS],
    /// What the next number at each level is set to be.
    restarts: [Option<u32>; LEVELS],
}

impl Counter {
    pub(crate) fn restart(&mut self, depth: usize, number: u32) {
        self.restarts[depth.min(LEVELS - 1)] = Some(number);
    }

    /// Counts a paragraph, and gives its label.
    pub(crate) fn next(&mut self, levels: &[Level], depth: usize) -> String {
        let depth = depth.min(LEVELS - 1);
        let Some(own) = levels.get(depth) else { return "-".to_owned() };
        let following = self.numbers[depth].map_or(own.start, |number| number.saturating_add(1));
        self.numbers[depth] = Some(self.restarts[depth].take().unwrap_or(following));
        for (number, level) in self.numbers.iter_mut().zip(levels).skip(depth + 1) {
            if level.restarted_by.is_none_or(|outermost| depth < outermost) {
                *number = None;
            }
        }
        if own.numerals == Numerals::Bullet {
            return bullet(&own.pattern, own.font);
        }
        let mut label = own.pattern.clone();
        for (index, level) in levels.iter().enumerate().take(depth + 1).rev() {
            let number = *self.numbers[index].get_or_insert_with(|| self.restarts[index].take().unwrap_or(level.start));
            let numerals =
                if own.is_legal && level.numerals != Numerals::Padded { Numerals::Decimal } else { level.numerals };
            label = label.replace(&format!("%{}", index + 1), &numerals.write(number));
        }
        label.trim().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numerals_are_written_as_word_writes_them() {
        let cases = [
            (Numerals::UpperRoman, 1994, "MCMXCIV"),
            (Numerals::LOWER, 28, "bb"),
            (Numerals::Ordinal, 112, "112th"),
            (Numerals::OrdinalWords, 20, "Twentieth"),
            (Numerals::Words, 21, "21"),
            (Numerals::Chinese, 23, "二十三"),
            (Numerals::LowerRoman, 0, "0"),
        ];
        for (numerals, number, expected) in cases {
            assert_eq!(numerals.write(number), expected);
        }
    }
}
