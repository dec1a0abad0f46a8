//! Internal to attachd, with no stable API: one turn of a conversation, from prompt to reply.

mod agent;
mod ask;
mod carried;
mod cause;
mod files;
mod model;
mod options;
mod prompt;
mod providers;
mod reply;
mod request;
mod sandbox;
mod shelf;
mod step;
mod text;
mod tools;
mod turn;

pub use self::{
    agent::{Agent, Settings},
    carried::Carried,
    cause::Cause,
    files::{Files, Fitted, path_segment},
    model::{Model, ModelSettings, ProviderKind},
    options::{LimitName, Options, ToolChoice},
    providers::{Standing, count_values, discover_ollama},
    reply::{Event, Reply},
    request::Tool,
    sandbox::{Bubblewrap, Ran, Sandbox, SandboxSettings, Session},
    shelf::staged_paths,
    turn::{Finish, Turn},
};
