//! The asynchronous chat job: a deferred message whose preparation is the staging of its attachments.

use attachd_core::{Error, FileName, MediaType, Message, Part, Result};
use attachd_store::{File, Keep};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::{
    Association, AttachmentStatus, Caller, Session,
    staging::{Held, Staged, Staging},
};
use crate::{
    audit::Action,
    clock,
    turns::{Deferred, Outgoing, Prepared, Submitted},
};

const TOO_MANY: &str = "TOO_MANY_ATTACHMENTS";

pub(crate) type Job = Submitted<State>;

pub(crate) struct Question {
    pub(crate) text: String,
    pub(crate) attachments: Vec<Association>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) session_id: String,
    pub(crate) started_at: i64,
    pub(crate) statuses: Vec<AttachmentStatus>,
    held: Vec<Held>,
    /// `None` until they have been given out.
    outputs: Option<Vec<Output>>,
}

/// The handle of a file that the agent made.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Output {
    file_handle_id: String,
    file_name: FileName,
    content_type: MediaType,
    content_size_bytes: u64,
}

impl From<File> for Output {
    fn from(File { id, name, blob, .. }: File) -> Self {
        Self {
            file_handle_id: id.to_string(),
            file_name: name,
            content_type: blob.mime_type,
            content_size_bytes: blob.size,
        }
    }
}

pub(crate) struct Jobs<'a> {
    pub(super) caller: &'a Caller,
}

impl Jobs<'_> {
    /// Gives the job's token.
    pub(crate) async fn start(&self, session_id: &str, question: Question) -> Result<String> {
        let session = self.caller.sessions()?.get(session_id).await?;
        let skey = session.skey.clone();
        if let Err(error) = self.caller.settings().policy().check_count(question.attachments.len()) {
            self.caller.account.audit().add(Action::Stage, None, Some(skey), TOO_MANY).await;
            return Err(error.with_code(TOO_MANY));
        }
        if question.text.trim().is_empty() {
            return Err(Error::invalid("chatText must not be empty."));
        }
        let token = rand::random_range(1..1i64 << 53).to_string();
        let state = State { session_id: session.id.clone(), started_at: clock::now(), ..State::default() };
        let prepare = prepare(self.caller.clone(), session, question, state.clone());
        self.deferred()?.start(&token, &skey, state, prepare).await?;
        Ok(token)
    }

    pub(crate) async fn get(&self, token: &str) -> Result<Job> {
        self.deferred()?.find(token).await
    }

    /// What to tell of a job whose model is being waited for.
    pub(crate) fn waiting_message(&self, job: &Job) -> Option<String> {
        self.caller.account.turns().waiting_message(&job.skey, &job.rkey)
    }

    /// The files that a finished job made. They get their handles when they are first asked for.
    pub(crate) async fn outputs(&self, job: &mut Job) -> Result<Vec<Output>> {
        if job.state.outputs.is_none() && job.reply.parts.iter().any(|part| part.attachment().is_some()) {
            let files =
                self.caller.account.documents.files()?.add_outputs(&job.reply, &job.id, Some(Keep::default())).await?;
            job.state.outputs = Some(files.into_iter().map(Output::from).collect());
            self.deferred()?.save(job).await?;
        }
        Ok(job.state.outputs.clone().unwrap_or_default())
    }

    fn deferred(&self) -> Result<Deferred> {
        Deferred::new(self.caller.account.turns())
    }

    /// What a session's earlier jobs have staged.
    async fn held_by(&self, session: &Session) -> Result<Vec<Held>> {
        let mut all = Vec::new();
        for held in self.deferred()?.states::<State>(&session.skey).await?.into_iter().flat_map(|state| state.held) {
            if !all.contains(&held) {
                all.push(held);
            }
        }
        Ok(all)
    }
}

fn with_files_alone(mut message: Message) -> Message {
    message.parts.retain(|part| part.attachment().is_some());
    message
}

async fn prepare(caller: Caller, session: Session, question: Question, state: State) -> Result<Prepared<State>> {
    let model = caller.account.app.agent.model(Some(&session.state.model))?;
    caller.sessions()?.renew(&session).await?;
    let records = caller.account.conversations().stream(&session.skey).await?;
    let history = records.map_ok(|record| with_files_alone(record.value)).try_collect().await?;
    let earlier = caller.jobs().held_by(&session).await?;
    let staging = Staging { caller: &caller, has_vision: model.vision };
    let Staged { mut parts, statuses, held, withheld, uses } =
        staging.stage(&question.attachments, &earlier, history).await?;
    parts.push(Part::text(question.text));
    let outgoing = Outgoing { parts, parent: None, model: Some(model), withheld, uses, ..Outgoing::default() };
    Ok(Prepared { outgoing, state: State { statuses, held, ..state } })
}
