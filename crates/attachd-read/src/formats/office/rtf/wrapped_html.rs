//! The HTML of a mail, which Outlook keeps wrapped in RTF. See [MS-OXRTFEX].
//!
//! [MS-OXRTFEX]: https://learn.microsoft.com/openspecs/exchange_server_protocols/ms-oxrtfex/

use encoding_rs::Encoding;

use super::{
    header::Header,
    tree::{self, Group, Item},
    words::character,
};

/// Nothing, if the RTF was not made from HTML.
pub(crate) fn wrapped_html(rtf: &[u8]) -> Option<String> {
    let file = tree::parse(rtf).ok()?;
    let root = file.groups().next().filter(|root| root.number("fromhtml").is_some())?;
    let header = Header::read(root);
    let mut unwrapper = Unwrapper { header: &header, html: Vec::new(), bytes: Vec::new() };
    unwrapper.group(root, State { is_only_for_rtf: false, stand_ins: 1, encoding: header.encoding });
    Some(String::from_utf16_lossy(&unwrapper.html))
}

struct Unwrapper<'a> {
    header: &'a Header,
    /// In UTF-16, as RTF has its Unicode.
    html: Vec<u16>,
    /// Text that is not decoded yet, since a character may take several items.
    bytes: Vec<u8>,
}

#[derive(Clone, Copy)]
struct State {
    is_only_for_rtf: bool,
    /// How many characters follow a Unicode one, for readers that have no Unicode.
    stand_ins: usize,
    encoding: &'static Encoding,
}

impl Unwrapper<'_> {
    fn group(&mut self, group: &Group<'_>, mut state: State) {
        let mut to_skip = 0;
        for item in &group.0 {
            match item {
                Item::Text(text) => self.add(text.iter().filter(|byte| !b"\r\n".contains(byte)), &mut to_skip, state),
                Item::Byte(byte) => self.add([byte].into_iter(), &mut to_skip, state),
                Item::Word(name, number) => {
                    self.decode(state);
                    to_skip = if *name == "u" { state.stand_ins } else { 0 };
                    self.word(name, *number, &mut state);
                }
                Item::Group(inner) => {
                    self.decode(state);
                    match inner.name() {
                        "htmltag" => self.group(inner, State { is_only_for_rtf: false, ..state }),
                        "fonttbl" | "colortbl" | "stylesheet" | "pntext" => {}
                        _ if inner.is_optional() => {}
                        _ => self.group(inner, state),
                    }
                }
                Item::Binary(_) => {}
            }
        }
        self.decode(state);
    }

    fn add<'b>(&mut self, mut bytes: impl Iterator<Item = &'b u8>, to_skip: &mut usize, state: State) {
        *to_skip -= bytes.by_ref().take(*to_skip).count();
        self.bytes.extend(bytes.filter(|_| !state.is_only_for_rtf));
    }

    fn decode(&mut self, state: State) {
        self.html.extend(state.encoding.decode_without_bom_handling(&self.bytes).0.encode_utf16());
        self.bytes.clear();
    }

    fn word(&mut self, name: &str, number: Option<i32>, state: &mut State) {
        match (name, number) {
            ("htmlrtf", _) => state.is_only_for_rtf = number != Some(0),
            ("uc", Some(count)) => state.stand_ins = count.try_into().unwrap_or(0),
            ("f", Some(font)) => {
                let own = self.header.typefaces.get(&font).and_then(|typeface| typeface.encoding);
                state.encoding = own.unwrap_or(self.header.encoding);
            }
            _ if state.is_only_for_rtf => {}
            ("u", Some(unit)) => self.html.push(unit as u16),
            ("par", _) => self.html.push(u16::from(b'\n')),
            _ => self.html.extend(character(name).unwrap_or_default().encode_utf16()),
        }
    }
}
