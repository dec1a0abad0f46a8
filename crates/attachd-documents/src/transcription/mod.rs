//! A recording as text, with a page for each minute. The server calls the service, since workers have no network.

mod service;

use attachd_core::{
    Blob, Cause, Error, Label, Method, Omitted, Result, Sink, Usage,
    document::{Block, Place, Text},
};
use attachd_limits::{Use, once};
use attachd_search::count_tokens;
use attachd_worker::{Extraction, OnStage, Stage, Transcription};

use self::service::{Segment, Service};
use crate::{CallKind, Extractor, Spent};

/// A day.
const MAX_MINUTES: usize = 24 * 60;

pub(crate) async fn transcribe(
    file: &dyn Blob,
    settings: &Transcription,
    extractor: &Extractor,
    on_stage: OnStage<'_>,
) -> Result<Extraction> {
    // It is held as it is read, and as its pieces.
    let _memory = extractor.allowance().borrow(Use::Recording, 2 * file.reference().size).await?;
    let pieces = extractor.workers().split(file, settings.max_bytes).await?;
    let service = Service::new(settings)?;
    let on_progress = |progress| on_stage(Stage::Running(Some(progress)));
    let mut sink = Sink::new(&on_progress);
    let mut minutes: Vec<Vec<Block>> = Vec::new();
    for (done, piece) in pieces.iter().enumerate() {
        sink.progress(done, pieces.len());
        let transcript = service.transcribe(piece).await?;
        let count = |name: &str| transcript.usage[name].as_u64();
        let spent = match count("input_tokens") {
            Some(input) => Spent::reported(Usage::new(input, count("output_tokens").unwrap_or(0))),
            None => Spent::estimated(0, count_tokens(&transcript.text)),
        };
        extractor.spend(CallKind::Transcription, &settings.model, None, spent);
        let untimed = || vec![Segment { start: 0.0, text: transcript.text.clone() }];
        for Segment { start, text } in transcript.segments.filter(|it| !it.is_empty()).unwrap_or_else(untimed) {
            let seconds = (piece.start + start) as usize;
            let minute = (seconds / 60).min(MAX_MINUTES);
            let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
            if !words.is_empty() {
                minutes.resize(minutes.len().max(minute + 1), Vec::new());
                minutes[minute].push(Block::paragraph(words).at(Place::Time(seconds as u32)));
            }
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
