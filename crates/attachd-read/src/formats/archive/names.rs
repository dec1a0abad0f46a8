//! The names of a zip's members, which it keeps in whatever encoding its maker had.

use std::io::Cursor;

use encoding_rs::{Encoding, IBM866, WINDOWS_874};
use unicode_normalization::UnicodeNormalization;
use zip::ZipArchive;

use crate::text::encoding_of;

/// The upper half of code page 850, in which Windows writes names in Western Europe. Its letters take in those of 437.
const DOS_LATIN: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐\
                         └┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}";

/// The encoding of a zip's names that are not UTF-8, if it is one that Windows writes them in. Any other name is in
/// the format's own, that of DOS.
pub(super) fn encoding_of_names(archive: &mut ZipArchive<Cursor<&[u8]>>) -> Option<&'static Encoding> {
    let mut names = Vec::new();
    for index in 0..archive.len() {
        if let Some(entry) = archive.by_index_raw(index).ok().filter(|it| str::from_utf8(it.name_raw()).is_err()) {
            names.extend(entry.name_raw().iter().chain(b"\n"));
        }
    }
    let is_of_windows = |guess: &&'static Encoding| !guess.is_single_byte() || [IBM866, WINDOWS_874].contains(guess);
    (!is_latin(&names)).then(|| encoding_of(&names)).filter(is_of_windows)
}

/// Whether the words that are not ASCII are mostly so, as `Müller` is. No detector knows the format's own encoding.
fn is_latin(names: &[u8]) -> bool {
    let words = names.split(|byte| matches!(byte, ..b'@')).filter(|word| !word.is_ascii());
    let (plain, other): (Vec<u8>, Vec<u8>) = words.flatten().partition(|byte| byte.is_ascii());
    plain.len() > other.len()
}

pub(super) fn member_name(raw: &[u8], legacy: Option<&'static Encoding>) -> String {
    let latin =
        |&byte: &u8| byte.checked_sub(0x80).map_or(Some(char::from(byte)), |it| DOS_LATIN.chars().nth(it.into()));
    match (str::from_utf8(raw), legacy) {
        // macOS keeps an accent apart from its letter, and nobody types it so.
        (Ok(name), _) => name.nfc().collect(),
        (_, Some(encoding)) => encoding.decode(raw).0.into_owned(),
        (_, None) => raw.iter().filter_map(latin).collect(),
    }
}
