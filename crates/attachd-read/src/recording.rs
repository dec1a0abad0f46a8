//! Cuts a recording into pieces that a transcription service takes.

use std::process::{Command, Stdio};

use attachd_core::{Error, MediaType, Result};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// Each type, and the extension by which a service knows it.
const RECORDINGS: &[(&str, &str)] = &[
    ("audio/mpeg", "mp3"),
    ("audio/mp4", "m4a"),
    ("audio/wav", "wav"),
    ("audio/ogg", "ogg"),
    ("audio/flac", "flac"),
    ("audio/webm", "webm"),
];
/// Those that go through ffmpeg first. Of a video, only the sound is taken.
const CONVERTED: &[&str] = &[
    "audio/aac",
    "audio/amr",
    "audio/x-aiff",
    "audio/matroska",
    "video/mp4",
    "video/x-m4v",
    "video/quicktime",
    "video/webm",
    "video/matroska",
    "video/x-msvideo",
    "video/3gpp",
    "video/ogg",
];
/// How an operator gets the program that cuts recordings.
pub const FFMPEG_ADVICE: &str = "Install it: apt install ffmpeg";

/// Services refuse a piece that is too short to hold a word.
const MIN_SECONDS: f64 = 0.2;
const WAV_HEADER_BYTES: usize = 100;

/// The most that a piece of a recording may be.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct PieceLimit {
    /// Its size.
    pub bytes: usize,
    /// Its length.
    pub seconds: f64,
}

/// A file of its own. Its bytes travel apart from the rest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Piece {
    /// In seconds, from the start of the recording.
    pub start: f64,
    /// Such as `mp3`.
    pub extension: String,
    /// The length of `bytes`.
    pub size: usize,
    /// The sound file.
    #[serde(skip)]
    pub bytes: Bytes,
}

impl Piece {
    /// A piece that begins at this second.
    pub fn new(start: f64, extension: &str, bytes: Bytes) -> Self {
        Self { start, extension: extension.to_owned(), size: bytes.len(), bytes }
    }
}

/// Cuts a recording into files within a limit.
pub fn split_recording(bytes: &[u8], mime_type: &MediaType, limit: PieceLimit) -> Result<Vec<Piece>> {
    let pieces = match mime_type.as_str() {
        "audio/wav" => of_wav(bytes, limit),
        "audio/mpeg" => of_mp3(bytes, limit),
        _ => of_mp3(&as_mp3(bytes)?, limit),
    };
    pieces.filter(|pieces| !pieces.is_empty()).ok_or_else(damaged)
}

fn damaged() -> Error {
    Error::unreadable("The recording is damaged.")
}

fn number_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn of_wav(bytes: &[u8], limit: PieceLimit) -> Option<Vec<Piece>> {
    let (mut rest, mut format) = (bytes.get(12..)?, None);
    while !rest.starts_with(b"data") {
        let chunk = rest.split_off(..8 + number_at(rest, 4)?.next_multiple_of(2))?;
        format = Some(chunk).filter(|it| it.starts_with(b"fmt ") && it.len() + 20 <= WAV_HEADER_BYTES).or(format);
    }
    // A recorder that streams cannot say how long its data is.
    let length = number_at(rest, 4)?;
    let (format, data) = (format?, rest[8..].get(..length).filter(|_| length > 0).unwrap_or(&rest[8..]));
    let (bytes_a_second, block) = (number_at(format, 16)? as f64, number_at(format, 20)? & 0xffff);
    let most = limit.bytes.checked_sub(WAV_HEADER_BYTES)?.min((bytes_a_second * limit.seconds) as usize);
    let step = Some(most.checked_div(block)? * block).filter(|step| *step >= 1024)?;
    let holds_a_word = |samples: &&[u8]| samples.len() == step || samples.len() as f64 >= bytes_a_second * MIN_SECONDS;
    let piece = |(index, samples): (usize, &[u8])| {
        let [whole, own] = [12 + format.len() + samples.len(), samples.len()].map(|size| (size as u32).to_le_bytes());
        let file = [b"RIFF", &whole[..], b"WAVE", format, b"data", &own, samples].concat();
        Piece::new((index * step) as f64 / bytes_a_second, "wav", file.into())
    };
    Some(data.chunks(step).filter(holds_a_word).enumerate().map(piece).collect())
}

struct Frame {
    bytes: usize,
    seconds: f64,
}

/// The frame of MPEG audio, layer 3, that begins here.
fn frame(bytes: &[u8]) -> Option<Frame> {
    const KILOBITS: [[usize; 14]; 2] = [
        [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
        [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
    ];
    let &[0xff, kind, rates, ..] = bytes else { return None };
    let halvings = match kind & 0xfe {
        0xfa => 0,
        0xf2 => 1,
        0xe2 => 2,
        _ => return None,
    };
    let kilobits = KILOBITS[usize::from(halvings == 0)].get(usize::from(rates >> 4).checked_sub(1)?)?;
    let hertz: usize = [44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? >> halvings;
    let samples = if halvings == 0 { 1152 } else { 576 };
    Some(Frame {
        bytes: samples * 125 * kilobits / hertz + usize::from(rates >> 1 & 1),
        seconds: samples as f64 / hertz as f64,
    })
}

/// Whether a file begins with two frames, as one without a tag does.
pub(crate) fn is_mp3(head: &[u8]) -> bool {
    frame(head).and_then(|first| frame(head.get(first.bytes..)?)).is_some()
}

/// Tags are left behind, and so is the first frame if it only says how long the whole is.
fn of_mp3(mut rest: &[u8], limit: PieceLimit) -> Option<Vec<Piece>> {
    let mut pieces = Vec::new();
    let (mut frames, mut start, mut now) = (Vec::new(), 0.0, 0.0);
    while !rest.is_empty() {
        let is_followed = |frame: &Frame| frame.bytes == rest.len() || is_mp3(rest);
        let Some(Frame { bytes, seconds }) = frame(rest).filter(is_followed) else {
            rest = &rest[1..];
            continue;
        };
        if frames.len() + bytes > limit.bytes || now - start >= limit.seconds {
            pieces.push(Piece::new(start, "mp3", std::mem::take(&mut frames).into()));
            start = now;
        }
        let own = rest.split_off(..bytes)?;
        if now > 0.0 || !own.windows(4).take(40).any(|it| it == b"Xing" || it == b"Info") {
            frames.extend(own);
            now += seconds;
        }
    }
    pieces.extend((now - start >= MIN_SECONDS).then(|| Piece::new(start, "mp3", frames.into())));
    Some(pieces)
}

/// In one channel, at a rate that is enough for speech.
fn as_mp3(bytes: &[u8]) -> Result<Vec<u8>> {
    let missing =
        |_| Error::unreadable(format!("A recording of this type and length needs the program ffmpeg. {FFMPEG_ADVICE}"));
    let mut command = Command::new(
        which::which("ffmpeg").map_err(|error| missing(error).with_retry_after(crate::limits::RETRY_TIME))?,
    );
    // An m4a's index may be at its end, so the program needs a file. It may open no other.
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    command.args(["-nostdin", "-format_whitelist", "mov,ogg,flac,matroska,aac,amr,aiff,avi", "-i"]).arg(file.path());
    command.args(["-vn", "-ac", "1", "-ar", "16000", "-b:a", "48k", "-f", "mp3", "-"]);
    let output = command.stderr(Stdio::null()).output()?;
    let failure = || Error::unreadable("The recording is damaged, or has no sound.");
    output.status.success().then_some(output.stdout).ok_or_else(failure)
}

/// Every type whose speech can be transcribed.
pub fn recording_types() -> impl Iterator<Item = &'static str> {
    RECORDINGS.iter().map(|(mime_type, _)| *mime_type).chain(CONVERTED.iter().copied())
}

/// Whether it is one of [`recording_types`].
pub fn is_recording(mime_type: &MediaType) -> bool {
    recording_types().any(|known| known == mime_type.as_str())
}

/// The extension by which a service knows this type, if it takes it as it is.
pub fn extension_of(mime_type: &MediaType) -> Option<&'static str> {
    RECORDINGS.iter().find(|(known, _)| *known == mime_type.as_str()).map(|(_, extension)| *extension)
}
