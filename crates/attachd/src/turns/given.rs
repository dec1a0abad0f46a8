//! A reply to a history that its caller gives. No message is stored.

use std::{collections::HashMap, sync::Arc};

use attachd_agent::{Collections, Event, Finish, HiddenState, Model, Options, Tool, ToolChoice};
use attachd_core::{Error, Message, Part, Result, Role};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};

use super::{
    Turns,
    follow::follow_here,
    history::History,
    running::{Admission, Brief, Outcome, Running},
};

pub(crate) struct GivenTurn {
    pub(crate) model: Arc<Model>,
    /// The caller's system prompt.
    pub(crate) instructions: Option<String>,
    /// Oldest first, ending with what is to be answered.
    pub(crate) history: Vec<Message>,
    /// What came back with a message of the history, by its index.
    pub(crate) hidden_state: HashMap<usize, HiddenState>,
    /// Tools that the caller runs.
    pub(crate) tools: Vec<Tool>,
    pub(crate) options: Options,
    pub(crate) own_tools: OwnTools,
    pub(crate) collections: Collections,
}

/// When the model gets attachd's tools.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OwnTools {
    ForFiles,
    Asked,
}

impl GivenTurn {
    fn attached(&self) -> Vec<Part> {
        self.history
            .iter()
            .flat_map(|message| &message.parts)
            .filter(|part| part.attachment().is_some())
            .cloned()
            .collect()
    }

    fn into_brief(self) -> (Brief, Vec<Message>) {
        let are_wanted =
            self.own_tools == OwnTools::Asked || !self.attached().is_empty() || !self.collections.is_empty();
        let Self { model, instructions, history, hidden_state, tools: caller_tools, options, collections, .. } = self;
        // A caller who forces or forbids a call means their own tools.
        let own_tools = are_wanted && matches!(options.tool_choice, None | Some(ToolChoice::Auto));
        (
            Brief {
                model,
                skey: None,
                hidden_state,
                instructions,
                options,
                caller_tools,
                own_tools,
                withheld: Vec::new(),
                collections,
                notices: Vec::new(),
            },
            history,
        )
    }
}

/// Adds what a caller's tool gave to the reply that called it, which must be the last message. Gives the files in it,
/// which are for a message of the user's: not every provider takes them from a tool.
pub(crate) fn add_result(history: &mut [Message], call_id: &str, output: Vec<Part>, failed: bool) -> Option<Vec<Part>> {
    let is_its_call = |part: &Part| matches!(part, Part::ToolCall(call) if call.call_id == call_id);
    let reply = history.last_mut().filter(|reply| reply.parts.iter().any(is_its_call))?;
    let (files, mut texts): (Vec<Part>, Vec<Part>) = output.into_iter().partition(|part| part.attachment().is_some());
    if !files.is_empty() {
        texts.push(Part::text("[The files that this gave are in the next message.]"));
    }
    reply.parts.push(Part::tool_result(call_id.to_owned(), Message::new(Role::User, texts).text(), failed));
    Some(files)
}

/// The events of a reply, with its end in the place of the status.
pub(super) enum Update {
    Event(Event),
    End(Result<Box<Answer>>),
}

pub(super) struct Answer {
    pub(crate) reply: Message,
    pub(crate) finish: Finish,
}

impl Turns {
    /// Starts the reply `id`. It stops when the stream is dropped, since nobody else could hear of it.
    pub(super) async fn ask(&self, id: &str, given: GivenTurn) -> Result<BoxStream<'static, Update>> {
        self.account.app.detached(self.clone().start_given(id.to_owned(), given)).await
    }

    /// The tokens that the first request to the model would have, by our own count.
    pub(crate) async fn count(&self, given: GivenTurn) -> Result<usize> {
        let (brief, history) = given.into_brief();
        let (model, documents) = (brief.model.clone(), self.account.documents.of_conversation(None));
        let History { messages, memory: _until_the_end } = History::given(&self.account, history, &model).await?;
        self.account.app.agent.count(brief.into_turn(&model, &documents, messages, self)).await
    }

    async fn start_given(self, id: String, given: GivenTurn) -> Result<BoxStream<'static, Update>> {
        let running = Running::begin(&self, "", &id, Admission::Checked).await?;
        let cancel_on_drop = running.live.cancelled.clone().drop_guard();
        let events = follow_here(&running.live).take_while(|event| std::future::ready(!event.is_last()));
        let task = self.account.app.spawn(self.clone().answer_given(running, given));
        // The stream owns this future, and so the guard, from now on. Dropping it drops them.
        let end = async move {
            let _until_now = cancel_on_drop;
            Update::End(task.await.unwrap_or_else(|error| Err(Error::internal(error))))
        };
        Ok(events.map(Update::Event).chain(stream::once(end)).boxed())
    }

    async fn answer_given(self, running: Running, given: GivenTurn) -> Result<Box<Answer>> {
        self.account.audit().staging(&given.attached(), None, None).await;
        let (brief, history) = given.into_brief();
        let model = brief.model.clone();
        let written = running.write(brief, History::given(&self.account, history, &model)).await;
        running.end().await;
        running.emit(Event::status_of(&written.reply));
        match written.outcome {
            Outcome::Done(finish) => Ok(Box::new(Answer { reply: written.reply, finish })),
            Outcome::Failed(error) => Err(error),
            Outcome::Cancelled => Err(Error::invalid("The reply was cancelled.")),
        }
    }
}
