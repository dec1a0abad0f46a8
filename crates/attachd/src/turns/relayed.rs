//! A reply to a given history, as the APIs that imitate a provider's tell of it.

use attachd_agent::{Event, Finish};
use attachd_core::{Error, Message, Part, Result, ToolCallPart};
use attachd_store::{File, Keep};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use super::{
    GivenTurn, Turns, closing_note,
    given::{Answer, Update},
    state_tokens,
};

pub(crate) enum News {
    Event(Event),
    End(Box<Ending>),
}

pub(crate) struct Ending {
    pub(crate) reply: Message,
    pub(crate) finish: Finish,
    /// Those that the agent made.
    pub(crate) files: Vec<File>,
    /// Those that the caller is to run.
    pub(crate) calls: Vec<ToolCallPart>,
    /// What the caller is to bring back with the results of the calls.
    pub(crate) state: Option<String>,
}

/// What is needed of a request once its reply has ended.
#[derive(Clone)]
struct Asked {
    id: String,
    callers_tools: Vec<String>,
    /// Where links lead, if the reply's text is to have them.
    origin: Option<String>,
}

impl Turns {
    /// Starts the reply `id`, and waits for its first words or call. So a failure until then can have a status of its
    /// own.
    pub(crate) async fn relay(
        &self,
        id: &str,
        mut given: GivenTurn,
        origin: String,
    ) -> Result<BoxStream<'static, Result<News>>> {
        given.history.iter_mut().for_each(closing_note::remove);
        let has_extras = self.account.app.config.clients.extras_in_text && given.options.is_prose();
        let callers_tools = given.tools.iter().map(|tool| tool.name.clone()).collect();
        let (turns, asked) =
            (self.clone(), Asked { id: id.to_owned(), callers_tools, origin: has_extras.then_some(origin) });
        let news = self.ask(id, given).await?.flat_map(move |update| match update {
            Update::Event(Event::Notice(_)) => stream::empty().boxed(),
            Update::Event(event) => stream::iter([Ok(News::Event(event))]).boxed(),
            Update::End(answer) => {
                let end = turns.clone().end(answer, asked.clone());
                stream::once(end).map_ok(|news| stream::iter(news).map(Ok)).try_flatten().boxed()
            }
        });
        let mut news = news.boxed();
        let first = news.next().await.ok_or_else(|| Error::internal("A turn vanished."))??;
        Ok(stream::iter([Ok(first)]).chain(news).boxed())
    }

    async fn end(self, answer: Result<Box<Answer>>, asked: Asked) -> Result<Vec<News>> {
        let Answer { mut reply, finish } = *answer?;
        let keep = Keep { purpose: Some("assistants_output".to_owned()), ..Keep::default() };
        let files = self.account.documents.files()?.add_outputs(&reply, &asked.id, Some(keep)).await?;
        let is_callers = |part: &Part| match part {
            Part::ToolCall(call) if asked.callers_tools.contains(&call.tool) => Some(call.clone()),
            _ => None,
        };
        let calls: Vec<ToolCallPart> = reply.parts.iter().filter_map(is_callers).collect();
        let state = match &finish {
            Finish::CallerTools(Some(hidden_state)) => {
                Some(state_tokens::issue(&self.account, hidden_state.clone()).await?)
            }
            _ => None,
        };
        let mut news = Vec::new();
        // The notices of a reply that waits for a tool come again when it goes on.
        let notices: &[_] = if calls.is_empty() { &reply.notices } else { &[] };
        if let Some(origin) = &asked.origin
            && let Some(text) = closing_note::of(&self.account.app, &reply, notices, &files, origin).await?
        {
            let index = reply.parts.len();
            reply.parts.push(Part::text(&text));
            news.extend(
                [Event::PartStart { index, part_type: "text".to_owned() }, Event::Delta { index, text }]
                    .map(News::Event),
            );
        }
        news.push(News::End(Box::new(Ending { reply, finish, files, calls, state })));
        Ok(news)
    }
}
