//! Who may read a conversation or a collection besides its owner.

use attachd_core::{Did, Error, ErrorKind, Result};
use attachd_documents::{Collection, Documents};
use attachd_store::{Sharing, Storage, Users};
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::{account::Account, audit::Action, clock, conversations::Conversations};

const MAX_MEMBERS: usize = 200;
const LOOKUPS_AT_ONCE: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    Private,
    People,
    /// Anyone who is signed in.
    Public,
}

#[derive(Serialize, utoipa::ToSchema)]
pub(crate) struct Person {
    did: Did,
    /// An atproto handle, or the name of a user of this server.
    handle: Option<String>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub(crate) struct Audience {
    mode: Mode,
    members: Vec<Person>,
}

/// One user as an owner, and as a viewer.
pub(crate) struct SharedAccess<'a> {
    pub(crate) account: &'a Account,
}

impl<'a> SharedAccess<'a> {
    pub(crate) async fn audience(&self, skey: &str) -> Result<Audience> {
        let Sharing { is_public, members } = self.account.records().sharing(skey).await?;
        let mode = match (is_public, members.is_empty()) {
            (true, _) => Mode::Public,
            (false, true) => Mode::Private,
            (false, false) => Mode::People,
        };
        Ok(Audience { mode, members: self.people(members).await })
    }

    async fn people(&self, dids: Vec<Did>) -> Vec<Person> {
        stream::iter(dids).map(|did| self.person(did)).buffered(LOOKUPS_AT_ONCE).collect().await
    }

    pub(crate) async fn readers(&self, collection: &Collection) -> Result<Vec<Person>> {
        Ok(self.people(collection.readers().await?).await)
    }

    /// Lets just these people read a collection, beside its owner.
    pub(crate) async fn share_collection(&self, collection: &Collection, names: &[String]) -> Result<()> {
        collection.items.check_own()?;
        let (shared, readers) = (collection.clone(), self.resolve(names).await?);
        let mode = if readers.is_empty() { "private" } else { "people" };
        self.account.deletion().run(async move { shared.share(&readers).await }).await?;
        self.account.audit().add(Action::Share, None, Some(collection.record.id.clone()), mode).await;
        Ok(())
    }

    /// Only [`Mode::People`] takes `names`. A public conversation keeps its members, for when it no longer is.
    pub(crate) async fn share(&self, skey: &str, mode: Mode, names: Option<Vec<String>>) -> Result<Audience> {
        let records = self.account.records();
        let present = records.sharing(skey).await?;
        let members = match (mode, names) {
            (Mode::Private, _) => Vec::new(),
            (Mode::People, Some(names)) => self.resolve(&names).await?,
            _ => present.members,
        };
        records.share(skey, &Sharing { is_public: mode == Mode::Public, members }).await?;
        self.account.audit().add(Action::Share, None, Some(skey.to_owned()), &format!("{mode:?}").to_lowercase()).await;
        self.audience(skey).await
    }

    /// The owner's conversations, of which only `skey` may be asked for. The view is recorded, and so is a refusal.
    pub(crate) async fn visit(&self, owner: &str, skey: &str) -> Result<Conversations<'a>> {
        let absent = || Error::not_found("conversation");
        let owner: Did = owner.parse().ok().filter(|_| clock::is_tid(skey)).ok_or_else(absent)?;
        let as_absent = |error: Error| if error.kind() == ErrorKind::NotFound { absent() } else { error };
        let documents = self.admit(&owner, skey).await.map_err(as_absent);
        let object = Some(format!("{owner}/{skey}"));
        let documents = self.account.audit().outcome(Action::View, None, object, documents).await?;
        Conversations::visited(self.account, owner, documents, skey).await.map_err(as_absent)
    }

    pub(crate) async fn person(&self, did: Did) -> Person {
        let app = &self.account.app;
        let handle = match &app.atproto {
            Some(atproto) if self.account.user.storage == Storage::Pds => atproto.handle_of(&did).await,
            _ => None,
        };
        let here = || async { Some(Users::of(&app.store).find(did.as_str()).await.ok()??.name) };
        let handle = if handle.is_some() { handle } else { here().await };
        Person { did, handle }
    }

    async fn admit(&self, owner: &Did, skey: &str) -> Result<Documents> {
        let Account { app, user: viewer, door, .. } = self.account;
        let local = Users::of(&app.store).find(owner.as_str()).await?.filter(|user| user.storage == Storage::Local);
        let Some(owner) = local else { return app.library.visit(viewer, owner, skey).await };
        let documents = app.library.documents(&owner)?;
        let sharing = documents.home().records(door).sharing(skey).await?;
        let may_read = sharing.is_public || sharing.members.contains(&viewer.did) || owner.did == viewer.did;
        may_read.then_some(documents).ok_or_else(|| Error::not_found("conversation"))
    }

    async fn resolve(&self, names: &[String]) -> Result<Vec<Did>> {
        if names.len() > MAX_MEMBERS {
            return Err(Error::invalid(format!("It may be shared with at most {MAX_MEMBERS} people.")));
        }
        let Account { app, user, .. } = self.account;
        let mut members = Vec::new();
        for name in names.iter().map(|name| name.trim()) {
            let did = match &app.atproto {
                Some(atproto) if user.storage == Storage::Pds => atproto.resolve(name).await?,
                _ => Users::of(&app.store).find_typed(name.trim_start_matches('@')).await?.map(|user| user.did),
            };
            let shown: String = name.chars().take(256).collect();
            let did = did.ok_or_else(|| Error::invalid(format!("Nobody is called {shown}.")))?;
            if did != user.did && !members.contains(&did) {
                members.push(did);
            }
        }
        Ok(members)
    }
}
