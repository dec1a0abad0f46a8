//! The three calls of AgentCore's code interpreter.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Result};
use attachd_outbound::Again;
use futures::TryStreamExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::{Value, json};

use super::AgentCoreSettings;
use crate::{
    Cause,
    providers::{AwsSigner, Fault, Framing, configured_region},
    sandbox::EXPIRED,
};

const RETRIES: u32 = 5;
const USUAL_TIME: Duration = Duration::from_secs(60);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub(super) struct Service {
    http: Client,
    signer: AwsSigner,
    base: String,
    session_seconds: u64,
}

/// Whether a call may be made again after a failure that leaves open whether it ran.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    Harmless,
    /// It runs the model's code, for at most this long.
    Never(Duration),
}

fn client_token() -> String {
    format!("{:032x}-{:016x}", rand::random::<u128>(), rand::random::<u64>())
}

fn is_throttling(fault: &Fault) -> bool {
    matches!(fault, Fault::Refused(refusal) if refusal.cause == Cause::RateLimit)
}

fn has_expired(fault: &Fault) -> bool {
    let Fault::Refused(refusal) = fault else { return false };
    let words = refusal.detail.to_lowercase();
    let is_over = ["not active", "not found", "expired", "terminated"].iter().any(|sign| words.contains(sign));
    refusal.status == Some(404) || (words.contains("session") && is_over)
}

/// The service's own words may quote what was signed.
fn failure(fault: &Fault) -> Error {
    let cause = match fault {
        Fault::NoCredentials => "No AWS credentials were found.",
        Fault::Unreachable => "It cannot be reached.",
        Fault::Silent(_) => "It took too long to answer.",
        Fault::Refused(refusal) => match refusal.status {
            Some(401 | 403) => "It denied access. Check the AWS credentials and their permissions.",
            Some(402) => "The account's quota of sessions is used up.",
            Some(404) => "It has no such code interpreter. Check sandbox.agentcore.interpreter.",
            _ if is_throttling(fault) => "It is throttling this account.",
            Some(400..500) => "It refused the request.",
            _ => "It had an internal error.",
        },
        _ => "Its answer broke off, or is malformed.",
    };
    Error::new(ErrorKind::Unavailable, format!("The sandbox at AgentCore failed. {cause}"))
}

async fn retrying<T, F>(repeat: Repeat, call: impl Fn() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    let again = |fault: &Fault| {
        let may_repeat = repeat == Repeat::Harmless || is_throttling(fault) || matches!(fault, Fault::Unreachable);
        if may_repeat { fault.again() } else { Again::No }
    };
    attachd_outbound::retrying(RETRIES, call, again).await
}

impl Service {
    pub(super) async fn new(settings: &AgentCoreSettings) -> Result<Self> {
        let http = attachd_outbound::client().build().map_err(Error::internal)?;
        let region = match &settings.region {
            Some(region) => region.clone(),
            None => configured_region(&http).await,
        };
        let usual = format!("https://bedrock-agentcore.{region}.amazonaws.com");
        let endpoint = settings.endpoint.as_deref().unwrap_or(&usual).trim_end_matches('/');
        let signer = AwsSigner::for_service("bedrock-agentcore", &region, endpoint.ends_with(".amazonaws.com"), &http);
        let base = format!("{endpoint}/code-interpreters/{}", utf8_percent_encode(&settings.interpreter, RESERVED));
        Ok(Self { http, signer, base, session_seconds: settings.session_seconds })
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let mut request = request.build()?;
        self.signer.sign(&mut request).await?;
        let response = self.http.execute(request).await?;
        if response.status().is_success() { Ok(response) } else { Err(Fault::of_response(response).await) }
    }

    /// Gives the session's id.
    pub(super) async fn start(&self) -> Result<String> {
        let body =
            json!({"name": "attachd", "sessionTimeoutSeconds": self.session_seconds, "clientToken": client_token()});
        let start = || async {
            let request = self.http.put(format!("{}/sessions/start", self.base)).timeout(USUAL_TIME).json(&body);
            let started: Value = self.send(request).await?.json().await?;
            started["sessionId"].as_str().map(str::to_owned).ok_or(Fault::Unparsable)
        };
        retrying(Repeat::Harmless, start).await.map_err(|fault| failure(&fault))
    }

    pub(super) async fn stop(&self, session: &str) -> Result<()> {
        let url = format!("{}/sessions/stop?sessionId={}", self.base, utf8_percent_encode(session, RESERVED));
        let body = json!({"clientToken": client_token()});
        let is_conflict = |fault: &Fault| matches!(fault, Fault::Refused(refusal) if refusal.status == Some(409));
        let stop = || async {
            match self.send(self.http.put(&url).timeout(USUAL_TIME).json(&body)).await {
                Err(fault) if !has_expired(&fault) && !is_conflict(&fault) => Err(fault),
                _ => Ok(()),
            }
        };
        retrying(Repeat::Harmless, stop).await.map_err(|fault| failure(&fault))
    }

    /// Calls a tool, and gives its last result.
    pub(super) async fn invoke(&self, session: &str, tool: &str, arguments: Value, repeat: Repeat) -> Result<Value> {
        let body = json!({"name": tool, "arguments": arguments});
        let time = USUAL_TIME + if let Repeat::Never(time) = repeat { time } else { Duration::ZERO };
        let invoke = || async {
            let request = self.http.post(format!("{}/tools/invoke", self.base)).timeout(time).json(&body);
            let response = self.send(request.header("x-amzn-code-interpreter-session-id", session)).await?;
            let mut frames = Framing::AwsEventStream.frames(response);
            let mut last = Err(Fault::Broken);
            while let Some(frame) = frames.try_next().await? {
                let result: Value = serde_json::from_slice(&frame.data).unwrap_or_default();
                if result.get("content").is_some() {
                    last = Ok(result);
                }
            }
            last
        };
        retrying(repeat, invoke).await.map_err(|fault| match fault {
            _ if has_expired(&fault) => Error::invalid("The sandbox's session has ended.").with_code(EXPIRED),
            _ => failure(&fault),
        })
    }
}
