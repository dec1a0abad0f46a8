//! One request to a provider: streamed into the reply, and tried again while that can help.

use std::{pin::pin, time::Duration};

use attachd_core::Usage;
use attachd_documents::Spent;
use attachd_search::count_tokens;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    Model, Reply, Settings,
    call_log::CallLine,
    providers::{Fault, Generated, Provider},
    request::Request,
};

/// How long a model may write nothing before the user is told that it is waited for.
const QUIET_TIME: Duration = Duration::from_secs(10);

pub(crate) struct Asker<'a> {
    model: &'a Model,
    provider: &'a dyn Provider,
    settings: &'a Settings,
    /// When to tell the user of the wait, unless they have been told.
    tell_at: Option<Instant>,
    /// Text has reached the user, so the request cannot be made again.
    pub(crate) has_written: bool,
    /// What the provider reported for the last request.
    pub(crate) usage: Option<Usage>,
}

impl<'a> Asker<'a> {
    pub(crate) fn new(model: &'a Model, provider: &'a dyn Provider, settings: &'a Settings) -> Self {
        Self { model, provider, settings, tell_at: Some(Instant::now() + QUIET_TIME), has_written: false, usage: None }
    }

    /// `tokens` is our own count of the request.
    pub(crate) async fn ask(
        &mut self,
        request: &Request,
        tokens: usize,
        reply: &mut Reply<'_>,
    ) -> Result<Generated, Fault> {
        let mut waits = attachd_outbound::waits(self.settings.retries);
        loop {
            let mut line = CallLine::of_model(&self.model.id);
            let attempt = self.attempt(request, tokens, reply).await;
            line.outcome = attempt.as_ref().map_or_else(|fault| fault.cause().code(), |_| "ok");
            line.usage = self.usage.filter(|_| attempt.is_ok());
            drop(line);
            let fault = match attempt {
                Ok(generated) => return Ok(generated),
                Err(Fault::Silent(_)) => return Err(Fault::Silent(self.settings.silence())),
                Err(fault) => fault,
            };
            match fault.again().wait(waits.next()) {
                Some(wait) if !self.has_written => self.wait_for(sleep(wait), reply).await,
                _ => return Err(fault),
            }
        }
    }

    /// Our count stands until the provider gives its own, since the turn may be stopped at any point.
    async fn attempt(&mut self, request: &Request, tokens: usize, reply: &mut Reply<'_>) -> Result<Generated, Fault> {
        let call = reply.spent.len();
        reply.spent.push(Spent::estimated(tokens, 0));
        let generation = self.wait_for(self.provider.generate(request), reply).await;
        if let Err(Fault::Refused(_) | Fault::Unreachable | Fault::NoCredentials) = generation {
            reply.spent[call] = Spent::default();
        }
        let mut generation = generation?;
        while let Some(text) = self.wait_for(generation.next_text(), reply).await? {
            reply.spent[call].usage.output_tokens += count_tokens(&text) as u64;
            reply.write(&text);
            self.has_written = true;
            self.tell_at = Some(Instant::now() + QUIET_TIME);
        }
        reply.end_text();
        self.usage = generation.usage();
        if let Some(usage) = self.usage {
            reply.count(usage);
            reply.spent[call] = Spent::reported(usage);
        }
        let generated = generation.finish()?;
        if self.usage.is_none() {
            let arguments = generated.step.calls().map(|call| count_tokens(&call.arguments) as u64);
            reply.spent[call].usage.output_tokens += arguments.sum::<u64>();
        }
        Ok(generated)
    }

    async fn wait_for<T>(&mut self, work: impl Future<Output = T>, reply: &mut Reply<'_>) -> T {
        let mut work = pin!(work);
        if let Some(tell_at) = self.tell_at {
            tokio::select! {
                biased;
                done = &mut work => return done,
                () = sleep_until(tell_at) => self.tell_at = None,
            }
            let (model, seconds) = (&self.model.id, QUIET_TIME.as_secs());
            reply.waiting(format!("Waiting for the model {model}, which has written nothing for {seconds} seconds."));
        }
        work.await
    }
}
