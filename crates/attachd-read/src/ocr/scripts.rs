//! Scripts, and the languages of tesseract that read them.

/// Ends a reason, where there is no tesseract to name the script.
pub(super) const UNKNOWN_ADVICE: &str = ". If its script is not Latin, Chinese or Japanese, the server needs \
    tesseract with that language: apt install tesseract-ocr";

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Script {
    /// As tesseract calls it.
    pub(super) name: &'static str,
    /// Tesseract's names for them. The most used is first.
    pub(super) languages: &'static [&'static str],
    pub(super) is_in_paddle: bool,
}

const fn script(name: &'static str, languages: &'static [&'static str]) -> Script {
    Script { name, languages, is_in_paddle: false }
}

pub(super) const LATIN: &Script = &Script { is_in_paddle: true, ..script("Latin", &["eng"]) };
const OTHERS: &[Script] = &[
    Script { is_in_paddle: true, ..script("Han", &["chi_sim", "chi_tra", "jpn"]) },
    Script { is_in_paddle: true, ..script("Japanese", &["jpn"]) },
    Script { is_in_paddle: true, ..script("Katakana", &["jpn"]) },
    Script { is_in_paddle: true, ..script("Hiragana", &["jpn"]) },
    script("Cyrillic", &["rus", "ukr", "bul", "srp", "bel", "mkd", "kaz"]),
    script("Arabic", &["ara", "fas", "urd"]),
    script("Korean", &["kor"]),
    script("Hangul", &["kor"]),
    script("Greek", &["ell"]),
    script("Hebrew", &["heb"]),
    script("Devanagari", &["hin", "mar", "nep"]),
    script("Thai", &["tha"]),
    script("Bengali", &["ben"]),
    script("Tamil", &["tam"]),
    script("Telugu", &["tel"]),
    script("Kannada", &["kan"]),
    script("Malayalam", &["mal"]),
];

/// Languages in Latin letters whose accents English lacks: tesseract's name, ours, and words that English has not.
const ACCENTED: &[(&str, &str, &str)] = &[
    ("deu", "German", "der und das ist nicht mit den von zum wird eine sie"),
    ("fra", "French", "les des est une dans pour que qui sur avec aux du"),
    ("spa", "Spanish", "los las del una por para que con el es su"),
    ("por", "Portuguese", "dos das uma para que com em ao pelo os da"),
    ("ita", "Italian", "della che per una gli il di sono nel alla dei"),
    ("pol", "Polish", "nie jest przez oraz dla na od po jak ze lub"),
    ("tur", "Turkish", "bir ve bu ile olarak olan daha gibi veya her"),
];
/// A text is in one of them if it has so many of its words.
const LEAST_WORDS: usize = 3;

pub(super) fn named(name: &str) -> &'static Script {
    OTHERS.iter().find(|script| script.name == name).unwrap_or(LATIN)
}

/// Tesseract's name and ours for the language of words that were read as English, if it is one with accents.
pub(super) fn accented_language<'a>(words: impl Iterator<Item = &'a str>) -> Option<(&'static str, &'static str)> {
    const ENGLISH: &str = "the and of to is for with that this are from";
    let words: std::collections::HashSet<String> = words.map(str::to_lowercase).collect();
    let count = |own: &str| own.split(' ').filter(|word| words.contains(*word)).count();
    let (code, name, own) = ACCENTED.iter().max_by_key(|(.., own)| count(own))?;
    (count(own) >= LEAST_WORDS.max(count(ENGLISH) + 1)).then_some((code, name))
}
