//! The built-in model, which replies with what a real one would have been sent.

use async_trait::async_trait;
use attachd_core::Usage;
use futures::{StreamExt, stream};
use serde_json::Value;

use super::{Chunk, Chunks, End, Fault, Provider};
use crate::{
    request::{Content, Entry, Request},
    text::estimate,
};

const PREFACE: &str = "This is attachd's `preview` model. It is not a language model: it shows what one would have been sent. \
                       To connect a real one, set OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY or OLLAMA_HOST, and restart.";

pub(super) struct Preview;

#[async_trait]
impl Provider for Preview {
    fn honours(&self, _: &str, _: &Value) -> bool {
        true
    }

    async fn stream(&self, request: &Request) -> Result<Chunks, Fault> {
        let mut sections = vec![PREFACE.to_owned()];
        sections.extend(request.system.as_ref().map(|system| section("system", system)));
        for entry in &request.entries {
            match entry {
                Entry::User(content) => {
                    sections.push(section("user", &content.iter().map(show).collect::<Vec<_>>().join("\n\n")))
                }
                Entry::Assistant { text, calls } => {
                    let calls = calls.iter().map(|call| format!("\n{}({})", call.name, call.arguments));
                    sections.push(section("assistant", &format!("{text}{}", calls.collect::<String>())));
                }
                Entry::Answers(answers) => {
                    sections.extend(answers.iter().map(|answer| section("tool", &answer.output)))
                }
            }
        }
        if !request.tools.is_empty() {
            sections.push(section(
                "tools",
                &request.tools.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(", "),
            ));
        }
        if !request.sampling.is_empty() {
            sections.push(section("settings", &Value::from(request.sampling.clone()).to_string()));
        }
        let input = request.texts().chain(request.system.as_deref()).map(estimate).sum::<usize>();
        let usage = Some(Usage::new(input as u64, sections.iter().map(|section| estimate(section) as u64).sum()));
        Ok(stream::iter(
            sections.into_iter().map(Chunk::Text).chain([Chunk::End(End { usage, ..End::default() })]).map(Ok),
        )
        .boxed())
    }
}

fn show(content: &Content) -> String {
    match content {
        Content::Text(text) => text.clone(),
        Content::Image(image) => {
            format!("[{}, {}×{} pixels, {} bytes]", image.mime_type, image.width, image.height, image.bytes.len())
        }
    }
}

/// The text in a code block that it cannot close.
fn section(title: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("\n\n**{title}**\n\n{fence}text\n{text}\n{fence}")
}
