//! What OpenAI's two APIs share.

use attachd_core::Usage;
use serde::Serialize;
use serde_json::Value;

use super::schema;
use crate::{
    Cause, Tool,
    providers::{Endpoint, Family, Fault, Standing, endpoint::segment, standing},
    request::Request,
};

/// OpenAI's settings that both APIs have, and that attachd does not interpret.
pub(super) const SHARED_EXTRAS: &[&str] = &[
    "metadata",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
    "user",
    "verbosity",
];

/// A part of a user's message, which may end what is cached.
#[derive(Serialize)]
pub(super) struct Marked<P> {
    #[serde(flatten)]
    part: P,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_cache_breakpoint: Option<Breakpoint>,
}

#[derive(Serialize)]
#[serde(tag = "mode", rename_all = "snake_case")]
enum Breakpoint {
    Explicit,
}

/// Parts, each with the mark that follows it. `None` in `parts` stands for a mark.
pub(super) fn marked<P>(parts: impl Iterator<Item = Option<P>>, has_marks: bool) -> Vec<Marked<P>> {
    let mut all: Vec<Marked<P>> = Vec::new();
    for part in parts {
        match (part, all.last_mut()) {
            (Some(part), _) => all.push(Marked { part, prompt_cache_breakpoint: None }),
            (None, Some(last)) if has_marks => last.prompt_cache_breakpoint = Some(Breakpoint::Explicit),
            (None, _) => {}
        }
    }
    all
}

/// Older models cache every prefix unasked, and refuse a mark.
pub(super) fn has_marks(family: Family, request: &Request) -> bool {
    family.is_gpt_from((5, 6)) && !request.concessions.no_cache_marks
}

/// `usage`, with what the `details` of its input tell of the cache.
pub(super) fn with_details(usage: Usage, details: &Value) -> Usage {
    let count = |name: &str| details[name].as_u64();
    // The second is LiteLLM's name.
    let written = count("cache_write_tokens").or(count("cache_creation_tokens"));
    usage.with_cached(count("cached_tokens").unwrap_or(0)).with_cache_writes(written.unwrap_or(0))
}

pub(super) fn parameters(tool: &Tool) -> Value {
    if tool.strict == Some(true) { schema::strict(tool.schema()) } else { tool.schema() }
}

pub(super) async fn standing(endpoint: &Endpoint) -> Result<Standing, Fault> {
    let url = endpoint.url(&format!("models/{}", segment(&endpoint.model)));
    match endpoint.look_up::<Value>(url, None).await {
        Ok(about) if about["id"].is_string() => Ok(of_description(&about)),
        Ok(_) => listed(endpoint, None).await,
        Err(Fault::Refused(refusal)) if refusal.cause == Cause::BadKey => Err(Fault::Refused(refusal)),
        Err(Fault::Unreachable) => Err(Fault::Unreachable),
        Err(fault) if endpoint.is_home => Standing::unless_denied(fault),
        Err(fault) => listed(endpoint, Some(fault)).await,
    }
}

fn of_description(about: &Value) -> Standing {
    standing::day(&about["shutdown_date"]).map_or(Standing::Current, |day| Standing::Ending(Some(day)))
}

/// Many compatible servers only list their models, and some answer to any name.
async fn listed(endpoint: &Endpoint, of_description_route: Option<Fault>) -> Result<Standing, Fault> {
    let list = match endpoint.look_up::<Value>(endpoint.url("models"), None).await {
        Err(Fault::Refused(refusal)) if refusal.cause == Cause::BadKey => return Err(Fault::Refused(refusal)),
        other => other.unwrap_or_default(),
    };
    let models = list["data"].as_array();
    if let Some(about) = models.into_iter().flatten().find(|about| about["id"] == endpoint.model) {
        return Ok(of_description(about));
    }
    match of_description_route {
        _ if endpoint.is_azure() => Ok(Standing::Unknown("Azure describes models, and not deployments")),
        Some(Fault::Refused(refusal)) if refusal.names_a_missing_model(&endpoint.model) => Err(Fault::Refused(refusal)),
        _ if models.is_some() => Ok(Standing::Unknown("its list of models lacks this one")),
        _ => Ok(Standing::Unknown("it does not describe models")),
    }
}
