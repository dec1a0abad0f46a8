//! Looking for a name by some of its letters.

use unicode_normalization::UnicodeNormalization;

/// As texts are compared: in lower case, and with accents joined to their letters.
pub fn folded(text: &str) -> String {
    text.nfc().collect::<String>().to_lowercase()
}

/// Patterns for `LIKE … ESCAPE '!'` that find `words` anywhere: with accents joined, and apart, as macOS writes names.
pub(crate) fn patterns(words: &str) -> [String; 2] {
    let escaped = words.replace('!', "!!").replace('%', "!%").replace('_', "!_");
    [escaped.nfc().collect::<String>(), escaped.nfd().collect()].map(|words| format!("%{words}%"))
}
