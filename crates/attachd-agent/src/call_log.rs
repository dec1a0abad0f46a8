//! The log's line for one call of a model or a tool. It has nothing that either was sent or gave.

use std::time::Instant;

use attachd_core::Usage;

/// Written when it is dropped, so that a call that is cancelled has one too.
pub(crate) struct CallLine<'a> {
    /// `model` or `tool`.
    kind: &'static str,
    name: &'a str,
    began: Instant,
    pub(crate) outcome: &'static str,
    pub(crate) usage: Option<Usage>,
}

impl<'a> CallLine<'a> {
    pub(crate) fn of_model(id: &'a str) -> Self {
        Self { kind: "model", name: id, began: Instant::now(), outcome: "cancelled", usage: None }
    }

    pub(crate) fn of_tool(name: &'a str) -> Self {
        let mut line = Self::of_model(name);
        line.kind = "tool";
        line
    }
}

impl Drop for CallLine<'_> {
    fn drop(&mut self) {
        tracing::info!(
            name = self.name,
            outcome = self.outcome,
            ms = self.began.elapsed().as_millis() as u64,
            input_tokens = self.usage.map(|usage| usage.input_tokens),
            output_tokens = self.usage.map(|usage| usage.output_tokens),
            "{} call",
            self.kind,
        );
    }
}
