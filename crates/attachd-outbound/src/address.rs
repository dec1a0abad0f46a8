//! How a service that is compatible with OpenAI's takes its key.

use reqwest::Url;

pub fn is_azure(url: &Url) -> bool {
    const DOMAINS: &[&str] = &[".azure.com", ".azure.us", ".azure.cn"];
    let host = url.host_str().unwrap_or_default();
    DOMAINS.iter().any(|domain| host.ends_with(domain))
        || url.path().starts_with("/openai/deployments/")
        || url.query_pairs().any(|(name, _)| name == "api-version")
}

/// The headers that carry `key` to the service at `url`.
pub fn key_headers(url: &Url, key: &str) -> Vec<(&'static str, String)> {
    let bearer = ("authorization", format!("Bearer {key}"));
    let is_entra_token = key.starts_with("eyJ");
    // Azure's older routes take a key only by the first, and its serverless ones only by the second.
    if is_azure(url) && !is_entra_token { vec![("api-key", key.to_owned()), bearer] } else { vec![bearer] }
}
