//! Charging an open request to its user's share of the memory budget.

use std::sync::Arc;

use attachd_core::{Error, Result};
use attachd_limits::Allowance;
use axum::{
    extract::FromRequestParts,
    http::{Extensions, request::Parts},
};

use super::error::ApiError;
use crate::{App, account::Account, server::Guest};

/// What an open request takes beside its headers: its task, and its connection's smallest buffers.
const REQUEST_BYTES: u64 = 48 << 10;

/// Charges a request to its user, once that is known. All that it draws from then on is theirs too.
pub(super) struct Admission {
    memory: Allowance,
    bytes: u64,
    /// Another program's server has no lobby.
    guest: Option<Arc<Guest>>,
}

impl FromRequestParts<App> for Admission {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, ApiError> {
        let headers: usize = parts.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
        let target = parts.uri.path_and_query().map_or(0, |target| target.as_str().len());
        Ok(Self {
            memory: allowance(&parts.extensions)?,
            bytes: REQUEST_BYTES + (headers + target) as u64,
            guest: parts.extensions.get().cloned(),
        })
    }
}

impl Admission {
    /// What has been drawn stays so while the allowance is kept, and at least until the request is answered.
    pub(super) fn of(self, account: &Account) -> Result<Allowance> {
        self.memory.admit(&account.user.did, self.bytes)?;
        if let Some(guest) = &self.guest {
            guest.leave();
        }
        Ok(self.memory)
    }
}

pub(super) fn allowance(extensions: &Extensions) -> Result<Allowance> {
    extensions.get().cloned().ok_or_else(|| Error::internal("A request has no allowance."))
}
