//! Internal to attachd, with no stable API: the confined processes that read files, and the pool of them.
//!
//! [`Workers`] is the server's side. It reads only headers itself. All else is parsed and decoded in a [`child`].

pub mod child;
mod confinement;
mod pool;
mod settings;
mod splitting;
mod wire;
mod workers;

pub use self::{
    confinement::sandbox_filter,
    settings::{Settings, Switch, Transcription},
    wire::{OnStage, Stage},
    workers::{Extraction, Workers},
};
