//! A reply's hidden state, in a token that its caller brings back.
//!
//! The state goes to the provider unread. So it is signed, or a caller could have anything at all sent there.

use std::time::Duration;

use attachd_agent::HiddenState;
use attachd_core::{Did, Result};
use serde::{Deserialize, Serialize};

use crate::account::Account;

const LIFETIME: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Serialize, Deserialize)]
struct Claims {
    carrier: Did,
    #[serde(rename = "carried")]
    state: HiddenState,
}

pub(super) async fn issue(account: &Account, state: HiddenState) -> Result<String> {
    let claims = Claims { carrier: account.user.did.clone(), state };
    account.app.store.signer.sign(&claims, LIFETIME).await
}

/// `None` for a token that this installation did not give this user. The turn then does without it.
pub(crate) async fn redeem(account: &Account, token: &str) -> Option<HiddenState> {
    let claims: Claims = account.app.store.signer.claims(token).await.ok()?;
    (claims.carrier == account.user.did).then_some(claims.state)
}
