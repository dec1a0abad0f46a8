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

pub use self::ollama::discover as discover_ollama;
pub(super) use self::{
    anthropic::Anthropic, bedrock::Bedrock, chat::Chat, gemini::Gemini, ollama::Ollama, preview::Preview,
    responses::Responses,
};
