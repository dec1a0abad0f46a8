//! HEIC and AVIF, decoded by libheif's program.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use attachd_core::{Error, Result};

/// How an operator gets the program for HEIC and AVIF.
pub const HEIF_ADVICE: &str = "Install it: apt install libheif-examples";

/// Newer releases have it under the second name.
pub fn heif_program() -> Option<PathBuf> {
    which::which("heif-convert").or_else(|_| which::which("heif-dec")).ok()
}

pub(crate) fn is_heif(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(b"ftyp")
}

/// The pictures of a file, without their thumbnails and tiles.
pub(super) struct Contents {
    pub(super) count: usize,
    /// The place of the main one, from 1.
    primary: usize,
}

impl Contents {
    /// By `heif-info`, which is installed beside the decoder and lists them in the decoder's order.
    pub(super) fn of(bytes: &[u8]) -> Result<Self> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, bytes)?;
        let mut command = Command::new(program()?.with_file_name("heif-info"));
        let listing = command.arg(file.path()).stdin(Stdio::null()).output()?.stdout;
        let listing = String::from_utf8_lossy(&listing);
        let pictures: Vec<&str> = listing.lines().filter(|line| line.starts_with("image:")).collect();
        let primary = pictures.iter().position(|line| line.ends_with("primary")).unwrap_or(0) + 1;
        Ok(Self { count: pictures.len(), primary })
    }
}

fn program() -> Result<PathBuf> {
    let missing = || Error::unreadable(format!("HEIC and AVIF pictures need the program heif-convert. {HEIF_ADVICE}"));
    heif_program().ok_or_else(|| missing().with_retry_after(crate::limits::RETRY_TIME))
}

/// The main picture, upright, as a JPEG, or as a PNG if it may be transparent. Any orientation that its
/// metadata has is stale.
pub(super) fn decoded(bytes: &[u8]) -> Result<Vec<u8>> {
    // The program takes only files. A worker's folder is in memory.
    let folder = tempfile::tempdir()?;
    let names = |kind: &[u8]| bytes[..bytes.len().min(64 << 10)].windows(kind.len()).any(|it| it == kind);
    let has_alpha = names(b"auxiliary:alpha") || names(b"hevc:2015:auxid:1");
    let extension = if has_alpha { "png" } else { "jpg" };
    std::fs::write(folder.path().join("in.heic"), bytes)?;
    let mut command = Command::new(program()?);
    command.args(["-q", "95", "in.heic", &format!("out.{extension}")]).current_dir(&folder);
    let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    // A file of several pictures gives each a number.
    let read = |stem: &str| std::fs::read(folder.path().join(Path::new(stem).with_extension(extension))).ok();
    let picture = read("out")
        .or_else(|| read(&format!("out-{}", Contents::of(bytes).ok()?.primary)))
        .filter(|_| status.success());
    picture.ok_or_else(|| Error::unreadable("The picture is damaged or cut off, or libheif lacks a decoder for it."))
}
