//! A reply's hidden state, in a token that its caller brings back.
//!
//! The state goes to the provider unread. So it is signed, or a caller could have anything at all sent there.

use std::time::Duration;

use attachd_agent::Carried;
use attachd_core::{Did, Result};
use serde::{Deserialize, Serialize};

use super::Turns;

const LIFETIME: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Serialize, Deserialize)]
struct Claims {
    carrier: Did,
    carried: Carried,
}

impl Turns {
    pub(crate) async fn hand_out(&self, carried: Carried) -> Result<String> {
        let claims = Claims { carrier: self.account.user.did.clone(), carried };
        self.account.app.store.signer.sign(&claims, LIFETIME).await
    }

    /// `None` for a token that this installation did not give this user. The turn then does without it.
    pub(crate) async fn take_back(&self, token: &str) -> Option<Carried> {
        let claims: Claims = self.account.app.store.signer.claims(token).await.ok()?;
        (claims.carrier == self.account.user.did).then_some(claims.carried)
    }
}
