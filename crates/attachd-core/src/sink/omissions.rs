//! What a reading has left out.

use super::Sink;
use crate::{Cause, Omission, Omitted};

pub(super) const MAX_OMISSIONS: usize = 1000;
/// For a sheet's name, and for each text of an omission.
const MAX_WORDS_BYTES: usize = 300;

impl Sink<'_> {
    /// Names something that is not read. Pages that follow each other, with one reason, become one omission.
    pub fn omit(&mut self, what: Omitted, reason: &str) {
        self.omit_for(Cause::Other, what, reason);
    }

    /// As [`Self::omit`], with a cause that a program can act on.
    pub fn omit_for(&mut self, cause: Cause, what: Omitted, reason: &str) {
        let reason = shortened(reason);
        let omissions = &mut self.omissions;
        if let Omitted::Pages { first, last } = what
            && let Some(earlier) = omissions.iter_mut().rfind(|earlier| earlier.reason == reason)
            && let Omitted::Pages { last: end, .. } = &mut earlier.what
            && first.checked_sub(1) == Some(*end)
        {
            *end = last;
            return;
        }
        let what = match what {
            Omitted::Other(words) => Omitted::Other(shortened(&words)),
            pages => pages,
        };
        let omission = Omission { what, cause, reason };
        if omissions.len() > MAX_OMISSIONS || omissions.contains(&omission) {
            return;
        }
        omissions.push(if omissions.len() < MAX_OMISSIONS {
            omission
        } else {
            let reason = format!("only the first {MAX_OMISSIONS} omissions are listed");
            Omission { what: Omitted::Other("further parts".to_owned()), cause: Cause::Limit, reason }
        });
    }
}

pub(super) fn shortened(words: &str) -> String {
    words[..words.floor_char_boundary(MAX_WORDS_BYTES)].replace(char::is_control, " ")
}
