//! The command line.

mod alone;
mod ask;
mod collection;
mod doctor;
mod extract;
mod folder_cache;
mod mcp;
mod progress;
mod serve;
mod setup;
mod upkeep;
mod usage;
mod user;

use std::{
    io::{IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use attachd_core::Result;
use clap::{Parser, Subcommand};
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    prelude::*,
};

use crate::{Builder, Config};

/// The attachment layer for AI chat and agents: takes files, reads them, and hands them to any model.
#[derive(Parser)]
#[command(
    name = "attachd",
    version,
    after_help = "Start with `attachd serve`, or try `attachd ask \"Summarise this\" report.pdf`."
)]
struct Cli {
    /// Where users, files and conversations are kept [default: ~/.local/share/attachd] [env: ATTACHD_DATA_DIR]
    #[arg(long, global = true, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The YAML configuration [default: attachd.yaml in the data directory, if it is there] [env: ATTACHD_CONFIG]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server. The first start makes a user, and prints a sign-in link
    Serve(serve::Args),
    /// Add, list and remove users, and make their tokens
    #[command(subcommand)]
    User(user::Command),
    /// Ask a model about some files, with no server
    Ask(ask::Args),
    /// Print the text that a model would get for each file
    Extract(extract::Args),
    /// Fill, list and remove collections of files
    Collection(collection::Args),
    /// Give an agent the documents in some folders, by MCP on standard input and output
    Mcp(mcp::Args),
    /// Remove the blobs that nothing refers to, as the server does daily. Safe while it runs
    Sweep(upkeep::SweepArgs),
    /// Print the record of downloads, stagings and refusals, as JSON lines
    Audit(upkeep::AuditArgs),
    /// Print the tokens and the cost of each user's calls, by model and door
    Usage(usage::Args),
    /// Hash every blob again, and check every reference. Safe while the server runs
    Verify,
    /// Copy the installation in the data directory to PostgreSQL and S3, and verify the copy
    Copy(upkeep::CopyArgs),
    /// Print a shell's completions
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Install the optional parts, under the cache folder
    Setup(setup::Args),
    /// Check models, OCR, the sandbox and storage, and say how to mend each fault
    Doctor,
}

pub(crate) fn main(builder: Builder) -> ExitCode {
    let cli = Cli::parse();
    start_logging(matches!(cli.command, Command::Serve(_)));
    // Unoptimised, the tokenizer alone takes over half of the usual stack.
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(8 << 20).enable_all().build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run(cli, builder));
        // A read of standard input cannot be stopped.
        runtime.shutdown_timeout(Duration::from_secs(1));
        outcome
    });
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// False if the command has reported a failure itself.
async fn run(cli: Cli, builder: Builder) -> Result<bool> {
    let config = Config::load(cli.data_dir.or(builder.data_dir), cli.config.or(builder.config_file))?;
    match cli.command {
        Command::Serve(args) => serve::run(args, config, builder.ingesters).await.map(|()| true),
        Command::User(command) => user::run(command, config).await.map(|()| true),
        Command::Ask(args) => ask::run(args, config, builder.ingesters).await.map(|()| true),
        Command::Extract(args) => extract::run(args, config, builder.ingesters).await,
        Command::Collection(args) => collection::run(args, config, builder.ingesters).await,
        Command::Mcp(args) => mcp::run(args, config, builder.ingesters).await.map(|()| true),
        Command::Sweep(args) => upkeep::sweep(args, config).await.map(|()| true),
        Command::Audit(args) => upkeep::audit(args, config).await.map(|()| true),
        Command::Usage(args) => usage::run(args, config).await.map(|()| true),
        Command::Verify => upkeep::verify(&upkeep::open(&config.store_options()).await?).await,
        Command::Copy(args) => upkeep::copy(args, config).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut <Cli as clap::CommandFactory>::command(), "attachd", &mut script);
            print(script).map(|()| true)
        }
        Command::Setup(args) => setup::run(args).await.map(|()| true),
        Command::Doctor => doctor::run(config, builder.ingesters).await,
    }
}

/// A server's log is for a machine unless a person is watching.
fn start_logging(is_server: bool) {
    // Libraries log the URLs and bodies that they handle, so only our own lines pass.
    let usual = if is_server { LevelFilter::INFO } else { LevelFilter::WARN };
    let asked = std::env::var("ATTACHD_LOG").ok().filter(|level| !level.is_empty());
    let level = asked.and_then(|level| level.parse().ok()).unwrap_or(usual);
    let ours = tracing_subscriber::registry().with(Targets::new().with_target("attachd", level));
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let is_watched = std::io::stderr().is_terminal();
    let _ = match is_server {
        true if !is_watched => ours.with(log.json().flatten_event(true).with_span_list(false)).try_init(),
        true => ours.with(log.compact()).try_init(),
        false => ours.with(log.without_time().with_ansi(is_watched)).try_init(),
    };
}

/// Writes to standard output. A reader that has had enough, such as `head`, is no error.
fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
