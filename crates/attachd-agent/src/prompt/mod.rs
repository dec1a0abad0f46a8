//! From a conversation to a request that fits the model, with nothing left out in silence.
//!
//! A turn adds to the end of the request of the turn before, for as long as that fits, so that providers' caches hit.
//!
//! The request is planned once, from the messages up to that question, and steps are then appended to it.
//! Models sign their thinking over all that came before, and refuse it once that has changed.

mod asking;
mod budget;
mod cost;
mod excerpts;
mod fence;
mod files;
mod images;
mod introductions;
mod pictures;
mod room;
mod rounds;
mod steps;
mod transcript;

use attachd_core::{Message, Notice, Part, Result, Role, Usage};
use attachd_search::{Query, count_tokens};

pub(crate) use self::{
    asking::{as_data, query_at},
    fence::{fence, fence_mixed},
    files::{MAX_BYTES_A_TOKEN, omitted_note, reason},
    images::labelled,
    pictures::name_of,
    room::Room,
    rounds::Rounds,
};
use self::{
    asking::{check_vision, has_bare_pdf, system_prompt},
    budget::PlanLimits,
    transcript::Transcript,
};
use crate::{
    Cause, HiddenState, Reply, Tool, Turn,
    attachments::{self, Attachment},
    ledger::Ledger,
    providers::{Provider, Refusal},
    request::{Content, Entry, Image, Request, steps_mut},
    step::Step,
    tariff::Tariff,
};

/// The most that old messages give up for the outputs of tools.
const MAX_TOOL_RESERVE: usize = 16_000;

const ONLY_JSON: &str = "Reply with JSON alone, and no code fence around it. It must match this schema:";

/// Builds the request of one turn.
pub(crate) struct Prompter<'a> {
    turn: &'a Turn<'a>,
    provider: &'a dyn Provider,
    pub(crate) request: Request,
    preamble: cost::Preamble,
    /// The messages up to the newest of the user's.
    asked: &'a [Message],
    /// The steps since: those that the caller has answered, and then this reply's.
    steps: Vec<Step>,
    /// How many of them came with the history.
    given_steps: usize,
    can_read: bool,
    can_run: bool,
    can_view: bool,
    /// It holds for the whole turn.
    tariff: Tariff,
    max_images: usize,
    /// The share of the context that is trusted, in percent.
    share: usize,
    /// The tokens of the window that the request does not take.
    room: usize,
    /// What a review of the files has found for the question.
    findings: Option<String>,
}

/// The entries of the messages up to the newest question.
struct Opening {
    entries: Vec<Entry>,
    tokens: usize,
    notices: Vec<Notice>,
    ledger: Ledger,
    earlier: Ledger,
    /// It has passages that were chosen for this question, or lacks old messages.
    differs_from_earlier_turns: bool,
}

impl<'a> Prompter<'a> {
    /// `request` has the tools and options. Its messages come with [`Self::plan_request`].
    pub(crate) async fn new(
        turn: &'a Turn<'a>,
        provider: &'a dyn Provider,
        mut request: Request,
        own_tools: &[Tool],
    ) -> Result<Self> {
        check_vision(turn)?;
        let of_form = request.asked_schema.as_ref().map(|schema| format!("{ONLY_JSON}\n{schema}"));
        request.system = system_prompt(turn).into_iter().chain(of_form).reduce(|first, then| first + "\n\n" + &then);
        let (system, tools, context) = (request.system.clone(), request.tools.clone(), turn.model.context_tokens);
        let mut preamble = turn.documents.cores().run(move || cost::of_preamble(system, &tools, context)).await?;
        preamble.tokens += count_tokens(&turn.collections.note);
        preamble.bytes += turn.collections.note.len();
        let has = |name: &str| own_tools.iter().any(|tool| tool.name == name);
        let newest = turn.history.iter().rposition(|message| message.role == Role::User);
        let asked = &turn.history[..newest.map_or(0, |newest| newest + 1)];
        let mut prompter = Self {
            turn,
            provider,
            request,
            preamble,
            asked,
            steps: Vec::new(),
            given_steps: 0,
            can_read: has("read_file"),
            can_run: has("run_python"),
            can_view: has("view_page"),
            tariff: turn.model.meter.tariff(),
            max_images: if has_bare_pdf(asked) { turn.model.max_images_for_scans } else { turn.model.max_images },
            share: 100,
            room: 0,
            findings: None,
        };
        prompter.steps = (asked.len()..turn.history.len()).flat_map(|index| prompter.steps_of(index)).collect();
        prompter.given_steps = prompter.steps.len();
        Ok(prompter)
    }

    /// The tokens that a review's findings may take.
    pub(crate) fn room_for_findings(&self) -> usize {
        self.window() / 2
    }

    /// They follow the newest question, and take the room of passages.
    pub(crate) fn add_findings(&mut self, findings: String) {
        self.preamble.tokens += count_tokens(&findings);
        self.preamble.bytes += findings.len();
        self.findings = Some(findings);
    }

    /// Fills in the request's messages. `reply` is told of whatever is left out.
    pub(crate) async fn plan_request(&mut self, reply: &mut Reply<'_>) -> Result<()> {
        let window = self.window();
        let mut opening = self.open(window).await?;
        if !self.steps.is_empty() && opening.tokens + self.step_tokens() > window {
            self.make_room_for_steps(window, reply);
            opening = self.open(window.saturating_sub(self.step_tokens())).await?;
            self.forget_bound_state();
        }
        if opening.differs_from_earlier_turns && self.provider.binds_thinking() {
            steps_mut(&mut opening.entries).for_each(Step::forget_state);
        }
        // A review has said how much it read.
        opening.notices.retain(|notice| self.findings.is_none() || notice.code != "file_excerpted");
        opening.notices.into_iter().for_each(|notice| reply.notice(notice));
        reply.planned = opening.ledger;
        reply.earlier.merge(&opening.earlier);
        self.room = window.saturating_sub(opening.tokens + self.step_tokens());
        let later: Vec<Entry> = self.steps.iter().flat_map(|step| self.entries_of(step.clone())).collect();
        self.request.entries = opening.entries;
        self.request.entries.extend(later);
        self.make_room_for_images(reply);
        Ok(())
    }

    /// Plans again, for a provider that finds the request too long after all. False once that has been tried enough.
    pub(crate) async fn shrink(&mut self, reply: &mut Reply<'_>) -> Result<bool> {
        self.share /= 2;
        if self.share < 25 {
            return Ok(false);
        }
        if self.share == 25 || self.provider.binds_thinking() {
            self.steps.iter_mut().for_each(Step::forget_state);
        }
        self.plan_request(reply).await?;
        Ok(true)
    }

    /// Plans again with fewer images, if their number may be why the request was refused.
    pub(crate) async fn retreat_in_images(&mut self, refusal: &Refusal, reply: &mut Reply<'_>) -> Result<bool> {
        let (sent, known) = (self.images().count(), self.turn.model.max_images);
        let fewer = refusal.images_taken(sent).or((sent > known).then_some(known));
        let Some(fewer) = fewer.filter(|fewer| *fewer < self.max_images) else { return Ok(false) };
        self.max_images = fewer;
        self.forget_bound_state();
        self.plan_request(reply).await?;
        Ok(true)
    }

    /// What the request is expected to count as.
    pub(crate) fn models_tokens(&self) -> usize {
        const UNIT: usize = 1_000_000;
        (self.preamble.tokens + self.window() - self.room) * UNIT / self.tariff.ours(UNIT)
    }

    /// Corrects the model's margin by what its provider reported for the request.
    pub(crate) fn hear(&self, usage: Option<Usage>) {
        // Later steps bring thinking, which is not counted here.
        let Some(usage) = usage.filter(|_| self.steps.is_empty()) else { return };
        let images: usize = self.images().map(|image| self.tariff.image(image.width, image.height)).sum();
        let counted = (self.preamble.tokens + self.window() - self.room).saturating_sub(self.tariff.ours(images));
        self.turn.model.meter.hear(counted, images, usage.input_tokens as usize);
    }

    /// What the outputs of a step's calls may take together. Some tokens are kept for later steps.
    pub(crate) fn room_for_outputs(&self, step: &Step) -> Room {
        let model = self.turn.model;
        let tokens = self.room.saturating_sub(cost::of_step(step, self.tariff)) * 2 / 3;
        Room { tokens, bytes: model.max_request_bytes.saturating_sub(self.text_bytes()), images: self.max_images }
    }

    /// Takes a call's output from the room of its step.
    pub(crate) fn spend(&self, room: &mut Room, output: &str, pictures: &[Content]) {
        room.spend(Room::of_text(count_tokens(output), output.len()));
        room.spend(Room::of(pictures, self.tariff));
    }

    pub(crate) fn append(&mut self, step: Step, reply: &mut Reply<'_>) {
        self.room = self.room.saturating_sub(cost::of_step(&step, self.tariff));
        let entries = self.entries_of(step.clone());
        self.request.entries.extend(entries);
        self.steps.push(step);
        self.make_room_for_images(reply);
    }

    fn images(&self) -> impl Iterator<Item = &Image> {
        self.request.entries.iter().flat_map(Entry::images)
    }

    fn text_bytes(&self) -> usize {
        Room::of_text(0, self.request.texts().map(str::len).sum()).bytes
    }

    /// Pictures that tools have added take the place of older ones, past the model's limits.
    fn make_room_for_images(&mut self, reply: &mut Reply<'_>) {
        let model = self.turn.model;
        if self.steps.iter().all(|step| step.pictures.is_empty()) {
            return;
        }
        let bytes = self.text_bytes() + self.images().map(Image::encoded_bytes).sum::<usize>();
        let excess = Room {
            tokens: 0,
            bytes: bytes.saturating_sub(model.max_request_bytes),
            images: self.images().count().saturating_sub(self.max_images),
        };
        if steps::drop_seen_images(&mut self.request.entries, excess) {
            let message = "Pictures that the model had seen were taken out, to make room for those that it asked for.";
            reply.notice(Notice::new("context_full", message));
            if self.provider.binds_thinking() {
                steps_mut(&mut self.request.entries).for_each(Step::forget_state);
            }
        }
    }

    /// This reply's steps, for a caller to bring back.
    pub(crate) fn into_hidden_state(mut self, reply: &[Part]) -> Option<HiddenState> {
        HiddenState::new(self.author(), self.steps.split_off(self.given_steps), reply)
    }

    fn author(&self) -> String {
        format!("{} {}", self.provider.name(), self.turn.model.endpoint.model)
    }

    /// The tokens that messages and files may take.
    fn window(&self) -> usize {
        let context = self.turn.model.context_tokens;
        let for_reply = match self.request.options.output_limit {
            Some(limit) => (limit as usize).min(context / 2),
            None => (context / 8).min(8192),
        };
        self.tariff.ours(context - for_reply).saturating_sub(self.preamble.tokens) * self.share / 100
    }

    fn step_bytes(&self) -> usize {
        self.steps.iter().flat_map(Step::calls).map(|call| call.arguments.len() + call.answer().len()).sum()
    }

    /// Fits the messages up to the newest question, and their files, in `window` tokens.
    async fn open(&self, window: usize) -> Result<Opening> {
        let model = self.turn.model;
        let attachments = attachments::of(self.asked, &self.turn.withheld);
        let for_tools = if self.request.tools.is_empty() { 0 } else { (window / 4).min(MAX_TOOL_RESERVE) };
        let attached = attachments.iter().filter(|attachment| !attachment.is_output);
        let for_files =
            attached.map(|attachment| budget::guess(attachment, self.tariff)).sum::<usize>().min(window / 2);
        let mut transcript = Transcript::new(self.asked, self.history_entries(&attachments));
        let used = transcript.fit(window - for_files - for_tools, self.tariff, self.turn.documents.cores()).await?;
        if used > window && self.preamble.tokens > used {
            let (tokens, id, context) = (self.preamble.tokens, &model.id, model.context_tokens);
            return Err(Cause::TooLong.error(format!(
                "The system prompt and the tools are too long for the model {id}: about {tokens} tokens, in a \
                 context of {context}."
            )));
        }
        if used > window {
            return Err(Cause::TooLong.error(format!(
                "The message is too long for the model {}: about {} tokens, with room for {}. \
                 Attach the text as a file.",
                model.id,
                used + self.step_tokens(),
                self.window(),
            )));
        }
        if transcript.first > 0 && self.request.options.keeps_history {
            return Err(Cause::TooLong.error(format!(
                "The conversation is too long for the model {}, and truncation is disabled.",
                model.id
            )));
        }
        // A file that is whole saves the model from reading it, so it takes most of the tools' room if it must.
        let limits = PlanLimits {
            tokens: (window - used).saturating_sub(for_tools / 4),
            for_tools: for_tools * 3 / 4,
            text_bytes: transcript.bytes() + self.preamble.bytes + self.step_bytes(),
            first_message: transcript.first,
            message_tokens: std::mem::take(&mut transcript.tokens),
        };
        let mut plan = self.plan(&attachments, &limits).await?;
        let note = Some(self.turn.collections.note.trim_end().to_owned()).filter(|note| !note.is_empty());
        plan.closing.extend(note.into_iter().chain(self.findings.clone()).map(Content::Text));
        let mut notices = std::mem::take(&mut plan.notices);
        if let cut @ 1.. = transcript.first {
            let message =
                format!("The first {cut} messages were left out: the conversation is longer than the model's context.");
            notices.insert(0, Notice::new("history_cut", message));
        }
        let differs_from_earlier_turns = transcript.first > 0 || !plan.closing.is_empty() || !plan.excerpts.is_empty();
        let (tokens, ledger) = (used + plan.tokens, std::mem::take(&mut plan.ledger));
        let earlier = std::mem::take(&mut plan.earlier);
        let entries = transcript.entries(&attachments, plan);
        Ok(Opening { entries, tokens, notices, ledger, earlier, differs_from_earlier_turns })
    }

    /// The entries of each message up to the newest question, without its attachments.
    fn history_entries(&self, attachments: &[Attachment]) -> Vec<Vec<Entry>> {
        // Tools may have quoted a file that is now withheld.
        let first_tainted = attachments
            .iter()
            .find(|attachment| attachment.is_withheld)
            .map_or(usize::MAX, |attachment| attachment.message);
        let of_message = |(index, message): (usize, &Message)| {
            if message.role == Role::User {
                return vec![Entry::User(vec![Content::Text(message.text())])];
            }
            let mut steps = self.steps_of(index);
            if index >= first_tainted {
                for call in steps.iter_mut().flat_map(Step::calls_mut) {
                    call.output = Some(steps::ELIDED.to_owned());
                }
            }
            steps.into_iter().flat_map(|step| self.entries_of(step)).collect()
        };
        self.asked.iter().enumerate().map(of_message).collect()
    }

    fn steps_of(&self, index: usize) -> Vec<Step> {
        let message = &self.turn.history[index];
        let resumed = self.turn.hidden_state.get(&index).and_then(|hidden_state| {
            let attachments = self.turn.attachments(&[]);
            let files = attachments.iter().flat_map(|it| it.part.blobs()).map(|blob| blob.cid).collect();
            hidden_state.resume(message, &self.author(), &files)
        });
        resumed.unwrap_or_else(|| steps::of_message(message))
    }

    fn entries_of(&self, mut step: Step) -> Vec<Entry> {
        if self.request.tools.is_empty() {
            return steps::as_text(&step);
        }
        let pictures = Some(std::mem::take(&mut step.pictures)).filter(|pictures| !pictures.is_empty());
        [Entry::Assistant(step)].into_iter().chain(pictures.map(Entry::Pictures)).collect()
    }

    fn step_tokens(&self) -> usize {
        self.steps.iter().map(|step| cost::of_step(step, self.tariff)).sum()
    }

    /// Leaves out the oldest outputs that the model has already seen, and then the ends of the newest, until
    /// the question has room too.
    fn make_room_for_steps(&mut self, window: usize, reply: &mut Reply<'_>) {
        let seen = self.steps.len() - 1;
        self.steps[..seen].iter_mut().for_each(|step| steps::drop_images(&mut step.pictures));
        let mut tokens = self.step_tokens();
        for output in self.steps[..seen].iter_mut().flat_map(Step::calls_mut).filter_map(|call| call.output.as_mut()) {
            if tokens > window * 3 / 4 && output.len() > 2 * steps::ELIDED.len() {
                tokens = (tokens + count_tokens(steps::ELIDED)).saturating_sub(count_tokens(output));
                steps::ELIDED.clone_into(output);
                let message = "Earlier outputs of tools were left out: the model's context is full.";
                reply.notice(Notice::new("context_full", message));
            }
        }
        if tokens > window * 7 / 8
            && let Some(newest) = self.steps.last_mut()
            && steps::shorten_outputs(newest, tokens - window * 3 / 4)
        {
            let message = "The newest outputs of tools were cut short: they are longer than the model's context.";
            reply.notice(Notice::new("context_full", message));
        }
    }

    /// For when the prompt before the steps changes.
    fn forget_bound_state(&mut self) {
        if self.provider.binds_thinking() {
            self.steps.iter_mut().for_each(Step::forget_state);
        }
    }

    /// What to search the files for, at this message.
    fn query(&self, message: usize) -> Query {
        query_at(&self.asked[..=message])
    }

    /// How the model is introduced to a file.
    fn heading(&self, attachment: &Attachment) -> String {
        let path = if self.can_run { format!(", at {}", attachment.path()) } else { String::new() };
        let alias = if attachment.alias == attachment.name.as_str() {
            String::new()
        } else {
            format!(", called {} here", attachment.alias)
        };
        format!(
            "{}\n({}, {} bytes{alias}{path})\n",
            as_data(&format!("# {}", attachment.name)),
            attachment.blob.mime_type,
            attachment.blob.size
        )
    }
}
