use std::str::FromStr;

use crate::{Error, string_type};

/// A user's decentralised identifier. It is safe to use as one segment of a path.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Did(String);

impl Did {
    /// The DID as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Did {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_safe = text.len() <= 255 && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"._:%-".contains(&b));
        let method_and_id = text.strip_prefix("did:").and_then(|rest| rest.split_once(':'));
        match method_and_id {
            Some((method, id)) if is_safe && !method.is_empty() && !id.is_empty() => Ok(Self(text.to_owned())),
            _ => Err(Error::invalid("That is not a valid DID.")),
        }
    }
}

string_type!(Did, |did| did.0);

/// A file's name, for showing: one line of at most 1,024 bytes. It is not safe as a path.
///
/// Parsing drops any directory that a client sends, and turns control characters into spaces.
/// Everything else stays as the user typed it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FileName(String);

impl FileName {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What follows the last dot, in lower case.
    pub fn extension(&self) -> Option<String> {
        self.0.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase())
    }
}

impl Default for FileName {
    fn default() -> Self {
        Self("attachment".to_owned())
    }
}

impl FromStr for FileName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() > 1024 {
            return Err(Error::invalid("A file name may be at most 1,024 bytes long."));
        }
        // Direction overrides make "gpj.exe" read as "exe.jpg".
        let hides = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        // The slash of a closing tag, as in "<b>x</b>.txt", is no separator.
        let separator = |&(at, _): &(usize, &str)| !text[..at].ends_with('<');
        let start = text.rmatch_indices(['/', '\\']).find(separator).map_or(0, |(at, _)| at + 1);
        let name = text[start..].replace(hides, " ");
        Ok(match name.trim() {
            "" | "." | ".." => Self::default(),
            name => Self(name.to_owned()),
        })
    }
}

string_type!(FileName, |name| name.0);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_directories_and_nothing_else() {
        for (given, kept) in [
            ("résumé \"v2\".pdf", "résumé \"v2\".pdf"),
            ("<b>x</b>.txt", "<b>x</b>.txt"),
            ("../../etc/passwd", "passwd"),
            ("C:\\Users\\me\\a.txt", "a.txt"),
            ("a\r\nb.txt", "a  b.txt"),
            ("..", "attachment"),
        ] {
            assert_eq!(given.parse::<FileName>().unwrap().as_str(), kept);
        }
    }

    #[test]
    fn a_did_cannot_leave_its_directory() {
        assert!("did:web:example.com".parse::<Did>().is_ok());
        for bad in ["did:web:../x", "..", "did:plc:", "did::x"] {
            assert!(bad.parse::<Did>().is_err(), "{bad}");
        }
    }
}
