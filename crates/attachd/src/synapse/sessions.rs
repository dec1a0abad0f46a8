//! Agent sessions. Each is a channel.

use attachd_core::Result;
use attachd_store::{Channel, Channels};
use serde::{Deserialize, Serialize};

use super::{Caller, DOOR};
use crate::clock;

pub(crate) type Session = Channel<State>;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Level {
    #[default]
    PubliclyAccessible,
    ReadYourPrivateData,
    WriteYourPrivateData,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) level: Level,
    pub(crate) model: String,
    pub(crate) started_at: i64,
    pub(crate) modified_at: i64,
}

pub(crate) struct Sessions<'a> {
    caller: &'a Caller,
    channels: Channels,
}

impl<'a> Sessions<'a> {
    pub(super) fn of(caller: &'a Caller) -> Result<Self> {
        Ok(Self { caller, channels: caller.account.documents.home().local()?.owned().channels(DOOR) })
    }

    pub(crate) async fn start(&self, level: Level, model: Option<&str>) -> Result<Session> {
        let model = self.caller.account.app.agent.model(model)?.id.clone();
        let now = clock::now();
        let state = State { level, model, started_at: now, modified_at: now };
        let id = hex::encode(rand::random::<[u8; 16]>());
        self.channels.create(&id, &state, self.caller.settings().session_idle()).await
    }

    pub(crate) async fn get(&self, id: &str) -> Result<Session> {
        self.channels.get(id).await
    }

    pub(crate) async fn update(&self, id: &str, level: Option<Level>) -> Result<Session> {
        let mut session = self.get(id).await?;
        session.state.level = level.unwrap_or(session.state.level);
        session.state.modified_at = clock::now();
        self.channels.save(&session, self.caller.settings().session_idle()).await?;
        Ok(session)
    }

    /// Ends a session now, and deletes its staged copies.
    pub(crate) async fn end(&self, id: &str) -> Result<()> {
        self.caller.account.deletion().conversation(&self.get(id).await?.skey).await
    }

    pub(super) async fn renew(&self, session: &Session) -> Result<()> {
        self.channels.renew(&session.skey, self.caller.settings().session_idle()).await
    }
}
