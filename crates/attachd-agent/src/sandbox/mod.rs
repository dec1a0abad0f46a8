//! Where a model's code runs. None ever runs outside a sandbox.

mod agentcore;
mod bubblewrap;
mod driver;
mod interpreter;
mod pool;
mod processes;
mod staging;

use async_trait::async_trait;
use attachd_core::{ByteStream, Result};
use serde::{Deserialize, Serialize};

pub(crate) use self::pool::{Lease, Sandboxes};
pub use self::{
    agentcore::{AgentCore, AgentCoreSettings},
    bubblewrap::Bubblewrap,
    interpreter::python_folder,
};

/// The `sandbox` section of the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub enabled: bool,
    pub provider: SandboxKind,
    pub agentcore: AgentCoreSettings,
    /// The interpreter, which may be a virtual environment's. Default: that of `attachd setup sandbox`, or `python3`.
    pub python: Option<String>,
    /// For each call.
    pub timeout_seconds: u64,
    pub memory_mb: u64,
    pub processes: u64,
    /// For the working directory, and again for `/tmp`. Both are held in memory.
    pub disk_mb: u64,
    pub output_bytes: u64,
    /// For each reply.
    pub max_files: usize,
    pub max_file_bytes: u64,
    pub idle_seconds: u64,
    /// Sandboxes at once, on each node.
    pub sessions: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxKind {
    Bubblewrap,
    AgentCore,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            provider: SandboxKind::Bubblewrap,
            agentcore: AgentCoreSettings::default(),
            python: None,
            timeout_seconds: 60,
            memory_mb: 2048,
            processes: 64,
            disk_mb: 512,
            output_bytes: 32_768,
            max_files: 20,
            max_file_bytes: 50_000_000,
            idle_seconds: 600,
            sessions: 16,
        }
    }
}

/// Where sandboxes come from: bubblewrap here, or a hosted service.
#[async_trait]
pub trait SandboxProvider: Send + Sync {
    async fn start(&self) -> Result<Box<dyn Sandbox>>;

    /// Waits until the sandboxes that have been dropped are gone.
    async fn settle(&self) {}
}

/// The code of the error from a sandbox that had ended before it was used, so that nothing was done.
const EXPIRED: &str = "sandbox_expired";

/// One interpreter and its working directory. Dropping it ends everything in it.
#[async_trait]
pub trait Sandbox: Send + Sync {
    /// Puts a file at `attachments/NAME` or `parsed/NAME`, read-only.
    async fn stage(&mut self, path: &str, body: ByteStream) -> Result<()>;

    /// Gives a file that is staged a further path, and makes no further copy.
    async fn stage_again(&mut self, path: &str, staged: &str) -> Result<()>;

    /// Puts a file in the working directory, as one that has been returned already.
    async fn restore(&mut self, name: &str, body: ByteStream) -> Result<()>;

    /// Runs code. An error means that the sandbox is lost, and says why.
    async fn run(&mut self, code: &str, most_files: usize) -> Result<Ran>;
}

pub struct Ran {
    pub output: String,
    /// Whether the code raised an exception.
    pub failed: bool,
    /// The regular files that it made or changed, by their paths.
    pub files: Vec<(String, ByteStream)>,
    /// Those that are not returned, each with the reason.
    pub skipped: Vec<String>,
}
