//! Reaching a service that is compatible with OpenAI's.

use std::time::Duration;

use attachd_core::{Error, Result};
use attachd_outbound::{Again, TraceParent, asked_wait, is_azure, key_headers};
use reqwest::{
    Client, RequestBuilder, Response,
    header::{HeaderMap, HeaderValue},
};
use url::Url;

/// The code of an error for which a service is at fault.
pub(crate) const SERVICE_FAILED: &str = "service_failed";
pub(crate) const USUAL_WAIT: Duration = Duration::from_secs(1);
const OPENAI: &str = "https://api.openai.com/v1";

pub(crate) fn client(timeout: Duration) -> Result<Client> {
    attachd_outbound::client().timeout(timeout).build().map_err(Error::internal)
}

/// An error that may pass has the wait that its service asked for.
pub(crate) fn again(error: &Error) -> Again {
    error.retry_after().map_or(Again::No, Again::After)
}

/// The wait after a response whose failure may pass.
pub(crate) fn wait_after(response: &Response) -> Option<Duration> {
    let may_pass = response.status().is_server_error() || matches!(response.status().as_u16(), 408 | 429);
    may_pass.then(|| asked_wait(response.headers()).unwrap_or(USUAL_WAIT))
}

pub(crate) struct Address<'a> {
    /// Default: OpenAI's own, with its usual key.
    pub(crate) base_url: Option<&'a Url>,
    pub(crate) api_key_env: Option<&'a str>,
}

impl<'a> Address<'a> {
    /// The error is the variable that should have the key, and is not set.
    pub(crate) fn post(&self, http: &Client, path: &str) -> std::result::Result<RequestBuilder, &'a str> {
        let usual = || Url::parse(OPENAI).expect("it is a URL");
        let mut url = self.base_url.cloned().unwrap_or_else(usual);
        // Azure's portal shows the whole address of a deployment. Its query is kept.
        let base = url.path().trim_end_matches('/').trim_end_matches(&format!("/{path}")).to_owned();
        let base = if base.is_empty() && is_azure(&url) { "/openai/v1" } else { &base };
        url.set_path(&format!("{base}/{path}"));
        let variable = self.api_key_env.or(self.base_url.is_none().then_some("OPENAI_API_KEY"));
        let mut headers = HeaderMap::new();
        if let Some(variable) = variable {
            for (name, value) in key_headers(&url, std::env::var(variable).map_err(|_| variable)?.trim()) {
                let mut value = HeaderValue::try_from(value).map_err(|_| variable)?;
                value.set_sensitive(true);
                headers.insert(name, value);
            }
        }
        TraceParent::pass_on(&mut headers);
        Ok(http.post(url).headers(headers))
    }
}
