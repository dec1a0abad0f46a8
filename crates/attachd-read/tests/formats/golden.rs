//! Whole outputs, as files in `tests/golden`. `UPDATE_GOLDEN=1 cargo test -p attachd-read` renews them.

use std::{
    cell::Cell,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

/// A longer output is of a test of limits, and tells a reviewer nothing.
const MOST_BYTES: usize = 10_000;

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name)
}

#[track_caller]
fn check(name: &str, output: &str) {
    let path = folder("expected").join(name);
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, output).unwrap();
    }
    let expected = fs::read_to_string(&path).unwrap_or_default();
    assert!(output == expected, "{name} has changed. If that is meant, run with UPDATE_GOLDEN=1. It is now:\n{output}");
}

/// The file is named for the test that is running, and numbered if that has several.
#[track_caller]
pub(crate) fn check_for_this_test(output: &str) {
    thread_local!(static COUNT: Cell<usize> = const { Cell::new(0) });
    COUNT.set(COUNT.get() + 1);
    let test = std::thread::current().name().unwrap().replace("::", "/");
    let number = if COUNT.get() > 1 { format!(".{}", COUNT.get()) } else { String::new() };
    if output.len() <= MOST_BYTES {
        check(&format!("{test}{number}.md"), output);
    }
}

#[test]
fn each_document_reads_as_it_did() {
    let documents: Vec<PathBuf> = fs::read_dir(folder("documents")).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!documents.is_empty());
    for path in documents {
        let (name, bytes) = unpacked(&path);
        let document = crate::document(name, bytes);
        check(&format!("{name}.md"), document.markdown());
        let mut json = Vec::new();
        document.write_json(&mut json).unwrap();
        check(&format!("{name}.json"), str::from_utf8(&json).unwrap());
    }
}

/// Its name and its bytes. A large one is kept packed.
fn unpacked(path: &Path) -> (&str, Vec<u8>) {
    let (name, bytes) = (path.file_name().unwrap().to_str().unwrap(), fs::read(path).unwrap());
    let Some(name) = name.strip_suffix(".gz") else { return (name, bytes) };
    let mut whole = Vec::new();
    flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut whole).unwrap();
    (name, whole)
}
