//! From a credential to an account, and browsers' sessions.

use std::time::Duration;

use attachd_core::{Did, Error, ErrorKind, Result};
pub(crate) use attachd_store::User;
use attachd_store::{Door, Storage, Tokens, Users};

use crate::{App, account::Account};

const SESSION_TIME: Duration = Duration::from_secs(30 * 86_400);

/// A browser's session.
pub(crate) struct Session {
    pub(crate) token: String,
    pub(crate) lifetime: Duration,
}

pub(crate) struct SignIn<'a> {
    app: &'a App,
}

impl<'a> SignIn<'a> {
    pub(crate) fn to(app: &'a App) -> Self {
        Self { app }
    }

    /// The account for a token, a JWT or a session.
    pub(crate) async fn with_token(&self, token: Option<&str>, door: Door) -> Result<Account> {
        let token = token.ok_or_else(|| unauthorized("Sign in, or send the header Authorization: Bearer TOKEN."))?;
        let user = if self.app.config.jwt.is_claimed_by(token) {
            self.app.jwt_user(token).await?
        } else {
            self.tokens().owner_of(token).await?.ok_or_else(|| unauthorized("The token is not valid."))?
        };
        if let Some(atproto) = &self.app.atproto
            && !atproto.still_allows(&user.did).await?
        {
            return Err(unauthorized("This account is no longer among those that may sign in here."));
        }
        self.as_user(user, door)
    }

    /// The account of a user who has been identified, if they may use this door.
    pub(crate) fn as_user(&self, user: User, door: Door) -> Result<Account> {
        let account = Account::new(self.app, user, door)?;
        if account.door != Door::CHAT {
            account.documents.home().local()?;
        }
        Ok(account)
    }

    /// The account that the server acts for, on the strength of its own record or signature.
    pub(crate) async fn on_behalf_of(&self, did: &Did, door: Door) -> Result<Account> {
        let user = Users::of(&self.app.store).find(did.as_str()).await?.ok_or_else(|| Error::not_found("user"))?;
        Account::new(self.app, user, door)
    }

    /// What the provider that a user signs in at calls them, or else their name here.
    pub(crate) async fn display_name(&self, user: &User) -> Result<String> {
        Ok(Users::of(&self.app.store).handle(&user.did).await?.unwrap_or_else(|| user.name.clone()))
    }

    /// Whether this server or its JWT issuer made the token.
    pub(crate) async fn knows(&self, token: &str) -> Result<bool> {
        Ok(self.app.config.jwt.is_claimed_by(token) || self.tokens().was_issued(token).await?)
    }

    /// Whom [`Self::trade`] would sign in.
    pub(crate) async fn user_of(&self, token: &str) -> Result<User> {
        match self.tokens().owner_of_link(token).await? {
            Some(user) => Ok(user),
            None => Ok(self.with_token(Some(token), Door::CHAT).await?.user),
        }
    }

    /// A session has a token of its own, so that signing out ends it alone.
    pub(crate) async fn start_session(&self, user: &User, traded: Option<&str>) -> Result<Session> {
        let lifetime = if user.storage == Storage::Pds { attachd_atproto::Client::SESSION_TIME } else { SESSION_TIME };
        self.start_session_for(lifetime, user, traded).await
    }

    pub(crate) async fn start_session_for(
        &self,
        lifetime: Duration,
        user: &User,
        traded: Option<&str>,
    ) -> Result<Session> {
        Ok(Session { token: self.tokens().add_session(&user.did, lifetime, traded).await?, lifetime })
    }

    /// Trades a token, or a link that works once, for a session. A JWT is its own session, so that none outlasts it.
    pub(crate) async fn trade(&self, token: &str) -> Result<Session> {
        if let Some(user) = self.tokens().owner_of_link(token).await?
            && self.tokens().spend_link(token).await?
        {
            return self.start_session(&user, None).await;
        }
        let account = self.with_token(Some(token), Door::CHAT).await?;
        account.count_request()?;
        if self.app.config.jwt.is_claimed_by(token) {
            return Ok(Session { token: token.to_owned(), lifetime: SESSION_TIME });
        }
        self.start_session(&account.user, Some(token)).await
    }

    /// A spaces user's last session takes their session with their PDS along, once their replies are stored.
    pub(crate) async fn end_session(&self, session: &str) -> Result<()> {
        let user = self.tokens().owner_of(session).await?;
        self.tokens().end_session(session).await?;
        let Some(user) = user.filter(|user| user.storage == Storage::Pds) else { return Ok(()) };
        let is_writing = self.app.node.is_writing_for(&user.did);
        let leaving = self.app.work.spawn(leave_pds(self.app.clone(), user.did));
        if !is_writing {
            let _ = tokio::time::timeout(Duration::from_secs(3), leaving).await;
        }
        Ok(())
    }

    fn tokens(&self) -> Tokens<'_> {
        Tokens::of(&self.app.store)
    }
}

async fn leave_pds(app: App, did: Did) {
    while app.node.is_writing_for(&did) {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    if let Some(atproto) = &app.atproto
        && Tokens::of(&app.store).has_any(&did).await == Ok(false)
        && let Err(error) = atproto.repo(&did).sign_out().await
    {
        tracing::warn!(kind = ?error.kind(), "a PDS was not told of a sign-out");
    }
}

fn unauthorized(message: &str) -> Error {
    Error::new(ErrorKind::Unauthorized, message)
}
