//! One response of a provider, read as it streams.

use std::time::Duration;

use attachd_core::Usage;
use futures::StreamExt;
use tokio::time::{Instant, timeout_at};

use super::{
    Fault, Generated,
    draft::Draft,
    framing::{Frame, Frames, parse},
};

/// How long the token counts are waited for, once the step is whole.
const GRACE: Duration = Duration::from_secs(5);

/// Reads one API's frames.
pub(super) trait Reader: Send {
    fn read(&mut self, frame: &Frame, draft: &mut Draft) -> Result<(), Fault>;
}

pub(crate) struct Generation {
    frames: Frames,
    reader: Box<dyn Reader>,
    draft: Draft,
    /// When to give up on the rest of a stream whose step is whole.
    grace_ends: Option<Instant>,
}

impl Generation {
    pub(super) fn new(frames: Frames, reader: impl Reader + 'static) -> Self {
        Self { frames, reader: Box::new(reader), draft: Draft::default(), grace_ends: None }
    }

    /// The next text to show, or `None` at the end.
    pub(crate) async fn next_text(&mut self) -> Result<Option<String>, Fault> {
        while !self.draft.is_over {
            match self.read_frame().await {
                Err(Fault::Broken | Fault::Silent(_) | Fault::Unparsable) if self.draft.stop.is_some() => break,
                other => other?,
            }
            if let Some(text) = self.draft.take_unshown() {
                self.grace_ends = None;
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    async fn read_frame(&mut self) -> Result<(), Fault> {
        // Frames that are already here would keep a cancel or a timeout waiting.
        tokio::task::consume_budget().await;
        let frame = if self.draft.stop.is_some() {
            let deadline = *self.grace_ends.get_or_insert_with(|| Instant::now() + GRACE);
            timeout_at(deadline, self.frames.next()).await.ok().flatten()
        } else {
            self.frames.next().await
        };
        let frame = frame.ok_or(Fault::Broken)??;
        match frame.name.as_str() {
            "error" => {
                let said = || String::from_utf8_lossy(&frame.data).into();
                Err(Fault::in_stream(&parse(&frame.data).unwrap_or_else(|_| said()), None))
            }
            "ping" => Ok(()),
            _ => {
                self.reader.read(&frame, &mut self.draft)?;
                self.draft.check_limits()
            }
        }
    }

    pub(crate) fn usage(&self) -> Option<Usage> {
        self.draft.usage
    }

    pub(crate) fn finish(self) -> Result<Generated, Fault> {
        self.draft.finish()
    }
}
