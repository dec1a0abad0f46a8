//! What is drawn over words and changes their meaning: a line that strikes them out, a box or a colour that
//! hides them, and a link.

use super::{
    geometry::{Area, Extent},
    phrases::Phrase,
    rules::Parallels,
    words::Word,
};

/// Past so many words on a rule's line, or links on a page, there is no text to speak of.
const MAX_LOOKED_AT: usize = 2000;

/// The parser gives no rule that is shorter than this, in points, though a struck digit has one.
pub(super) const SHORT_STROKE: f32 = 8.5;

/// The words in the order of their baselines.
pub(super) struct ByBaseline(Vec<usize>);

impl ByBaseline {
    pub(super) fn new(words: &[Word<'_>]) -> Self {
        let mut order: Vec<usize> = (0..words.len()).collect();
        order.sort_by(|&a, &b| words[a].baseline.total_cmp(&words[b].baseline));
        Self(order)
    }

    fn within<'a>(&'a self, words: &'a [Word<'_>], baselines: Extent) -> impl Iterator<Item = usize> {
        let first = self.0.partition_point(|&word| words[word].baseline < baselines.start);
        self.0[first..]
            .iter()
            .copied()
            .take_while(move |&word| words[word].baseline <= baselines.end)
            .take(MAX_LOOKED_AT)
    }
}

/// Marks the words that a rule runs through, and takes those rules away. A chart's grid line runs far past its label.
pub(super) fn strike(words: &mut [Word<'_>], order: &ByBaseline, level: &mut Parallels) {
    const LARGEST_TEXT: f32 = 30.0;
    let mut looked_at = 0;
    level.0.retain(|rule| {
        looked_at += 1;
        let is_crossed = |&index: &usize| {
            let word = &words[index];
            let height = (word.baseline - rule.at) / word.size();
            (0.15..=0.5).contains(&height) && word.x.overlap(rule.extent) > 0.55 * word.x.length()
        };
        if looked_at > MAX_LOOKED_AT {
            return true;
        }
        let near = Extent { start: rule.at, end: rule.at + 0.5 * LARGEST_TEXT };
        let crossed: Vec<usize> = order.within(words, near).filter(is_crossed).collect();
        let ink: f32 = crossed.iter().map(|&index| words[index].x.length()).sum();
        let is_strike = ink > 0.55 * rule.extent.length();
        if is_strike {
            crossed.into_iter().for_each(|index| words[index].is_struck = true);
        }
        !is_strike
    });
}

/// Whether a page is worth searching for short strokes: it has a short run by itself, which is in another colour than
/// its neighbour, or is a figure next to a figure.
pub(super) fn may_have_short_strike(words: &[Word<'_>]) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    words.windows(2).any(|pair| {
        let (left, right) = (&pair[0], &pair[1]);
        let are_figures =
            || left.text.trim_end_matches(['.', ',']).ends_with(is_digit) && right.text.starts_with(is_digit);
        left.x.length().min(right.x.length()) < SHORT_STROKE
            && !std::ptr::eq(left.run, right.run)
            && (left.baseline - right.baseline).abs() < 0.5
            && right.x.start - left.x.end < 0.6 * left.size()
            && (are_figures() || (left.run.colour != right.run.colour && pair.iter().all(is_wordlike)))
    })
}

/// The brackets around a coloured link are not.
fn is_wordlike(word: &Word<'_>) -> bool {
    word.text.contains(char::is_alphanumeric)
}

/// A phrase that is written over one that was drawn before it.
pub(super) struct Overprint {
    area: Area,
    /// How many words the page drew before it.
    drawn: usize,
}

/// `phrases` are by line, and from left to right.
pub(super) fn overprints(phrases: &[Phrase]) -> Vec<Overprint> {
    let collide = |pair: &&[Phrase]| {
        let size = pair[0].size.min(pair[1].size);
        pair[0].area.x.overlap(pair[1].area.x) > 0.4 * size
            && pair[0].area.y.overlap(pair[1].area.y) > 0.6 * size
            && size > 0.75 * pair[0].size.max(pair[1].size)
    };
    let later = phrases.windows(2).filter(collide).flat_map(|pair| pair.iter().max_by_key(|it| it.drawn.start));
    later.map(|phrase| Overprint { area: phrase.area, drawn: phrase.drawn.start }).take(MAX_LOOKED_AT).collect()
}

/// Marks the words that were whited out and written over. `blanks` are the page's white boxes.
pub(super) fn hide(words: &mut [Word<'_>], overprints: &[Overprint], blanks: &[Area]) {
    let order = ByBaseline::new(words);
    for over in overprints {
        // A larger box is the background of both texts.
        let is_patch = |blank: &&Area| {
            blank.y.has(over.area.y.middle())
                && blank.x.overlap(over.area.x) > 0.0
                && blank.y.length() < 3.0 * over.area.y.length()
        };
        let Some(patch) = blanks.iter().take(MAX_LOOKED_AT).rfind(is_patch) else { continue };
        let is_under = |&index: &usize| words[index].drawn < over.drawn && patch.has_middle_of(words[index].area());
        let under: Vec<usize> = order.within(words, patch.y.grown(4.0)).filter(is_under).collect();
        under.into_iter().for_each(|index| words[index].is_hidden = true);
    }
}

/// Marks the words that are white on bare paper.
pub(super) fn hide_white<'a>(words: &mut [Word<'_>], grounds: &dyn Fn() -> &'a [Area]) {
    let is_white = |word: &&mut Word<'_>| {
        !word.run.is_recognised && word.run.colour.is_some_and(|(red, green, blue)| red.min(green).min(blue) > 0.98)
    };
    for word in words.iter_mut().filter(is_white).take(MAX_LOOKED_AT) {
        let Area { x, y } = word.area();
        word.is_hidden |= !grounds().iter().any(|ground| ground.x.overlap(x) >= 0.0 && ground.y.overlap(y) >= 0.0);
    }
}

/// Puts the words that lie in each of `areas` in its link. Gives the links that have a word.
pub(super) fn link(words: &mut [Word<'_>], order: &ByBaseline, areas: &[Area]) -> Vec<usize> {
    let mut placed = Vec::new();
    for (link, area) in areas.iter().enumerate().take(MAX_LOOKED_AT) {
        let is_inside = |&index: &usize| area.has_middle_of(words[index].area());
        let inside: Vec<usize> = order.within(words, area.y.grown(4.0)).filter(is_inside).collect();
        placed.extend(inside.first().map(|_| link));
        inside.into_iter().for_each(|index| words[index].link = Some(link));
    }
    placed
}
