//! attachd as a library: add your own [`Ingester`]s, then run the usual command line or mount the
//! routes in your own axum server.
//!
//! ```no_run
//! # async fn serve() -> Result<(), Box<dyn std::error::Error>> {
//! let router = attachd::Builder::new().data_dir("/var/lib/attachd").router().await?;
//! axum::serve(tokio::net::TcpListener::bind("127.0.0.1:7340").await?, router).await?;
//! # Ok(())
//! # }
//! ```
#![warn(missing_docs)]

mod account;
mod api;
mod app;
mod audit;
mod background;
mod branches;
mod cli;
mod clients;
mod config;
mod conversations;
mod deletion;
mod folders;
mod jwt;
mod links;
mod mcp;
mod metrics;
mod oidc;
mod rate;
mod responses;
mod server;
mod sharing;
mod sign_in;
mod synapse;
mod turns;
mod usage;

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use attachd_core::{Ingester, Result};
use attachd_store::clock;
use attachd_worker::child;

use self::{app::App, config::Config};

/// Puts an attachd together.
///
/// Ingesters run in worker processes, which are your own program started again. In a worker,
/// [`Self::main`] and [`Self::router`] serve files and never return. So call them early in `main`,
/// with the same ingesters each time, before you parse arguments or bind a port.
#[derive(Default)]
#[must_use]
pub struct Builder {
    data_dir: Option<PathBuf>,
    config_file: Option<PathBuf>,
    ingesters: Vec<Arc<dyn Ingester>>,
}

impl Builder {
    /// An attachd with the defaults of the command line.
    pub fn new() -> Self {
        Self::default()
    }

    /// As `--data-dir`.
    pub fn data_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.data_dir = Some(dir.into());
        self
    }

    /// As `--config`.
    pub fn config_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.config_file = Some(file.into());
        self
    }

    /// Adds an ingester beside the built-in ones.
    pub fn ingester(mut self, ingester: impl Ingester + 'static) -> Self {
        self.ingesters.push(Arc::new(ingester));
        self
    }

    /// Opens the store, starts the background work on the current tokio runtime, and returns every
    /// route. Mount it at the root: the protocols fix their paths.
    pub async fn router(self) -> Result<axum::Router> {
        let builder = self.unless_worker();
        let config = Config::load(builder.data_dir, builder.config_file)?;
        let app = App::open(config, builder.ingesters).await?;
        background::start(&app).await?;
        Ok(api::router(app))
    }

    /// Runs the `attachd` command line.
    pub fn main(self) -> ExitCode {
        cli::main(self.unless_worker())
    }

    fn unless_worker(self) -> Self {
        if child::is_asked_for() {
            child::run(self.ingesters)
        }
        self
    }
}
