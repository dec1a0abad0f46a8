//! zip, tar and gzip. Members are unpacked into memory alone, so their names and links reach no file.

use std::io::{Cursor, Read};

use attachd_core::{
    Cause, Error, Input, Omitted, Result, Sink,
    document::{Block, Text},
};
use encoding_rs::{Encoding, IBM866, WINDOWS_874};
use flate2::read::MultiGzDecoder;
use tar::EntryType;
use unicode_normalization::UnicodeNormalization;
use zip::{CompressionMethod, ZipArchive, result::ZipError};

use super::{decode, text::encoding_of};

pub(crate) const TYPES: &[&str] = &["application/zip", "application/x-tar", "application/gzip"];

const STEP_BYTES: u64 = 1 << 20;
/// Of a tar, which must be unpacked even where a member is passed over.
const MAX_PASSED_BYTES: u64 = 1 << 30;
const TAR_BLOCK: u64 = 512;
const DAMAGED: &str = "it is damaged";
const LINK: &str = "it is a link, and links are not followed";

/// The upper half of code page 850, in which Windows writes names in Western Europe. Its letters take in those of 437.
const DOS_LATIN: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐\
                         └┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}";

pub(crate) fn is_tar(head: &[u8]) -> bool {
    matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head[..257].contains(&0)
}

pub(super) fn read(input: Input<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let mut unpacker = Unpacker { sink, left_out: None };
    match input.mime_type.as_str() {
        "application/zip" => unpacker.zip(input.bytes)?,
        "application/x-tar" => unpacker.tar(input.bytes),
        _ => unpacker.gzip(input)?,
    }
    let left_out = unpacker.left_out;
    match left_out {
        _ if sink.has_children() => Ok(()),
        Some(Cause::Locked) => {
            Err(Error::unreadable("The archive is locked with a password. Unpack it, and attach its files.")
                .with_cause(Cause::Locked))
        }
        Some(Cause::Limit) => {
            Err(Error::unreadable("The archive unpacks to more than the limit of 256 MiB.").with_cause(Cause::Limit))
        }
        Some(Cause::Damaged) => Err(damaged()),
        Some(_) => {
            sink.block(&Block::paragraph(Text::added("[None of the archive's files could be read.]")));
            Ok(())
        }
        None => Err(Error::unreadable("The archive is empty.")),
    }
}

fn damaged() -> Error {
    Error::unreadable("The archive is damaged, or is cut off.").with_cause(Cause::Damaged)
}

struct Unpacker<'a, 's> {
    sink: &'a mut Sink<'s>,
    /// Why the last member that was left out was.
    left_out: Option<Cause>,
}

/// What macOS and Windows add to a folder.
fn is_clutter(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    path.starts_with("__MACOSX/") || name.starts_with("._") || matches!(name, ".DS_Store" | "Thumbs.db")
}

/// The encoding of a zip's names that are not UTF-8, if it is one that Windows writes them in. Any other name is in
/// the format's own, that of DOS.
fn encoding_of_names(archive: &mut ZipArchive<Cursor<&[u8]>>) -> Option<&'static Encoding> {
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

fn member_name(raw: &[u8], legacy: Option<&'static Encoding>) -> String {
    let latin =
        |&byte: &u8| byte.checked_sub(0x80).map_or(Some(char::from(byte)), |it| DOS_LATIN.chars().nth(it.into()));
    match (str::from_utf8(raw), legacy) {
        // macOS keeps an accent apart from its letter, and nobody types it so.
        (Ok(name), _) => name.nfc().collect(),
        (_, Some(encoding)) => encoding.decode(raw).0.into_owned(),
        (_, None) => raw.iter().filter_map(latin).collect(),
    }
}

impl Unpacker<'_, '_> {
    fn omit(&mut self, path: &str, why: Cause, reason: &str) {
        self.sink.omit_for(why, Omitted::Other(path.to_owned()), reason);
        self.left_out = Some(why);
    }

    /// `size` is what the archive says, and no more than that is unpacked.
    fn member(&mut self, path: &str, size: u64, content: impl Read) {
        if is_clutter(path) {
            return;
        }
        if !self.sink.has_room_for_child(path, size) {
            self.left_out = Some(Cause::Limit);
            return;
        }
        let mut bytes = Vec::new();
        match content.take(size + 1).read_to_end(&mut bytes) {
            Ok(count) if count as u64 == size => drop(self.sink.child(path, bytes)),
            _ => self.omit(path, Cause::Damaged, DAMAGED),
        }
    }

    fn zip(&mut self, bytes: &[u8]) -> Result<()> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|_| damaged())?;
        let legacy = encoding_of_names(&mut archive);
        for index in 0..archive.len() {
            let Ok(entry) = archive.by_index_raw(index) else {
                self.omit(&format!("member {}", index + 1), Cause::Damaged, DAMAGED);
                continue;
            };
            let path = member_name(entry.name_raw(), legacy);
            let (is_folder, is_link, is_locked) = (entry.is_dir(), entry.is_symlink(), entry.encrypted());
            let is_deflated = [CompressionMethod::STORE, CompressionMethod::DEFLATE].contains(&entry.compression());
            drop(entry);
            match archive.by_index(index) {
                _ if is_folder => {}
                _ if is_link => self.omit(&path, Cause::Linked, LINK),
                _ if is_locked => self.omit(&path, Cause::Locked, "it is encrypted"),
                Ok(entry) => self.member(&path, entry.size(), entry),
                Err(ZipError::InvalidArchive(_) | ZipError::Io(_)) if is_deflated => {
                    self.omit(&path, Cause::Damaged, DAMAGED)
                }
                Err(_) => self.omit(&path, Cause::Unsupported, "it is packed by another method than deflate"),
            }
        }
        Ok(())
    }

    fn tar(&mut self, content: impl Read) {
        let mut archive = tar::Archive::new(content.take(MAX_PASSED_BYTES));
        for entry in archive.entries().into_iter().flatten() {
            let Ok(entry) = entry else {
                let why = self.left_out.unwrap_or(Cause::Damaged);
                return self.omit("the rest of the archive", why, "it is damaged, cut off, or past 1 GiB unpacked");
            };
            let path = decode(&entry.path_bytes()).nfc().collect::<String>();
            match entry.header().entry_type() {
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    self.member(&path, entry.size(), entry)
                }
                EntryType::Link | EntryType::Symlink => self.omit(&path, Cause::Linked, LINK),
                _ => {}
            }
        }
    }

    fn gzip(&mut self, input: Input<'_>) -> Result<()> {
        let mut content = MultiGzDecoder::new(input.bytes);
        let mut bytes = Vec::new();
        content.by_ref().take(TAR_BLOCK).read_to_end(&mut bytes).map_err(|_| damaged())?;
        if is_tar(&bytes) {
            self.tar(bytes.chain(content));
            return Ok(());
        }
        let own_name = content.header().and_then(|header| header.filename()).map(|name| decode(name).into_owned());
        let name = input.name.as_str();
        let path = own_name.unwrap_or_else(|| name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned());
        // Its size is known only at its end.
        while self.sink.has_room_for_child(&path, bytes.len() as u64) {
            match content.by_ref().take(STEP_BYTES).read_to_end(&mut bytes) {
                Ok(1..) => continue,
                Ok(0) => {}
                Err(_) => self.omit(&format!("the end of {path}"), Cause::Damaged, "it is damaged, or is cut off"),
            }
            self.sink.child(&path, bytes);
            return Ok(());
        }
        self.left_out = Some(Cause::Limit);
        Ok(())
    }
}
