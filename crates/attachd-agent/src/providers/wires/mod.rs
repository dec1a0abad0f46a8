//! One module for each API: its request, and the reading of its stream.

mod anthropic;
mod bedrock;
mod chat;
mod claude;
mod gemini;
mod messages;
mod ollama;
mod openai;
mod preview;
mod responses;
mod schema;

pub(super) use self::{
    anthropic::Anthropic,
    bedrock::Bedrock,
    chat::Chat,
    gemini::Gemini,
    ollama::{Ollama, show},
    preview::Preview,
    responses::Responses,
};

/// What is lost with a model that cannot but think. It is asked to think as little as it can.
const NO_THINKING: &str = "a request for no thinking";
