//! The built-in model, which replies with what a real one would have been sent.

use async_trait::async_trait;
use attachd_core::Usage;
use attachd_search::count_tokens;
use futures::{StreamExt, stream};

use super::chat;
use crate::{
    Options,
    providers::{Fault, Generation, Provider, Standing, Stop, draft::Draft, framing::Frame, generation::Reader},
    request::{Content, Entry, Request},
};

const PREFACE: &str = "This is attachd's `preview` model. It is not a language model: \
    it shows what one would have been sent. \
    To connect a real one, set OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY or OLLAMA_HOST, and restart.";

pub(crate) struct Preview;

#[async_trait]
impl Provider for Preview {
    fn name(&self) -> &'static str {
        "preview"
    }

    fn takes_extra(&self, _: &str) -> bool {
        true
    }

    fn unsupported(&self, _: &Options) -> Option<&'static str> {
        None
    }

    async fn generate(&self, request: &Request) -> Result<Generation, Fault> {
        let sections = sections(request);
        let input = request.texts().map(count_tokens).sum::<usize>();
        let output = sections.iter().map(|section| count_tokens(section)).sum::<usize>();
        let reader = Sections { left: sections.len(), usage: Usage::new(input as u64, output as u64) };
        let frames = sections.into_iter().map(|section| Ok(Frame { name: String::new(), data: section.into_bytes() }));
        Ok(Generation::new(stream::iter(frames).boxed(), reader))
    }

    async fn standing(&self) -> Result<Standing, Fault> {
        Ok(Standing::Current)
    }
}

/// Each frame is a section of the reply.
struct Sections {
    left: usize,
    usage: Usage,
}

impl Reader for Sections {
    fn read(&mut self, frame: &Frame, draft: &mut Draft) -> Result<(), Fault> {
        draft.write(0, &String::from_utf8_lossy(&frame.data));
        self.left -= 1;
        if self.left == 0 {
            draft.usage = Some(self.usage);
            draft.end(Stop::Natural);
        }
        Ok(())
    }
}

fn sections(request: &Request) -> Vec<String> {
    let mut sections = vec![PREFACE.to_owned()];
    sections.extend(request.system.as_ref().map(|system| section("system", system)));
    for entry in &request.entries {
        match entry {
            Entry::User(content) | Entry::Pictures(content) => {
                let shown: Vec<String> = content.iter().filter_map(show).collect();
                sections.push(section("user", &shown.join("\n\n")));
            }
            Entry::Assistant(step) => {
                let calls: String = step.calls().map(|call| format!("\n{}({})", call.name, call.input())).collect();
                sections.push(section("assistant", &(step.text() + &calls)));
                sections.extend(step.calls().map(|call| section("tool", call.answer())));
            }
        }
    }
    if !request.tools.is_empty() {
        let names: Vec<&str> = request.tools.iter().map(|tool| tool.name.as_str()).collect();
        sections.push(section("tools", &names.join(", ")));
    }
    let settings = serde_json::to_string(&chat::Settings::of(&request.options)).unwrap_or_default();
    if settings != "{}" {
        sections.push(section("settings", &settings));
    }
    sections
}

fn show(content: &Content) -> Option<String> {
    match content {
        Content::Text(text) => Some(text.clone()),
        Content::Image(image) => {
            Some(format!("[{}, {}×{} pixels, {} bytes]", image.mime_type, image.width, image.height, image.bytes.len()))
        }
        Content::CacheMark => None,
    }
}

/// The text in a code block that it cannot close.
fn section(title: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("\n\n**{title}**\n\n{fence}text\n{text}\n{fence}")
}
