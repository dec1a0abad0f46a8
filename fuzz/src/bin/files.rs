//! Type detection and every reader. An input is a file's extension, a line break, and the file.
#![no_main]

use std::{
    io::{Cursor, Read, Write},
    sync::LazyLock,
};

use attachd_read::{Options, Reader};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

const MOST_GROWTH: usize = 256;
const MAX_PART_BYTES: u64 = 1 << 20;

static READER: LazyLock<Reader> = LazyLock::new(|| {
    let mut options = Options::default();
    options.ocr = false;
    Reader::new(options, Vec::new())
});

fuzz_target!(|input: &[u8]| {
    if let Some((extension, file)) = split(input) {
        let _ = READER.read(file, &format!("a.{extension}"));
    }
});

// A changed byte in a zip only fails its checksum, so most changes are made to one of its parts.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match with_changed_part(&data[..size], seed as usize).filter(|input| input.len() <= max_size && seed % 17 != 0) {
        Some(input) => {
            data[..input.len()].copy_from_slice(&input);
            input.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});

fn split(input: &[u8]) -> Option<(&str, &[u8])> {
    let end = memchr::memchr(b'\n', input)?;
    Some((str::from_utf8(&input[..end]).ok()?, &input[end + 1..]))
}

fn with_changed_part(input: &[u8], seed: usize) -> Option<Vec<u8>> {
    let (extension, file) = split(input)?;
    let mut archive = ZipArchive::new(Cursor::new(file)).ok()?;
    let chosen = seed.checked_rem(archive.len())?;
    let mut changed = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).ok()?;
        let mut bytes = Vec::new();
        part.by_ref().take(MAX_PART_BYTES).read_to_end(&mut bytes).ok()?;
        if index == chosen {
            let size = bytes.len();
            bytes.resize(size + MOST_GROWTH, 0);
            let new_size = fuzzer_mutate(&mut bytes, size, size + MOST_GROWTH);
            bytes.truncate(new_size);
        }
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        changed.start_file(String::from_utf8_lossy(part.name_raw()), stored).ok()?;
        changed.write_all(&bytes).ok()?;
    }
    Some([extension.as_bytes(), b"\n", changed.finish().ok()?.get_ref()].concat())
}
