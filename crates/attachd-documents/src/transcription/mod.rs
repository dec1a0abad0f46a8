//! A recording as text, with a page for each minute. The server calls the service, since workers have no network.

mod service;

use attachd_core::{
    Blob, Cause, Error, Label, Method, Omitted, Result, Sink, Usage,
    document::{Block, Place, Text},
};
use attachd_limits::{Use, once};
use attachd_read::{Piece, PieceLimit};
use attachd_search::count_tokens;
use attachd_worker::{Extraction, OnStage, Stage, Transcription};
use futures::{StreamExt, TryStreamExt, stream};

use self::service::{Segment, Service, Times, Transcript};
use crate::{CallKind, Extractor, Spent};

/// A day.
const MAX_MINUTES: usize = 24 * 60;
/// Some models take no longer piece, whatever its size.
const PIECE_SECONDS: f64 = 1200.0;
const MINUTES_AT_ONCE: usize = 4;
/// A second of silence, in 42 frames of mp3.
const SILENT_FRAME: (&[u8], usize) = (&[0xff, 0xfb, 0x54, 0xc4], 192);
const SILENT_FRAMES: usize = 42;

/// Has the service transcribe a second of silence.
pub async fn check_transcription(settings: &Transcription) -> Result<()> {
    let (header, length) = SILENT_FRAME;
    let frame = [header, &vec![0; length - header.len()]].concat();
    let silence = Piece::new(0.0, "mp3", frame.repeat(SILENT_FRAMES).into());
    Service::new(settings)?.attempt(&silence, Times::NotAsked).await?.map(drop).ok_or_else(not_read)
}

fn not_read() -> Error {
    Error::unreadable("The transcription service could not read the recording.")
}

struct Listener<'a> {
    file: &'a dyn Blob,
    settings: &'a Transcription,
    extractor: &'a Extractor,
    service: Service<'a>,
}

impl Listener<'_> {
    /// `None` if the model gives no times.
    async fn timed(&self, sink: &mut Sink<'_>) -> Result<Option<Vec<Segment>>> {
        let (pieces, mut all) = (self.pieces(PIECE_SECONDS).await?, Vec::new());
        for (done, piece) in pieces.iter().enumerate() {
            sink.progress(done, pieces.len());
            // Models that give no times refuse the format that has them.
            let Some(Transcript { text, segments, .. }) = self.hear(piece, Times::Asked).await? else {
                return if done == 0 { Ok(None) } else { Err(not_read()) };
            };
            let segments = segments.unwrap_or_default();
            if segments.is_empty() && !text.trim().is_empty() {
                return Ok(None);
            }
            all.extend(segments.into_iter().map(|it| Segment { start: piece.start + it.start, ..it }));
        }
        Ok(Some(all))
    }

    /// Each minute is sent by itself, and so has its time.
    async fn by_the_minute(&self, sink: &mut Sink<'_>) -> Result<Vec<Segment>> {
        let pieces = self.pieces(60.0).await?;
        let heard: Vec<_> = pieces.iter().map(|piece| self.hear(piece, Times::NotAsked)).collect();
        let (mut heard, mut all) = (stream::iter(heard).buffered(MINUTES_AT_ONCE), Vec::new());
        for (done, piece) in pieces.iter().enumerate() {
            sink.progress(done, pieces.len());
            all.push(Segment {
                start: piece.start,
                text: heard.try_next().await?.flatten().ok_or_else(not_read)?.text,
            });
        }
        Ok(all)
    }

    async fn pieces(&self, seconds: f64) -> Result<Vec<Piece>> {
        let limit = PieceLimit { bytes: self.settings.max_bytes as usize, seconds };
        self.extractor.workers().split(self.file, limit).await
    }

    /// `None` if the service refuses it.
    async fn hear(&self, piece: &Piece, times: Times) -> Result<Option<Transcript>> {
        let Some(transcript) = self.service.transcribe(piece, times).await? else { return Ok(None) };
        let count = |name: &str| transcript.usage[name].as_u64();
        let spent = match count("input_tokens") {
            Some(input) => Spent::reported(Usage::new(input, count("output_tokens").unwrap_or(0))),
            None => Spent::estimated(0, count_tokens(&transcript.text)),
        };
        self.extractor.spend(CallKind::Transcription, &self.settings.model, None, spent);
        Ok(Some(transcript))
    }
}

pub(crate) async fn transcribe(
    file: &dyn Blob,
    settings: &Transcription,
    extractor: &Extractor,
    on_stage: OnStage<'_>,
) -> Result<Extraction> {
    // It is held as it is read, and as its pieces.
    let _memory = extractor.allowance().borrow(Use::Recording, 2 * file.reference().size).await?;
    let on_progress = |progress| on_stage(Stage::Running(Some(progress)));
    let mut sink = Sink::new(&on_progress);
    let listener = Listener { file, settings, extractor, service: Service::new(settings)? };
    let segments = match listener.timed(&mut sink).await? {
        Some(segments) => segments,
        None => listener.by_the_minute(&mut sink).await?,
    };
    let mut minutes: Vec<Vec<Block>> = Vec::new();
    for Segment { start, text } in segments {
        let minute = (start as usize / 60).min(MAX_MINUTES);
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if !words.is_empty() {
            minutes.resize(minutes.len().max(minute + 1), Vec::new());
            minutes[minute].push(Block::paragraph(words).at(Place::Time(start as u32)));
        }
    }
    if minutes.is_empty() {
        return Err(Error::unreadable("No speech was found in the recording."));
    }
    let remark = "[A machine's transcript, which may have mistakes. Each line begins with its time.]";
    minutes[0].insert(0, Block::paragraph(Text::added(remark)));
    if file.reference().mime_type.matches("video/") {
        let pictures = Omitted::Other("the video's pictures".to_owned());
        sink.omit_for(Cause::Unsupported, pictures, "only its sound is transcribed");
    }
    for (blocks, minute) in minutes.iter().zip(0..) {
        sink.start_page(Label::Time(minute * 60));
        blocks.iter().for_each(|block| sink.block(block));
    }
    let (text, map, outline) = sink.into_document().into_parts();
    Ok(Extraction { more: None, method: Method::Text, outline, text: once(text), map: once(map) })
}
