//! Reaching a service that is compatible with OpenAI's.

use std::time::Duration;

use attachd_core::{Error, Result};
use reqwest::{Client, RequestBuilder, redirect::Policy};
use url::Url;

/// The code of an error for which a service is at fault.
pub(crate) const SERVICE_FAILED: &str = "service_failed";
const OPENAI: &str = "https://api.openai.com/v1";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A redirect would take the key and the content to a host that the operator did not name.
pub(crate) fn client(timeout: Duration) -> Result<Client> {
    Client::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(timeout)
        .redirect(Policy::none())
        .build()
        .map_err(Error::internal)
}

pub(crate) struct Address<'a> {
    /// Default: OpenAI's own, with its usual key.
    pub(crate) base_url: Option<&'a Url>,
    pub(crate) api_key_env: Option<&'a str>,
}

impl<'a> Address<'a> {
    /// The error is the variable that should have the key, and is not set.
    pub(crate) fn post(&self, http: &Client, path: &str) -> std::result::Result<RequestBuilder, &'a str> {
        let base = self.base_url.map_or(OPENAI, Url::as_str).trim_end_matches('/');
        let request = http.post(format!("{base}/{path}"));
        match self.api_key_env.or(self.base_url.is_none().then_some("OPENAI_API_KEY")) {
            Some(variable) => std::env::var(variable).map(|key| request.bearer_auth(key)).map_err(|_| variable),
            None => Ok(request),
        }
    }
}
