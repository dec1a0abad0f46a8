//! Word's fields. Each has an instruction, which is not seen, and mostly a result, which is.

use std::rc::Rc;

use super::{
    Look, Paragraph,
    symbols::{self, Font},
};

const MAX_OPEN: usize = 64;

#[derive(Default)]
struct Field {
    instruction: String,
    has_result: bool,
    link: Option<Rc<str>>,
    /// The state of a form's box or list, which is shown in place of any result.
    state: Option<String>,
}

/// The fields that have begun and not ended.
#[derive(Default)]
pub(crate) struct Fields(Vec<Field>);

pub(crate) fn checkbox(is_checked: bool) -> &'static str {
    if is_checked { "☒" } else { "☐" }
}

impl Fields {
    pub(crate) fn begin(&mut self) {
        if self.0.len() < MAX_OPEN {
            self.0.push(Field::default());
        }
    }

    pub(crate) fn instruct(&mut self, text: &str) {
        if let Some(field) = self.0.last_mut() {
            field.instruction += text;
        }
    }

    pub(crate) fn set_state(&mut self, state: &str) {
        if let Some(field) = self.0.last_mut() {
            field.state = Some(state.to_owned());
        }
    }

    /// The result follows.
    pub(crate) fn separate(&mut self) {
        if let Some(field) = self.0.last_mut() {
            field.has_result = true;
            field.link = address(&field.instruction).map(Rc::from);
        }
    }

    /// Ends a field, and adds what it shows if it has no stored result.
    pub(crate) fn end(&mut self, paragraph: &mut Paragraph, look: &Look) {
        let Some(field) = self.0.pop().filter(|_| self.is_showing()) else { return };
        let look = Look { font: Font::Letters, ..look.clone() };
        match field.state {
            Some(state) => paragraph.push(&state, &look),
            None if !field.has_result => paragraph.push(&worked_out(&field.instruction).unwrap_or_default(), &look),
            None => {}
        }
    }

    /// Whether text that comes now is seen.
    pub(crate) fn is_showing(&self) -> bool {
        self.0.iter().all(|field| field.has_result && field.state.is_none())
    }

    /// Adds text to the paragraph, or to the instruction that it is part of.
    pub(crate) fn push(&mut self, text: &str, look: &Look, paragraph: &mut Paragraph) {
        if !self.is_showing() {
            return self.instruct(text);
        }
        match self.0.iter().rev().find_map(|field| field.link.clone()) {
            Some(link) => paragraph.push(text, &Look { link: Some(link), ..look.clone() }),
            None => paragraph.push(text, look),
        }
    }
}

/// The words of an instruction. One in quotation marks may have spaces.
fn arguments(instruction: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for (index, piece) in instruction.split('"').enumerate() {
        if index % 2 == 1 {
            words.push(piece);
        } else {
            words.extend(piece.split_whitespace());
        }
    }
    words
}

/// `None` for a link within the document.
fn address(instruction: &str) -> Option<String> {
    match arguments(instruction).as_slice() {
        [name, address, rest @ ..] if name.eq_ignore_ascii_case("HYPERLINK") && !address.starts_with(['\\', '#']) => {
            let anchor = rest.windows(2).find(|pair| pair[0] == "\\l").map(|pair| format!("#{}", pair[1]));
            Some(address.replace("\\\\", "\\") + &anchor.unwrap_or_default())
        }
        _ => None,
    }
}

/// What the fields show that Word works out each time.
fn worked_out(instruction: &str) -> Option<String> {
    let words = arguments(instruction);
    match words.first()?.to_ascii_uppercase().as_str() {
        "SYMBOL" => {
            let code = words.get(1)?;
            let code = code.strip_prefix("0x").map_or_else(|| code.parse(), |hex| u32::from_str_radix(hex, 16)).ok()?;
            match words.windows(2).find(|pair| pair[0] == "\\f").map_or(Font::Letters, |pair| Font::named(pair[1])) {
                Font::Letters => char::from_u32(code).map(String::from),
                font => Some(symbols::shown(&symbols::stored(code).to_string(), font).into_owned()),
            }
        }
        "MACROBUTTON" | "GOTOBUTTON" => Some(words.get(2..)?.join(" ")),
        "FORMCHECKBOX" => Some("[checkbox]".to_owned()),
        "EQ" => Some(format!("[Formula: {}]", instruction.trim()[2..].trim())),
        "AUTONUM" | "AUTONUMLGL" | "AUTONUMOUT" | "LISTNUM" => Some("[number]".to_owned()),
        _ => None,
    }
}
