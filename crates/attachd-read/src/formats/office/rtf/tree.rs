//! RTF's syntax: groups of control words and text.

use attachd_core::Result;

use crate::formats::xml::{MAX_DEPTH, too_deep};

pub(super) enum Item<'a> {
    Word(&'a str, Option<i32>),
    /// In the code page of its font. Its line ends mean nothing.
    Text(&'a [u8]),
    Byte(u8),
    Binary(&'a [u8]),
    Group(Group<'a>),
}

#[derive(Default)]
pub(super) struct Group<'a>(pub(super) Vec<Item<'a>>);

/// Groups that are not closed end with the file.
pub(super) fn parse(mut bytes: &[u8]) -> Result<Group<'_>> {
    let mut outer: Vec<Group<'_>> = Vec::new();
    let mut group = Group::default();
    loop {
        let (text, rest) = bytes.split_at(bytes.iter().position(|byte| b"\\{}".contains(byte)).unwrap_or(bytes.len()));
        if text.iter().any(|byte| !b"\r\n".contains(byte)) {
            group.0.push(Item::Text(text));
        }
        bytes = rest;
        match bytes.split_off_first() {
            Some(b'\\') => group.0.extend(control(&mut bytes)),
            Some(b'{') if outer.len() == MAX_DEPTH => return Err(too_deep()),
            Some(b'{') => outer.push(std::mem::take(&mut group)),
            end => match outer.pop() {
                Some(parent) => {
                    let inner = std::mem::replace(&mut group, parent);
                    group.0.push(Item::Group(inner));
                }
                None if end.is_none() => return Ok(group),
                None => {}
            },
        }
    }
}

/// What follows a backslash.
fn control<'a>(bytes: &mut &'a [u8]) -> Option<Item<'a>> {
    let mut take = |is_part: fn(&u8) -> bool| {
        str::from_utf8(bytes.split_off(..bytes.iter().take_while(|it| is_part(it)).count())?).ok()
    };
    let name = take(u8::is_ascii_alphabetic)?;
    if name.is_empty() {
        let symbol = bytes.split_off(..1)?;
        return Some(match symbol[0] {
            b'\'' => Item::Byte(u8::from_str_radix(str::from_utf8(bytes.split_off(..2)?).ok()?, 16).ok()?),
            b'\\' | b'{' | b'}' => Item::Byte(symbol[0]),
            b'\r' | b'\n' => Item::Word("par", None),
            _ => Item::Word(str::from_utf8(symbol).ok()?, None),
        });
    }
    let sign = usize::from(matches!(bytes, [b'-', b'0'..=b'9', ..]));
    let digits = bytes[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let number =
        str::from_utf8(bytes.split_off(..sign + digits)?).ok()?.parse::<i64>().ok().map(|number| number as i32);
    *bytes = bytes.strip_prefix(b" ").unwrap_or(bytes);
    if name == "bin" {
        return bytes.split_off(..usize::try_from(number?).ok()?.min(bytes.len())).map(Item::Binary);
    }
    Some(Item::Word(name, number))
}

impl<'a> Group<'a> {
    /// Its first control word, which may say what the group is for.
    pub(super) fn name(&self) -> &'a str {
        match self.0.as_slice() {
            [Item::Word("*", _), Item::Word(name, _), ..] | [Item::Word(name, _), ..] => name,
            _ => "",
        }
    }

    /// Whether a reader that does not know its name is to pass over it.
    pub(super) fn is_optional(&self) -> bool {
        matches!(self.0.first(), Some(Item::Word("*", _)))
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = &Self> {
        self.0.iter().filter_map(|item| if let Item::Group(group) = item { Some(group) } else { None })
    }

    /// The first group of this name, at any depth.
    pub(super) fn find(&self, name: &str) -> Option<&Self> {
        self.groups().find_map(|group| if group.name() == name { Some(group) } else { group.find(name) })
    }

    pub(super) fn number(&self, word: &str) -> Option<i32> {
        self.0.iter().find_map(|item| match item {
            Item::Word(name, number) if *name == word => Some(number.unwrap_or(1)),
            _ => None,
        })
    }

    /// The data that it holds, raw or in hexadecimal.
    pub(super) fn data(&self) -> Vec<u8> {
        let mut digits = Vec::new();
        for item in &self.0 {
            match item {
                Item::Binary(bytes) => return bytes.to_vec(),
                Item::Text(text) => {
                    digits.extend(text.iter().filter_map(|&byte| Some(char::from(byte).to_digit(16)? as u8)))
                }
                _ => {}
            }
        }
        digits.chunks_exact(2).map(|pair| pair[0] << 4 | pair[1]).collect()
    }
}
