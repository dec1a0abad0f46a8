//! A turn that is on the register, and the one runner that writes its reply.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use attachd_agent::{Cause, Collections, Event, Finish, HiddenState, Model, Options, Reply, Tool, Turn};
use attachd_core::{Cid, Error, ErrorKind, Message, Notice, Result, Status};
use attachd_documents::{Call, CallKind, ConversationDocuments, Spender};
use attachd_store::{Register, TurnKey};
use tokio::{sync::watch, task::AbortHandle};
use tokio_util::sync::CancellationToken;

use super::{Turns, history::History, recovery::CUT_OFF};
use crate::{App, app::public_message, metrics};

/// What followers on this node see of a turn.
#[derive(Default)]
pub(super) struct Live {
    pub(super) events: watch::Sender<Vec<Event>>,
    pub(super) cancelled: CancellationToken,
}

/// A registered turn. Dropped before [`Self::end`], it is left for [`super::recover`].
pub(super) struct Running {
    turns: Turns,
    pub(super) key: TurnKey,
    pub(super) live: Arc<Live>,
    heartbeat: AbortHandle,
}

/// Whether a turn must keep within its user's limit on turns at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Admission {
    Checked,
    /// It was counted, and its files were recorded, while it was being prepared.
    Granted,
}

/// What a reply is written from, besides its history. The fields are those of a [`Turn`].
pub(super) struct Brief {
    pub(super) model: Arc<Model>,
    /// `None` for a history that is not stored, whose caller is shown how the reply finished.
    pub(super) skey: Option<String>,
    pub(super) hidden_state: HashMap<usize, HiddenState>,
    pub(super) instructions: Option<String>,
    pub(super) options: Options,
    pub(super) caller_tools: Vec<Tool>,
    pub(super) own_tools: bool,
    pub(super) withheld: Vec<Cid>,
    pub(super) collections: Collections,
    /// What the user is told before the reply begins.
    pub(super) notices: Vec<Notice>,
}

impl Brief {
    pub(super) fn into_turn<'a>(
        self,
        model: &'a Model,
        documents: &'a ConversationDocuments,
        history: Vec<Message>,
        turns: &Turns,
    ) -> Turn<'a> {
        let Self { skey, hidden_state, instructions, options, caller_tools, own_tools, withheld, collections, .. } =
            self;
        let (shows_finish, conversation) = (skey.is_none(), skey.map(|skey| turns.conversation_key(&skey)));
        Turn {
            model,
            documents,
            history,
            hidden_state,
            instructions,
            options,
            caller_tools,
            own_tools,
            withheld,
            collections,
            shows_finish,
            conversation,
        }
    }
}

/// How some work of a turn ended.
pub(super) enum Outcome<T> {
    Done(T),
    Failed(Error),
    Cancelled,
}

pub(super) struct Written {
    /// With its status, and whatever was written before a failure.
    pub(super) reply: Message,
    pub(super) outcome: Outcome<Finish>,
}

impl Running {
    /// Registers the turn that will write the reply `rkey`.
    pub(super) async fn begin(turns: &Turns, skey: &str, rkey: &str, admission: Admission) -> Result<Self> {
        let app = &turns.account.app;
        if app.draining.is_cancelled() {
            let restarting = Error::new(ErrorKind::Unavailable, "The server is restarting.");
            return Err(restarting.with_retry_after(Duration::from_secs(1)));
        }
        if admission == Admission::Checked {
            turns.account.usage().check_budget().await?;
        }
        let most = match admission {
            Admission::Checked => app.config.limits.concurrent_turns,
            Admission::Granted => u64::MAX,
        };
        let key = turns.key(skey, rkey);
        turns.register().begin(&key, &app.node.id, most).await?;
        let live = Arc::<Live>::default();
        app.node.live().insert(key.clone(), live.clone());
        let heartbeat = tokio::spawn(beat(app.clone(), key.clone(), live.cancelled.clone())).abort_handle();
        app.metrics.running_turns.inc();
        Ok(Self { turns: turns.clone(), key, live, heartbeat })
    }

    /// Has the agent answer `history`, and tells followers all but the status.
    pub(super) async fn write(&self, brief: Brief, history: impl Future<Output = Result<History>>) -> Written {
        let mut emit = |event| self.emit(event);
        let mut reply = Reply::new(&mut emit);
        let model = brief.model.clone();
        brief.notices.iter().for_each(|notice| reply.notice(notice.clone()));
        let outcome = self.guard(async { self.generate(brief, Box::pin(history).await?, &mut reply).await }).await;
        for spent in reply.take_spent() {
            let spender = Spender { user: self.key.owner.clone(), door: self.key.door.clone() };
            let call = Call { spender, kind: CallKind::Model, model: model.id.clone(), price: model.price, spent };
            self.app().recorder.record(call).await;
        }
        let mut reply = reply.finish();
        reply.model = Some(model.reference());
        reply.status = Some(match &outcome {
            Outcome::Done(_) => Status::Complete,
            Outcome::Cancelled => Status::Cancelled,
            Outcome::Failed(error) => {
                reply.error = Some(public_message(error));
                reply.error_code = error.code().map(str::to_owned);
                reply.retry_after_seconds = error.retry_after().map(|wait| wait.as_secs_f64().ceil() as u64);
                Status::Error
            }
        });
        Written { reply, outcome }
    }

    async fn generate(&self, brief: Brief, history: History, reply: &mut Reply<'_>) -> Result<Finish> {
        let History { messages: history, memory: _until_the_end } = history;
        let (model, documents) =
            (brief.model.clone(), self.turns.account.documents.of_conversation(brief.skey.as_deref()));
        let turn = brief.into_turn(&model, &documents, history, &self.turns);
        let agent = &self.app().agent;
        let limit = agent.timeout();
        tokio::time::timeout(limit, Box::pin(agent.run(turn, reply))).await.unwrap_or_else(|_| {
            let message = format!("The reply timed out: it took longer than the limit of {} seconds.", limit.as_secs());
            Err(Cause::Timeout.error(message))
        })
    }

    /// Runs `work` until it ends or the turn is stopped.
    pub(super) async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Outcome<T> {
        let began = Instant::now();
        let outcome = tokio::select! {
            biased;
            () = self.live.cancelled.cancelled() => Outcome::Cancelled,
            () = self.app().node.halted.cancelled() => Outcome::Failed(Error::new(ErrorKind::Unavailable, CUT_OFF)),
            result = work => result.map_or_else(Outcome::Failed, Outcome::Done),
        };
        let label = match &outcome {
            Outcome::Done(_) => metrics::outcome(None),
            Outcome::Failed(error) => metrics::outcome(Some(error)),
            Outcome::Cancelled => "cancelled".to_owned(),
        };
        let labels = vec![("door", self.key.door.as_str().to_owned()), ("outcome", label)];
        self.app().metrics.turns.observe(labels, began.elapsed());
        outcome
    }

    pub(super) fn emit(&self, event: Event) {
        self.live.events.send_modify(|events| events.push(event));
    }

    /// Takes the turn off the register.
    pub(super) async fn end(&self) {
        if let Err(error) = self.turns.register().end(&self.key).await {
            tracing::warn!(%error, "an ended turn is still on the register");
        }
    }

    fn app(&self) -> &App {
        &self.turns.account.app
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.heartbeat.abort();
        self.app().metrics.running_turns.dec();
        self.app().node.live().remove(&self.key);
    }
}

/// Shows other nodes that this one is alive, and hears of a cancel that came to them.
async fn beat(app: App, key: TurnKey, cancelled: CancellationToken) {
    let period = Duration::from_millis(if app.store.is_shared() { 500 } else { 4000 });
    loop {
        tokio::time::sleep(period).await;
        if Register::of(&app.store).beat(&key).await == Ok(false) {
            cancelled.cancel();
        }
    }
}
