//! The words that make a figure larger, such as "million".

/// Each is followed by no further letter, unless it ends in a star.
const WORDS: [(i32, &str); 8] = [
    (6, "百万* 百萬* million* millón millones milhão milhões milion* miljoen* миллион* млн mio mn mm m"),
    (9, "十亿* billion billions milliard* miliard* miljard* миллиард* млрд mrd bn b"),
    (12, "trillion* 兆* tn"),
    (3, "thousand* tausend* milliers miles тысяч* тыс tsd teur 千* k"),
    (4, "万* 萬*"),
    (5, "lakh*"),
    (7, "crore*"),
    (8, "亿* 億* 억*"),
];
/// They are also units, or other words.
const UNSURE: [&str; 5] = ["m", "mm", "b", "k", "miles"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Scale {
    pub(super) power: i32,
    pub(super) is_sure: bool,
}

/// The one that a text begins with.
pub(super) fn at(text: &str) -> Option<Scale> {
    const LONGEST_BYTES: usize = 24;
    let head = &text[..text.floor_char_boundary(LONGEST_BYTES)];
    let word = &head[..head.find(|letter: char| !letter.is_alphabetic()).unwrap_or(head.len())];
    if word.is_empty() {
        return None;
    }
    let word = word.to_lowercase();
    let is_it = |known: &str| known.strip_suffix('*').map_or(known == word, |start| word.starts_with(start));
    let (power, _) = WORDS.iter().find(|(_, words)| words.split(' ').any(is_it))?;
    Some(Scale { power: *power, is_sure: !UNSURE.contains(&word.as_str()) })
}

/// The powers that a page gives for its tables, as in "(in millions)". Such a word follows no figure.
pub(super) fn declared(page: &str) -> Vec<i32> {
    let mut powers = Vec::from_iter(["000s", "'000", "’000", "$000"].iter().any(|it| page.contains(it)).then_some(3));
    let mut follows_figure = false;
    for word in page.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let scale = (!follows_figure).then(|| at(word)).flatten().filter(|it| it.is_sure);
        powers.extend(scale.map(|it| it.power).filter(|power| !powers.contains(power)));
        follows_figure = word.ends_with(char::is_numeric);
    }
    powers
}
