//! A stored text's blocks as JSON, written as they are read.

use attachd_core::{
    ByteStream, Outline, Result,
    document::{JsonWriter, blocks_of, map::Window},
};
use attachd_limits::{Cores, once};
use futures::{StreamExt, stream};

use super::{AttachedFile, MappedText};

/// The Markdown whose blocks are written at once. A table that lies across the end of it goes on in another part.
const WINDOW_BYTES: u64 = 1 << 20;

struct Writing {
    text: MappedText,
    outline: Outline,
    cores: Cores,
    writer: JsonWriter,
    /// The byte of the Markdown up to which it has got.
    written: u64,
}

impl AttachedFile {
    /// `{pages, blocks, omissions}`.
    pub async fn json(&self) -> Result<ByteStream> {
        let (text, outline) = (self.mapped_text().await?, self.outline().await?);
        let mut start = Vec::new();
        let writer = JsonWriter::begin(&text.contents, &outline, &mut start);
        let writing = Writing { text, outline, cores: self.extractor().cores().clone(), writer, written: 0 };
        let rest = stream::try_unfold(Some(writing), |writing| async {
            let Some(writing) = writing else { return Ok(None) };
            writing.next_piece().await.map(|(piece, writing)| Some((piece.into(), writing)))
        });
        Ok(once(start).chain(rest).boxed())
    }
}

impl Writing {
    /// Gives itself back, unless the piece is the last.
    async fn next_piece(mut self) -> Result<(Vec<u8>, Option<Self>)> {
        let mut piece = Vec::new();
        if self.written >= self.text.contents.length {
            self.writer.end(&self.outline, &mut piece);
            return Ok((piece, None));
        }
        let window: Window = self.text.contents.window(self.written..self.written + WINDOW_BYTES);
        let (markdown, steps) = self.text.read_window(&window).await?;
        self.written = window.text.end;
        let cores = self.cores.clone();
        let write = move || {
            for block in blocks_of(window.entries(&self.text.contents, &markdown, &steps)) {
                self.writer.block(&block, &mut piece);
            }
            (piece, Some(self))
        };
        cores.run(write).await
    }
}
