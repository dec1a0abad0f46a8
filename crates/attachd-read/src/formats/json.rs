//! JSON, in which programs write most alphabets as escapes that nobody can read or search for.

use attachd_core::Input;

const ESCAPE_BYTES: usize = r"\u0000".len();

pub(super) fn is_json(input: Input<'_>) -> bool {
    let extension = input.name.extension().unwrap_or_default();
    input.mime_type.as_str() == "application/json" || matches!(extension.as_str(), "jsonl" | "ndjson")
}

/// The same JSON, with the letters themselves. Escapes of ASCII and of what cannot be seen stay.
pub(super) fn with_letters(json: String) -> String {
    if !json.contains(r"\u") {
        return json;
    }
    let (mut written, mut rest) = (String::with_capacity(json.len()), json.as_str());
    while let Some(at) = rest.find('\\') {
        written += &rest[..at];
        rest = &rest[at..];
        let length = match letter(rest) {
            Some(letter) => {
                written.push(letter);
                ESCAPE_BYTES * letter.len_utf16()
            }
            None => {
                let length = rest.ceil_char_boundary(2);
                written += &rest[..length];
                length
            }
        };
        rest = &rest[length..];
    }
    written + rest
}

fn letter(escapes: &str) -> Option<char> {
    let unit = |index: usize| {
        let escape = escapes.get(index * ESCAPE_BYTES..(index + 1) * ESCAPE_BYTES)?;
        u16::from_str_radix(escape.strip_prefix(r"\u")?, 16).ok()
    };
    let letter = char::decode_utf16((0..2).map_while(unit)).next()?.ok()?;
    let is_unseen = letter.is_control() || letter.is_whitespace() || ('\u{200b}'..='\u{200f}').contains(&letter);
    (!letter.is_ascii() && !is_unseen).then_some(letter)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn it_is_the_same_json(text in r#"[a-u"\\é語😀\n]{0,30}"#) {
            let escaped: String = text.encode_utf16().map(|unit| format!(r"\u{unit:04x}")).collect();
            let json = with_letters(format!(r#"["{escaped}", {}]"#, serde_json::json!(escaped)));
            prop_assert_eq!(serde_json::from_str::<[String; 2]>(&json).unwrap(), [text.clone(), escaped]);
            prop_assert_eq!(json.contains('語'), text.contains('語'));
        }
    }
}
