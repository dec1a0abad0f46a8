//! Internal to attachd, with no stable API: one turn of a conversation, from prompt to reply.

mod files;
mod model;
mod prompt;
mod providers;
mod reply;
mod request;
mod turn;

pub use self::{
    files::{Files, Fitted, path_segment},
    model::{Model, ModelSettings, ProviderKind},
    providers::discover_ollama,
    reply::{Event, Reply},
    request::{Sampling, Tool},
    turn::{Agent, Finish, Settings, Turn},
};
