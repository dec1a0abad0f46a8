//! The characters that a person sees, which in a symbol font are not those that are stored.

use std::borrow::Cow;

/// Stands for a picture-like character that has no place in these tables.
pub(crate) const UNKNOWN: &str = "[symbol]";

/// Each character that is stored, and then the one that is seen.
const WINGDINGS: &str = "\"✂(☎)✆*✉6⌛?✍A✌C👍D👎E☜F☞J☺K😐L☹N☠Q✈R☼T❄l●m❍n■o☐p☐q☐r☐s⬧t⧫u◆v❖w⬥x☒\
    \u{81}①\u{82}②\u{83}③\u{84}④\u{85}⑤\u{86}⑥\u{87}⑦\u{88}⑧\u{89}⑨\u{8a}⑩\u{8c}❶\u{8d}❷\u{8e}❸\u{8f}❹\u{90}❺\
    \u{91}❻\u{92}❼\u{93}❽\u{94}❾\u{95}❿\u{9e}·\u{9f}•\u{a0}▪¡○¤◉¥◎§▪¨☐«★Ø➢Ù▲Ú▼ß←à→á↑â↓ã↖ä↗å↙æ↘ç←è→é↑ê↓ì↗î↘\
    ï⇦ð⇨ñ⇧ò⇩ó⬄û✗ü✓ý☒þ☑";
const WINGDINGS_2: &str = "*☐O✗P✓Q☒R☑S☒T☒\u{97}•\u{98}●\u{99}○£☐";
const WINGDINGS_3: &str = "f←g→h↑i↓p▲q▼r△s▽t◀u▶";
const WEBDINGS: &str = "3◀4▶5▲6▼a✓c☐g■n●r✗";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Font {
    #[default]
    Letters,
    Symbol,
    ZapfDingbats,
    Dingbats(&'static str),
}

impl Font {
    pub(crate) fn named(name: &str) -> Self {
        match name.trim().trim_matches(['\'', '"']).to_ascii_lowercase().as_str() {
            "symbol" | "symbolmt" | "symbol mt" => Self::Symbol,
            "zapfdingbats" | "zapf dingbats" | "itc zapf dingbats" | "monotype sorts" => Self::ZapfDingbats,
            "wingdings" => Self::Dingbats(WINGDINGS),
            "wingdings 2" => Self::Dingbats(WINGDINGS_2),
            "wingdings 3" => Self::Dingbats(WINGDINGS_3),
            "webdings" | "marlett" => Self::Dingbats(WEBDINGS),
            _ => Self::Letters,
        }
    }

    fn glyph(self, code: u8) -> Option<char> {
        match self {
            _ if code == b' ' => Some(' '),
            Self::Letters => None,
            Self::Symbol => match code {
                0xd2 | 0xe2 => Some('®'),
                0xd3 | 0xe3 => Some('©'),
                0xd4 | 0xe4 => Some('™'),
                _ => pdfboss_encoding::symbol(code).filter(|glyph| !('\u{e000}'..='\u{f8ff}').contains(glyph)),
            },
            Self::ZapfDingbats => pdfboss_encoding::zapf_dingbats(code),
            Self::Dingbats(pairs) => {
                let index = pairs.chars().step_by(2).position(|stored| stored == char::from(code))?;
                pairs.chars().nth(2 * index + 1)
            }
        }
    }
}

/// What is seen for a character that is stored in this font.
pub(crate) fn glyph(stored: char, font: Font) -> Option<char> {
    font.glyph(stored as u8)
}

/// The character by which Office stores the glyph with this code in a symbol font.
pub(crate) fn stored(code: u32) -> char {
    char::from_u32(if code <= 0xff { 0xf000 + code } else { code }).unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// Also makes plain the special spaces and hyphens, and drops what is never seen.
pub(crate) fn shown(text: &str, font: Font) -> Cow<'_, str> {
    if font == Font::Letters && text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' | '\n' => out.push(c),
            '\u{b}' | '\u{c}' | '\u{2028}' | '\u{2029}' => out.push('\n'),
            '!'..='\u{ff}' | '\u{f020}'..='\u{f0ff}' if font != Font::Letters && c != '\u{a0}' => {
                match glyph(c, font) {
                    Some(glyph) => out.push(glyph),
                    None => out.push_str(UNKNOWN),
                }
            }
            '\u{f020}'..='\u{f0ff}' => out.push_str(if matches!(c as u8, 0xb7 | 0xa7) { "•" } else { UNKNOWN }),
            '\u{a0}' | '\u{202f}' | '\u{2007}' => out.push(' '),
            '\u{2011}' => out.push('-'),
            '\u{ad}' | '\u{200b}' | '\u{34f}' | '\u{feff}' | '\u{fdd0}'..='\u{fdef}' => {}
            _ if c.is_control() => {}
            _ => out.push(c),
        }
    }
    out.into()
}
