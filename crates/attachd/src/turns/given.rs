//! A reply to a history that its caller gives. No message is stored.

use std::{collections::HashMap, sync::Arc};

use attachd_agent::{Carried, Event, Finish, Model, Options, Tool, ToolChoice};
use attachd_core::{Error, Message, Part, Result};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};

use super::{
    Turns,
    follow::follow_here,
    running::{Admission, Brief, Outcome, Running},
};

pub(crate) struct Given {
    pub(crate) model: Arc<Model>,
    /// The caller's system prompt.
    pub(crate) instructions: Option<String>,
    /// Oldest first, ending with what is to be answered.
    pub(crate) history: Vec<Message>,
    /// What came back with a message of the history, by its index.
    pub(crate) carried: HashMap<usize, Carried>,
    /// Tools that the caller runs.
    pub(crate) tools: Vec<Tool>,
    pub(crate) options: Options,
}

/// The events of a reply, with its end in the place of the status.
pub(crate) enum Update {
    Event(Event),
    End(Result<Box<Answer>>),
}

pub(crate) struct Answer {
    pub(crate) reply: Message,
    pub(crate) finish: Finish,
}

impl Turns {
    /// Starts the reply `id`. It stops when the stream is dropped, since nobody else could hear of it.
    pub(crate) async fn ask(&self, id: &str, given: Given) -> Result<BoxStream<'static, Update>> {
        self.account.app.detached(self.clone().start_given(id.to_owned(), given)).await
    }

    async fn start_given(self, id: String, given: Given) -> Result<BoxStream<'static, Update>> {
        let running = Running::begin(&self, "", &id, Admission::Checked).await?;
        let cancel_on_drop = running.live.cancelled.clone().drop_guard();
        let events = follow_here(&running.live).take_while(|event| std::future::ready(!event.is_last()));
        let task = self.account.app.work.spawn(self.clone().answer_given(running, given));
        // The stream owns this future, and so the guard, from now on. Dropping it drops them.
        let end = async move {
            let _until_now = cancel_on_drop;
            Update::End(task.await.unwrap_or_else(|error| Err(Error::internal(error))))
        };
        Ok(events.map(Update::Event).chain(stream::once(end)).boxed())
    }

    async fn answer_given(self, running: Running, given: Given) -> Result<Box<Answer>> {
        let Given { model, instructions, history, carried, tools, options } = given;
        let parts = history.iter().flat_map(|message| &message.parts);
        let attached: Vec<Part> = parts.filter(|part| part.attachment().is_some()).cloned().collect();
        self.account.audit().staging(&attached, None, None).await;
        // A caller who forces or forbids a call means their own tools.
        let own_tools = !attached.is_empty() && matches!(options.tool_choice, None | Some(ToolChoice::Auto));
        let brief = Brief {
            model,
            skey: None,
            carried,
            instructions,
            options,
            caller_tools: tools,
            own_tools,
            withheld: Vec::new(),
        };
        let written = running.write(brief, async { Ok(history) }).await;
        running.end().await;
        running.emit(Event::status_of(&written.reply));
        match written.outcome {
            Outcome::Done(finish) => Ok(Box::new(Answer { reply: written.reply, finish })),
            Outcome::Failed(error) => Err(error),
            Outcome::Cancelled => Err(Error::invalid("The reply was cancelled.")),
        }
    }
}
