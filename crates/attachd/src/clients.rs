//! The `clients` section of the configuration.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Those whose pages may call the APIs, such as `https://chat.example.com`.
    pub(crate) origins: Vec<String>,
    /// Whether a reply's text ends with a note of what the model did not get of the files, and of those that it made.
    pub(crate) extras_in_text: bool,
    pub(crate) link_seconds: u64,
    /// How long a stored response is kept.
    pub(crate) response_seconds: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { origins: Vec::new(), extras_in_text: true, link_seconds: 86_400, response_seconds: 30 * 86_400 }
    }
}

impl Settings {
    pub(crate) fn response_time(&self) -> Duration {
        Duration::from_secs(self.response_seconds)
    }
}
