//! A message that is prepared in the background, while its sender polls for the reply by an id.

use attachd_core::{Error, Message, Result, Status};
use attachd_store::{Submission, Submissions};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Outgoing, Turns,
    running::{Admission, Outcome, Running},
};
use crate::app::public_message;

const DIED: &str = "The server stopped while it staged the attachments.";

/// One user's deferred messages. In its methods, `S` is whatever the door keeps about each.
pub(crate) struct Deferred {
    turns: Turns,
    submissions: Submissions,
}

/// A message that is ready to be sent. Its files are in the audit record.
pub(crate) struct Prepared<S> {
    pub(crate) outgoing: Outgoing,
    pub(crate) state: S,
}

/// A deferred message as it stands.
pub(crate) struct Submitted<S> {
    pub(crate) id: String,
    pub(crate) skey: String,
    /// Empty until the message is sent.
    pub(crate) rkey: String,
    pub(crate) state: S,
    /// Pending while the message is prepared, and an error if that failed.
    pub(crate) reply: Message,
}

#[derive(Serialize, Deserialize)]
struct Stored<S> {
    #[serde(flatten)]
    state: S,
    /// Why there will be no reply.
    error: Option<String>,
}

impl Deferred {
    pub(crate) fn new(turns: Turns) -> Result<Self> {
        Ok(Self { submissions: turns.owned()?.submissions(turns.account.door.clone()), turns })
    }

    /// Puts `state` on record under `id`, and in the background sends what `prepare` gives.
    pub(crate) async fn start<S: Serialize + Send + Sync + 'static>(
        self,
        id: &str,
        skey: &str,
        state: S,
        prepare: impl Future<Output = Result<Prepared<S>>> + Send + 'static,
    ) -> Result<()> {
        // Preparing is on the register as a turn, so that it counts as one and its node's death is noticed.
        let running = Running::begin(&self.turns, skey, id, Admission::Checked).await?;
        let state = Stored { state, error: None };
        let mut submission = Submission { id: id.to_owned(), skey: skey.to_owned(), rkey: String::new(), state };
        self.submissions.save(&submission).await?;
        self.turns.account.app.work.clone().spawn(async move {
            match running.guard(self.send(&mut submission, prepare)).await {
                Outcome::Done(rkey) => submission.rkey = rkey,
                Outcome::Failed(error) => submission.state.error = Some(public_message(&error)),
                Outcome::Cancelled => submission.state.error = Some("The request was cancelled.".to_owned()),
            }
            // Unsaved, it is found to have died.
            let _ = self.submissions.save(&submission).await;
            running.end().await;
        });
        Ok(())
    }

    /// Gives the reply's key.
    async fn send<S: Serialize>(
        &self,
        submission: &mut Submission<Stored<S>>,
        prepare: impl Future<Output = Result<Prepared<S>>>,
    ) -> Result<String> {
        let Prepared { outgoing, state } = prepare.await?;
        // On record before the message is, so that no later turn sees the one without the other.
        submission.state.state = state;
        self.submissions.save(submission).await?;
        let sent = self.turns.send_as(&submission.skey, outgoing, Admission::Granted).await?;
        Ok(sent.reply_rkey.unwrap_or_default())
    }

    pub(crate) async fn find<S: DeserializeOwned>(&self, id: &str) -> Result<Submitted<S>> {
        let mut found = self.stored::<S>(id).await?;
        let mut is_preparing = false;
        if found.rkey.is_empty() {
            is_preparing = self.turns.under_way(&found.skey).await?.contains(&found.id);
            if !is_preparing {
                // It may have been sent between the two looks.
                found = self.stored(id).await?;
            }
        }
        let Submission { id, skey, rkey, state: Stored { state, error } } = found;
        let mut reply = Message::default();
        if !rkey.is_empty() {
            reply = self.turns.account.records().message(&skey, &rkey).await?;
        } else if is_preparing {
            reply.status = Some(Status::Pending);
        } else {
            reply.status = Some(Status::Error);
            reply.error = Some(error.unwrap_or_else(|| DIED.to_owned()));
        }
        Ok(Submitted { id, skey, rkey, state, reply })
    }

    /// Writes the state of a message that has been sent.
    pub(crate) async fn save<S: Serialize>(
        &self,
        Submitted { id, skey, rkey, state, .. }: &Submitted<S>,
    ) -> Result<()> {
        let state = Stored { state, error: None };
        self.submissions.save(&Submission { id: id.clone(), skey: skey.clone(), rkey: rkey.clone(), state }).await
    }

    /// The states of a conversation's messages, oldest first.
    pub(crate) async fn states<S: DeserializeOwned>(&self, skey: &str) -> Result<Vec<S>> {
        let all = self.submissions.open::<Stored<S>>(skey).await?;
        Ok(all.into_iter().map(|submission| submission.state.state).collect())
    }

    async fn stored<S: DeserializeOwned>(&self, id: &str) -> Result<Submission<Stored<S>>> {
        self.submissions.find(id, None).await?.ok_or_else(|| Error::not_found("job"))
    }
}
