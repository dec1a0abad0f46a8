//! What a request still has room for.

use super::cost;
use crate::{
    request::{Content, Image},
    tariff::Tariff,
};

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Room {
    pub(crate) tokens: usize,
    pub(crate) bytes: usize,
    pub(crate) images: usize,
}

impl Room {
    /// The room that `content` takes.
    pub(crate) fn of(content: &[Content], tariff: Tariff) -> Self {
        let images = || content.iter().filter_map(Content::as_image);
        let text_bytes: usize = content.iter().filter_map(Content::as_text).map(str::len).sum();
        Self {
            tokens: cost::of_content(content, tariff),
            bytes: Self::of_text(0, text_bytes).bytes + images().map(Image::encoded_bytes).sum::<usize>(),
            images: images().count(),
        }
    }

    /// JSON's escapes add to a text's bytes.
    pub(crate) fn of_text(tokens: usize, bytes: usize) -> Self {
        Self { tokens, bytes: bytes * 9 / 8, images: 0 }
    }

    pub(crate) fn holds(self, need: Self) -> bool {
        need.tokens <= self.tokens && need.bytes <= self.bytes && need.images <= self.images
    }

    /// Takes `need` if there is room for it.
    pub(crate) fn take(&mut self, need: Self) -> bool {
        let fits = self.holds(need);
        if fits {
            self.spend(need);
        }
        fits
    }

    pub(crate) fn spend(&mut self, spent: Self) {
        self.tokens = self.tokens.saturating_sub(spent.tokens);
        self.bytes = self.bytes.saturating_sub(spent.bytes);
        self.images = self.images.saturating_sub(spent.images);
    }

    pub(crate) fn with_tokens(self, tokens: usize) -> Self {
        Self { tokens, ..self }
    }

    /// The room of one of `takers`. Images go to whoever asks first.
    pub(crate) fn share(self, takers: usize) -> Self {
        self.with_tokens(self.tokens / takers.max(1))
    }
}
