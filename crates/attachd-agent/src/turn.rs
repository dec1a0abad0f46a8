//! The turn: ask the model, run the tools that it calls, and ask again.

use std::collections::{HashMap, HashSet};

use attachd_core::{Cid, Error, Message, Notice, Part, Result, Role};
use attachd_documents::{AttachedFile, ConversationDocuments};

use crate::{
    Cause, Collections, HiddenState, LimitName, Model, Options, Reply, Settings, Tool,
    ask::Asker,
    attachments::Attachment,
    checking,
    prompt::Prompter,
    providers::{Fault, Generated, Provider, Stop, ignored, safe_detail},
    request::Request,
    sandbox::Sandboxes,
    step::{Call, Step, is_blank},
    tools::Toolbox,
};

const LAST_CALL: &str = "\n[No more tool calls are allowed. Answer with what you have.]";
const NO_MORE_CODE: &str = "Not run: no more code may be run for this reply. Answer with what you have.";
const ONE_AT_A_TIME: &str = "Not run: only one call at a time is allowed. Call it again if you still need it.";

/// What a turn works from.
pub struct Turn<'a> {
    pub model: &'a Model,
    pub documents: &'a ConversationDocuments,
    /// Oldest first, ending with what is to be answered.
    pub history: Vec<Message>,
    /// What came back with a message of the history, by its index.
    pub hidden_state: HashMap<usize, HiddenState>,
    /// The caller's system prompt.
    pub instructions: Option<String>,
    pub options: Options,
    /// Tools that the caller runs. A call of one ends the turn.
    pub caller_tools: Vec<Tool>,
    /// Whether a model that takes tools is given attachd's own.
    pub own_tools: bool,
    /// Names the conversation, whose sandbox lasts from turn to turn.
    pub conversation: Option<String>,
    /// Attachments in the history that the user may no longer read.
    pub withheld: Vec<Cid>,
    pub collections: Collections,
    /// Whether the caller is shown the [`Finish`]. If not, a reply that was stopped before it answered fails.
    pub shows_finish: bool,
}

/// Why a turn that did not fail ended.
#[derive(Debug, Clone)]
pub enum Finish {
    Stop,
    /// The model came to this one of the caller's stop sequences.
    AtSequence(String),
    Length,
    Filtered,
    /// The model declined, in these words.
    Refused(String),
    CallerTools(Option<HiddenState>),
}

/// A turn under way.
struct Runner<'a> {
    turn: &'a Turn<'a>,
    settings: &'a Settings,
    provider: &'a dyn Provider,
    prompter: Prompter<'a>,
    toolbox: Toolbox<'a>,
    call_ids: HashSet<String>,
    code_runs: usize,
}

impl Turn<'_> {
    pub(crate) async fn run(
        mut self,
        settings: &Settings,
        sandboxes: &Sandboxes,
        reply: &mut Reply<'_>,
    ) -> Result<Finish> {
        self.model.check_variables()?;
        Box::pin(self.add_collections(reply)).await?;
        let finish = Box::pin(self.answer(settings, sandboxes, reply)).await;
        reply.end_text();
        Box::pin(checking::check(&self, reply)).await;
        finish
    }

    async fn answer(&self, settings: &Settings, sandboxes: &Sandboxes, reply: &mut Reply<'_>) -> Result<Finish> {
        let (providers, reviews_files) = (&self.model.providers, self.options.reviews_files);
        let runner = self.begin(settings, sandboxes, reviews_files, reply).await?;
        let provider = runner.provider;
        let finish = runner.run(reply).await;
        if finish.is_err() && providers.lacks(provider) && reply.parts().is_empty() {
            return self.begin(settings, sandboxes, reviews_files, reply).await?.run(reply).await;
        }
        finish
    }

    pub(crate) async fn count(&self, sandboxes: &Sandboxes) -> Result<usize> {
        Ok(self
            .begin(&Settings::default(), sandboxes, false, &mut Reply::new(&mut |_| {}))
            .await?
            .prompter
            .models_tokens())
    }

    /// Plans the first request.
    async fn begin<'a>(
        &'a self,
        settings: &'a Settings,
        sandboxes: &'a Sandboxes,
        reviews_files: bool,
        reply: &mut Reply<'_>,
    ) -> Result<Runner<'a>> {
        reply.follow(&self.history, self.attachments(&[]));
        let mut toolbox = Toolbox::new(self, settings, sandboxes).await;
        let mut request = self.blank_request(&toolbox.offered);
        let provider = self.model.providers.choose(&request.options, !request.tools.is_empty());
        for setting in self.options.ignored.iter().map(String::as_str).chain(provider.adapt(&mut request)) {
            reply.notice(ignored(setting, self.model));
        }
        if request.tools.is_empty() {
            // Providers refuse these where there are no tools, and then they mean nothing.
            request.options.parallel_calls = None;
            request.options.tool_choice.take_if(|choice| !choice.forces_a_call());
        }
        let mut prompter = Prompter::new(self, provider, request, &toolbox.offered).await?;
        if reviews_files && let Some(findings) = toolbox.review_all(prompter.room_for_findings(), reply).await? {
            prompter.add_findings(findings);
        }
        Box::pin(prompter.plan_request(reply)).await?;
        Ok(Runner { turn: self, settings, provider, prompter, toolbox, call_ids: self.call_ids(), code_runs: 0 })
    }

    pub(crate) fn document(&self, attachment: &Attachment) -> Result<AttachedFile> {
        attachment.open(self.documents)
    }

    /// A request with its tools and options, and no messages yet.
    fn blank_request(&self, own_tools: &[Tool]) -> Request {
        let mut options = self.options.clone();
        options.output_limit = options.output_limit.into_iter().chain(self.model.max_output_tokens).min();
        if self.model.max_output_tokens.is_some() {
            // A compatible server may ignore the newer name in silence, which would lift the cap.
            options.limit_name = LimitName::MaxTokens;
        }
        Request { tools: [&self.caller_tools, own_tools].concat(), options, ..Request::default() }
    }

    fn call_ids(&self) -> HashSet<String> {
        let parts = self.history.iter().flat_map(|message| &message.parts);
        let ids = parts.filter_map(|part| match part {
            Part::ToolCall(call) => Some(call.call_id.clone()),
            _ => None,
        });
        ids.collect()
    }

    fn is_callers(&self, call: &Call) -> bool {
        self.caller_tools.iter().any(|tool| tool.name == call.name)
    }

    /// Whether a model may rightly have nothing to say: it stopped at once at a text of the caller's,
    /// or it has already spoken, or made a file, beside its calls.
    fn may_end_in_silence(&self, reply: &Reply<'_>) -> bool {
        let is_answer = |part: &Part| part.as_text().is_some_and(|text| !is_blank(text)) || part.attachment().is_some();
        let since_question = self.history.iter().rev().take_while(|message| message.role != Role::User);
        let mut parts = since_question.flat_map(|message| &message.parts).chain(reply.parts());
        !self.options.stops().is_empty() || parts.any(is_answer)
    }
}

impl Runner<'_> {
    async fn run(mut self, reply: &mut Reply<'_>) -> Result<Finish> {
        if self.turn.options.output_limit == Some(0) {
            let message = "No output was asked for. The files were read, and the provider's cache was not warmed.";
            reply.notice(Notice::new("setting_ignored", message));
            return Ok(Finish::Length);
        }
        for steps_left in (0..self.settings.max_steps).rev() {
            let Generated { mut step, stop, sequence } = self.step(reply).await?;
            let sequence = sequence.filter(|sequence| self.turn.options.stops().contains(sequence));
            if let Some(sequence) = sequence.filter(|_| !step.has_calls()) {
                return Ok(Finish::AtSequence(sequence));
            }
            if stop != Stop::Natural || !step.has_calls() {
                return self.finish(&step, stop, reply);
            }
            self.admit_calls(&mut step);
            let is_for_caller = step.calls().any(|call| call.output.is_none() && self.turn.is_callers(call));
            if steps_left == 0 && !is_for_caller {
                break;
            }
            self.run_calls(&mut step, steps_left == 1, reply).await;
            self.prompter.append(step, reply);
            if is_for_caller {
                return Ok(Finish::CallerTools(self.prompter.into_hidden_state(reply.parts())));
            }
        }
        let limit = self.settings.max_steps;
        let message = format!("The reply stops here: the model was still calling tools at the limit of {limit} steps.");
        reply.notice(Notice::new("step_limit", message));
        Ok(Finish::Length)
    }

    /// One step. A request that the provider will not take is changed, if a change can mend it.
    async fn step(&mut self, reply: &mut Reply<'_>) -> Result<Generated> {
        let model = self.turn.model;
        let mut asker = Asker::new(model, self.provider, self.settings);
        loop {
            let fault = match asker.ask(&self.prompter.request, self.prompter.models_tokens(), reply).await {
                Ok(generated) => {
                    self.prompter.hear(asker.usage);
                    // A later plan may leave out what the model has now seen.
                    reply.fetched.merge(&reply.planned);
                    return Ok(generated);
                }
                Err(fault) => fault,
            };
            let is_mended = match &fault {
                _ if asker.has_written => false,
                Fault::Refused(refusal) if self.prompter.retreat_in_images(refusal, reply).await? => true,
                Fault::Refused(refusal) if refusal.cause == Cause::TooLong => self.prompter.shrink(reply).await?,
                Fault::Refused(refusal) => refusal.concede(model, &mut self.prompter.request, reply),
                _ => false,
            };
            if !is_mended {
                model.providers.hear(self.provider, &fault, &model.endpoint.model);
                return Err(self.explain(fault));
            }
        }
    }

    fn explain(&self, fault: Fault) -> Error {
        fault.explain(self.turn.model, &self.prompter.request)
    }

    /// Gives each call an id of its own, and answers those that the caller's options forbid.
    fn admit_calls(&mut self, step: &mut Step) {
        let is_one_at_a_time = self.turn.options.parallel_calls == Some(false);
        for (index, call) in step.calls_mut().enumerate() {
            let is_plain = (1..=40).contains(&call.id.len()) && call.id.bytes().all(|byte| byte.is_ascii_graphic());
            if !is_plain || self.call_ids.contains(&call.id) {
                call.id = format!("call_{:016x}", rand::random::<u64>());
            }
            self.call_ids.insert(call.id.clone());
            if is_one_at_a_time && index > 0 {
                call.output = Some(ONE_AT_A_TIME.to_owned());
            } else if call.name == "run_python" && !self.turn.is_callers(call) {
                self.code_runs += 1;
                let is_over_limit = self.turn.options.max_code_runs.is_some_and(|most| self.code_runs > most);
                call.output = is_over_limit.then(|| NO_MORE_CODE.to_owned());
            }
        }
    }

    /// Shows the step's calls, and runs those that are not the caller's.
    async fn run_calls(&mut self, step: &mut Step, is_last_chance: bool, reply: &mut Reply<'_>) {
        for call in step.calls().filter(|call| call.output.is_none()) {
            reply.push(Part::tool_call(call.id.clone(), call.name.clone(), call.arguments.clone()));
        }
        let mut room = self.prompter.room_for_outputs(step);
        let turn = self.turn;
        let own: Vec<&mut Call> =
            step.calls_mut().filter(|call| call.output.is_none() && !turn.is_callers(call)).collect();
        let mut pictures = Vec::new();
        // What one call does not use of its share goes to those after it.
        for (calls_left, call) in (1..=own.len()).rev().zip(own) {
            let mut outcome = self.toolbox.run(call, room.share(calls_left), reply).await;
            self.prompter.spend(&mut room, &outcome.output, &outcome.pictures);
            (call.failed, call.pictures) = (outcome.failed, outcome.pictures.len());
            pictures.append(&mut outcome.pictures);
            if is_last_chance {
                outcome.output += LAST_CALL;
            }
            call.sources = outcome.sources;
            reply.push(Part::tool_result_from(
                call.sources.clone(),
                call.id.clone(),
                outcome.output.clone(),
                outcome.failed,
            ));
            outcome.files.into_iter().for_each(|file| reply.push(file));
            call.output = Some(outcome.output);
        }
        step.pictures = pictures;
    }

    /// Tells of the way in which the last step ended.
    fn finish(&self, step: &Step, stop: Stop, reply: &mut Reply<'_>) -> Result<Finish> {
        let (model, request) = (self.turn.model, &self.prompter.request);
        let said = |words: &str| safe_detail(words, model, request);
        let stopped = match stop {
            Stop::Natural if step.has_text() => return Ok(Finish::Stop),
            Stop::Natural if self.turn.may_end_in_silence(reply) => {
                reply.notice(Notice::new("reply_empty", "The model ended its reply without a further word."));
                return Ok(Finish::Stop);
            }
            Stop::Natural => return Err(self.explain(Fault::Empty)),
            Stop::Length if step.has_text() => {
                Stopped::cut(Cause::Empty, "The reply stops here because it reached the model's output limit.")
            }
            Stop::Length => {
                Stopped::cut(Cause::Empty, "The model reached its output limit before it had written an answer.")
            }
            Stop::ContextFull => {
                Stopped::cut(Cause::TooLong, "The reply stops here because the model's context is full.")
            }
            Stop::Filtered(reason) => {
                let message = format!("The provider's content filter stopped the reply.{}", said(&reason));
                let notice = Notice::new("reply_filtered", message);
                Stopped { finish: Finish::Filtered, cause: Cause::Filtered, notice }
            }
            Stop::Refused(words) => {
                let notice = Notice::new("reply_refused", format!("The model refused to answer.{}", said(&words)));
                Stopped { finish: Finish::Refused(words), cause: Cause::Refused, notice }
            }
        };
        if !self.turn.shows_finish && !step.has_text() {
            return Err(stopped.cause.error(stopped.notice.message));
        }
        reply.notice(stopped.notice);
        Ok(stopped.finish)
    }
}

/// A reply that something stopped before its end.
struct Stopped {
    finish: Finish,
    /// What it fails with, if it has no answer to show.
    cause: Cause,
    notice: Notice,
}

impl Stopped {
    fn cut(cause: Cause, message: &str) -> Self {
        Self { finish: Finish::Length, cause, notice: Notice::new("reply_cut", message) }
    }
}
