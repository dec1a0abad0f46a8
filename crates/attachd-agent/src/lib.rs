//! Internal to attachd, with no stable API: one turn of a conversation, from prompt to reply.

mod agent;
mod ask;
mod attachments;
mod call_log;
mod cause;
mod checking;
mod collections;
mod counting;
mod hidden_state;
mod ledger;
mod lending;
mod members;
mod model;
mod options;
mod prompt;
mod providers;
mod reply;
mod request;
mod review;
mod sandbox;
mod step;
mod tariff;
mod tools;
mod turn;

pub use self::{
    agent::{Agent, Settings},
    attachments::{path_segment, staged_paths},
    cause::Cause,
    collections::{Collections, SHORTLIST},
    counting::count_values,
    hidden_state::HiddenState,
    lending::{NamedFile, Shown, lent_tools, use_tool},
    model::{Model, ModelSettings, ProviderKind},
    options::{Effort, Extras, Format, LimitName, Options, Schema, ToolChoice},
    providers::{Standing, discover_compatible, discover_ollama},
    reply::{Event, Reply},
    request::Tool,
    sandbox::{
        AgentCore, AgentCoreSettings, Bubblewrap, Ran, Sandbox, SandboxKind, SandboxProvider, SandboxSettings,
        python_folder,
    },
    tools::{MAX_GONE_THROUGH, is_own_tool, narrowed_note},
    turn::{Finish, Turn},
};
