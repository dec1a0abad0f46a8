//! Internal to attachd, with no stable API: one turn of a conversation, from prompt to reply.

mod files;
mod model;
mod prompt;
mod providers;
mod reply;
mod request;
mod sandbox;
mod shelf;
mod text;
mod tools;
mod turn;

pub use self::{
    files::{Files, Fitted, path_segment},
    model::{Model, ModelSettings, ProviderKind},
    providers::discover_ollama,
    reply::{Event, Reply},
    request::{Sampling, Tool},
    sandbox::{Bubblewrap, Ran, Sandbox, SandboxSettings, Session},
    shelf::staged_paths,
    turn::{Agent, Finish, Settings, Turn},
};
