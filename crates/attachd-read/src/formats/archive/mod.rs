//! Files that hold other files. Members are unpacked into memory alone, so their names and links reach no file.

mod names;
mod wrappers;

use std::io::{Cursor, Read};

use attachd_core::{
    Cause, Error, Input, Omitted, Result, Sink,
    document::{Block, Text},
};
use bzip2::read::MultiBzDecoder;
use flate2::read::MultiGzDecoder;
use lzma_rust2::XzReader;
use sevenz_rust2::{ArchiveReader, Password};
use tar::EntryType;
use unicode_normalization::UnicodeNormalization;
use zip::{CompressionMethod, ZipArchive, result::ZipError};

use self::names::{encoding_of_names, member_name};
use super::decode;

pub(crate) const TYPES: &[&str] = &[
    "application/zip",
    "application/x-tar",
    "application/x-7z-compressed",
    "application/gzip",
    "application/x-bzip2",
    "application/x-xz",
    "application/zstd",
    "application/vnd.ms-tnef",
    "application/pkcs7-mime",
];

const STEP_BYTES: u64 = 1 << 20;
/// Of a tar, which must be unpacked even where a member is passed over.
const MAX_PASSED_BYTES: u64 = 1 << 30;
const TAR_BLOCK: u64 = 512;
const DAMAGED: &str = "it is damaged";
const LINK: &str = "it is a link, and links are not followed";

pub(crate) fn is_tar(head: &[u8]) -> bool {
    matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head[..257].contains(&0)
}

pub(super) fn read(input: Input<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let mut unpacker = Unpacker { sink, left_out: None };
    let name = input.name.as_str();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    match input.mime_type.as_str() {
        "application/zip" => unpacker.zip(input.bytes)?,
        "application/x-tar" => unpacker.tar(input.bytes),
        "application/x-7z-compressed" => unpacker.seven_zip(input.bytes)?,
        "application/x-bzip2" => unpacker.packed(stem, MultiBzDecoder::new(input.bytes))?,
        "application/x-xz" => unpacker.packed(stem, XzReader::new(input.bytes, true))?,
        "application/zstd" => unpacker.packed(stem, zstd::Decoder::with_buffer(input.bytes)?)?,
        "application/vnd.ms-tnef" => unpacker.tnef(input.bytes)?,
        "application/pkcs7-mime" => unpacker.signed(stem, input.bytes)?,
        _ => {
            let content = MultiGzDecoder::new(input.bytes);
            let own_name = content.header().and_then(|header| header.filename()).map(|name| decode(name).into_owned());
            unpacker.packed(own_name.as_deref().unwrap_or(stem), content)?;
        }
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
        None if sink.page_count() > 0 => Ok(()),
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

    fn seven_zip(&mut self, bytes: &[u8]) -> Result<()> {
        let unpacked = ArchiveReader::new(Cursor::new(bytes), Password::empty()).and_then(|mut archive| {
            let mut passed = 0;
            archive.for_each_entries(|entry, content| {
                if !entry.is_directory() {
                    self.member(entry.name(), entry.size(), &mut *content);
                }
                // Members are packed together, so one that is passed over must be unpacked too.
                passed += std::io::copy(&mut content.take(MAX_PASSED_BYTES - passed), &mut std::io::sink())?;
                if passed < MAX_PASSED_BYTES { Ok(true) } else { Err(std::io::Error::other("too long").into()) }
            })
        });
        let (why, reason) = match unpacked {
            Ok(()) => return Ok(()),
            Err(sevenz_rust2::Error::PasswordRequired) => (Cause::Locked, "it is encrypted"),
            Err(sevenz_rust2::Error::UnsupportedCompressionMethod(name)) if name.contains("AES") => {
                (Cause::Locked, "it is encrypted")
            }
            Err(sevenz_rust2::Error::UnsupportedCompressionMethod(_)) => {
                (Cause::Unsupported, "it is packed by another method than LZMA or bzip2")
            }
            Err(_) => (self.left_out.unwrap_or(Cause::Damaged), "it is damaged, cut off, or past 1 GiB unpacked"),
        };
        self.omit("the rest of the archive", why, reason);
        Ok(())
    }

    /// One file that is packed by itself, and may be a tar.
    fn packed(&mut self, path: &str, mut content: impl Read) -> Result<()> {
        let mut bytes = Vec::new();
        content.by_ref().take(TAR_BLOCK).read_to_end(&mut bytes).map_err(|_| damaged())?;
        if is_tar(&bytes) {
            self.tar(bytes.chain(content));
            return Ok(());
        }
        // Its size is known only at its end.
        while self.sink.has_room_for_child(path, bytes.len() as u64) {
            match content.by_ref().take(STEP_BYTES).read_to_end(&mut bytes) {
                Ok(1..) => continue,
                Ok(0) => {}
                Err(_) => self.omit(&format!("the end of {path}"), Cause::Damaged, "it is damaged, or is cut off"),
            }
            self.sink.child(path, bytes);
            return Ok(());
        }
        self.left_out = Some(Cause::Limit);
        Ok(())
    }
}
