//! Styles and fonts.

use super::{
    super::compound::{u16_at, utf16},
    file::{File, Table, take_string},
    formatting::{Characters, ParagraphFormat},
};
use crate::formats::flow::symbols::Font;

const MAX_PARENTS: usize = 16;

#[derive(Default)]
struct Style<'a> {
    parent: Option<usize>,
    /// From 0.
    heading_level: Option<usize>,
    paragraph: &'a [u8],
    characters: &'a [u8],
}

pub(super) struct Styles<'a> {
    styles: Vec<Style<'a>>,
    fonts: Vec<Font>,
}

/// Takes bytes that begin with their length, and are padded to an even one.
fn take_sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let sized = &bytes.split_off(..2 + u16_at(bytes, 0)?)?[2..];
    *bytes = bytes.get(sized.len() % 2..).unwrap_or_default();
    Some(sized)
}

fn style(stored: &[u8], fixed_length: usize) -> Option<Style<'_>> {
    const TITLE: usize = 62;
    let (built_in, second) = (u16_at(stored, 0)? & 0xfff, u16_at(stored, 2)?);
    let mut rest = stored.get(fixed_length..)?;
    take_string(&mut rest)?;
    rest.split_off(..2)?;
    let paragraph = match second & 15 {
        1 => take_sized(&mut rest)?.get(2..)?,
        2 => &[],
        _ => return None,
    };
    let heading_level = if built_in == TITLE { Some(0) } else { built_in.checked_sub(1).filter(|level| *level < 9) };
    Some(Style {
        parent: Some(second >> 4),
        heading_level,
        paragraph,
        characters: take_sized(&mut rest).unwrap_or_default(),
    })
}

impl<'a> Styles<'a> {
    pub(super) fn read(file: File<'a>) -> Self {
        const NAME_AT: usize = 39;
        let mut table = file.table(Table::Styles);
        let fixed_length = take_sized(&mut table).and_then(|head| u16_at(head, 2)).unwrap_or(10);
        let styles = std::iter::from_fn(|| Some(style(take_sized(&mut table)?, fixed_length).unwrap_or_default()));
        let mut table = file.table(Table::Fonts).get(4..).unwrap_or_default();
        let fonts = std::iter::from_fn(|| {
            let length = *table.split_off_first()?;
            let name = utf16(table.split_off(..usize::from(length))?.get(NAME_AT..).unwrap_or_default());
            Some(Font::named(name.split('\0').next()?))
        });
        Self { styles: styles.collect(), fonts: fonts.collect() }
    }

    pub(super) fn font(&self, index: usize) -> Font {
        self.fonts.get(index).copied().unwrap_or_default()
    }

    /// A style's parents, and then itself.
    fn chain(&self, index: usize) -> impl Iterator<Item = &Style<'a>> {
        let upward = std::iter::successors(self.styles.get(index), |style| self.styles.get(style.parent?));
        upward.take(MAX_PARENTS).collect::<Vec<_>>().into_iter().rev()
    }

    pub(super) fn paragraph(&self, index: usize) -> ParagraphFormat {
        let mut format = ParagraphFormat::default();
        for style in self.chain(index) {
            format.outline_level = style.heading_level.or(format.outline_level);
            format.apply(style.paragraph, &[]);
        }
        format
    }

    pub(super) fn characters(&self, paragraph_style: usize, own: &[u8]) -> Characters {
        let mut characters = Characters::default();
        for style in
            [Some(paragraph_style), Characters::style_in(own)].into_iter().flatten().flat_map(|it| self.chain(it))
        {
            characters.apply(style.characters);
        }
        characters.apply(own);
        characters
    }
}
