//! A sandbox in a session of Bedrock AgentCore's code interpreter, with `relay.py` and `driver.py` in it.

mod service;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use attachd_core::{ByteStream, Error, ErrorKind, Result};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio_util::{io::StreamReader, task::TaskTracker};

use self::service::{Repeat, Service};
use super::{Ran, Sandbox, SandboxProvider, SandboxSettings, driver};

const RELAY: &str = include_str!("relay.py");
/// Far below the service's 100 MB for a call, since each piece is held in memory.
const PIECE_BYTES: usize = 4 << 20;

/// The `sandbox.agentcore` section of the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentCoreSettings {
    /// Default: that of AWS's own tools.
    pub region: Option<String>,
    /// Default: the region's public address.
    pub endpoint: Option<String>,
    /// The id of a code interpreter.
    pub interpreter: String,
    /// When AWS ends a session by itself, which is also what ends those of a server that is killed.
    pub session_seconds: u64,
}

impl Default for AgentCoreSettings {
    fn default() -> Self {
        Self { region: None, endpoint: None, interpreter: "aws.codeinterpreter.v1".to_owned(), session_seconds: 3600 }
    }
}

#[derive(Clone)]
pub struct AgentCore {
    service: Arc<Service>,
    settings: SandboxSettings,
    scratch: PathBuf,
    /// Starts and stops, which go on when their turn is cancelled.
    errands: TaskTracker,
}

impl AgentCore {
    pub async fn new(settings: SandboxSettings, scratch: &Path) -> Result<Self> {
        let service = Arc::new(Service::new(&settings.agentcore).await?);
        Ok(Self { service, settings, scratch: scratch.to_owned(), errands: TaskTracker::new() })
    }
}

#[async_trait]
impl SandboxProvider for AgentCore {
    async fn start(&self) -> Result<Box<dyn Sandbox>> {
        let provider = self.clone();
        let starting = async move { Ok::<_, Error>(Session { id: provider.service.start().await?, provider }) };
        let session = self.errands.spawn(starting).await.map_err(Error::internal)??;
        let arguments = json!([driver::SOURCE, self.settings, PIECE_BYTES]);
        session.evaluate(RELAY, "bool(relay := Relay(*arguments))", arguments, Repeat::Harmless).await?;
        Ok(Box::new(session))
    }

    async fn settle(&self) {
        self.errands.close();
        self.errands.wait().await;
    }
}

struct Session {
    provider: AgentCore,
    id: String,
}

fn malformed() -> Error {
    Error::new(ErrorKind::Unavailable, "The sandbox at AgentCore did not do what it was asked.")
}

fn piece_path(number: u64) -> String {
    format!("pieces/{number}.bin")
}

impl Session {
    async fn invoke(&self, tool: &str, arguments: Value, repeat: Repeat) -> Result<Value> {
        let result = self.provider.service.invoke(&self.id, tool, arguments, repeat).await?;
        if result["isError"] == true { Err(malformed()) } else { Ok(result) }
    }

    /// The value of a Python `expression` of ours. Its `arguments` go as base64, so that no text becomes code.
    async fn evaluate(&self, preamble: &str, expression: &str, arguments: Value, repeat: Repeat) -> Result<Value> {
        let encoded = base64_simd::STANDARD.encode_to_string(arguments.to_string());
        let code = format!(
            "{preamble}\nimport base64, json\narguments = json.loads(base64.b64decode('{encoded}'))\n\
             print(json.dumps({expression}))"
        );
        let result = self.invoke("executeCode", json!({"language": "python", "code": code}), repeat).await?;
        let printed = result["structuredContent"]["stdout"].as_str().or(result["content"][0]["text"].as_str());
        serde_json::from_str(printed.unwrap_or_default()).map_err(|_| malformed())
    }

    async fn write(&self, name: &str, body: ByteStream, is_staged: bool) -> Result<()> {
        let mut file = StreamReader::new(body.map_err(io::Error::other));
        let mut count = 0;
        loop {
            let mut piece = Vec::new();
            if (&mut file).take(PIECE_BYTES as u64).read_to_end(&mut piece).await? == 0 {
                break;
            }
            let content = json!({"path": piece_path(count), "blob": base64_simd::STANDARD.encode_to_string(piece)});
            self.invoke("writeFiles", json!({"content": [content]}), Repeat::Harmless).await?;
            count += 1;
        }
        let arguments = json!([name, count, is_staged]);
        self.evaluate("", "relay.place(*arguments)", arguments, Repeat::Never(Duration::ZERO)).await.map(drop)
    }

    async fn read_piece(&self, number: u64) -> Result<Bytes> {
        let result = self.invoke("readFiles", json!({"paths": [piece_path(number)]}), Repeat::Harmless).await?;
        let block = &result["content"][0];
        let encoded = block["resource"]["blob"].as_str().or(block["data"].as_str()).ok_or_else(malformed)?;
        let piece = base64_simd::STANDARD.decode_to_vec(encoded).ok().filter(|piece| piece.starts_with(b"\xff"));
        Ok(Bytes::from(piece.ok_or_else(malformed)?).slice(1..))
    }
}

#[async_trait]
impl Sandbox for Session {
    async fn stage(&mut self, path: &str, body: ByteStream) -> Result<()> {
        self.write(path, body, true).await
    }

    async fn stage_again(&mut self, path: &str, staged: &str) -> Result<()> {
        let repeat = Repeat::Never(Duration::ZERO);
        self.evaluate("", "relay.link(*arguments)", json!([path, staged]), repeat).await.map(drop)
    }

    async fn restore(&mut self, name: &str, body: ByteStream) -> Result<()> {
        self.write(name, body, false).await
    }

    async fn run(&mut self, code: &str, most_files: usize) -> Result<Ran> {
        let AgentCore { settings, scratch, .. } = &self.provider;
        let limit = Duration::from_secs(settings.timeout_seconds) + driver::GRACE;
        let arguments = json!([driver::request(code, most_files), limit.as_secs()]);
        let outcome = self.evaluate("", "relay.run(*arguments)", arguments, Repeat::Never(limit)).await?;
        let count = match outcome.as_u64() {
            Some(count) => count,
            None if outcome == "timeout" => return Err(driver::timed_out(settings)),
            None if outcome == "memory" => return Err(driver::outgrown(settings)),
            None => return Err(driver::lost(driver::CRASHED)),
        };
        let session = &*self;
        let pieces = stream::iter(0..count).then(|number| session.read_piece(number)).map_err(io::Error::other);
        let ran = driver::read_answer(&mut StreamReader::new(pieces.boxed()), most_files, settings, scratch).await;
        // The code has run, so this must not pass for a session that had expired before it.
        ran.map_err(|_| Error::new(ErrorKind::Unavailable, "The code ran, but AgentCore did not give its results."))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let (service, id) = (self.provider.service.clone(), std::mem::take(&mut self.id));
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let stop = async move {
            if let Err(error) = service.stop(&id).await {
                tracing::warn!(%error, "an AgentCore session is left to its time limit");
            }
        };
        self.provider.errands.spawn_on(stop, &runtime);
    }
}
