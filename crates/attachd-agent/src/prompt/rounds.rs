//! Which passages stand after which question.
//!
//! What was sent for a question stays after it, and a later question adds only what is new. So a provider can reuse all
//! of the prompt before. When no more fits, a question begins anew, and the passages of those before it go.
//!
//! Each choice depends only on the messages up to its question, so it is the same for a history that is sent again.

use std::{collections::BTreeSet, sync::Arc};

use attachd_core::{Cid, Result, Role};
use attachd_search::{Budget, FILE_TOKENS, Ranking, Want};
use moka::sync::Cache;

use super::{Room, budget::Planner};

/// A question that begins anew takes this share of the room, in percent, and leaves the rest to later ones.
const FIRST_PERCENT: usize = 65;
/// They need no more than this.
const MOST_LEFT_TOKENS: usize = 17_000;
/// A later question's share is of no more than this.
const LATER_BASE_TOKENS: usize = 32_000;
/// It takes this share instead, if the room then holds most of the texts: little is left to add later.
const NEARLY_ALL_PERCENT: usize = 96;
/// In a small context it needs all that there is, up to this.
const LEAST_FIRST_TOKENS: usize = 6500;
/// A model with tools can fetch more.
const MAX_TOKENS_WITH_TOOLS: usize = 24_000;
/// A later question gets its best passages up to the first of these shares of that, in percent, which fits.
const LATER_PERCENTS: [usize; 2] = [55, 35];
/// Every so many questions one begins anew, which bounds the choices that are made again after a restart.
const MAX_ROUNDS: usize = 16;
const MAX_REMEMBERED: u64 = 10_000;

/// The passages that were added for one question.
#[derive(Clone)]
pub(super) struct Round {
    pub(super) message: usize,
    /// For each of the files that were ranked then.
    pub(super) passages: Vec<BTreeSet<usize>>,
    need: Room,
    begins_anew: bool,
}

/// Earlier choices, by a hash of all that they depend on. They hold no text, and save asking the services again.
pub(crate) struct Rounds(Cache<Cid, Arc<Round>>);

impl Default for Rounds {
    fn default() -> Self {
        Self(Cache::new(MAX_REMEMBERED))
    }
}

impl Planner<'_> {
    /// The rounds of this prompt, from the oldest, and those that have gone from it.
    pub(super) async fn rounds(&self, room: Room) -> Result<(Vec<Arc<Round>>, Vec<Arc<Round>>)> {
        let Rounds(remembered) = &self.prompter.turn.model.rounds;
        let (asked, mut kept, mut gone) = (self.prompter.asked, Vec::<Arc<Round>>::new(), Vec::new());
        let first_file = self.ranked().filter(|it| it.is_too_long()).map(|it| self.attachments[it.index].message).min();
        let questions: Vec<usize> =
            (first_file.unwrap_or(0)..asked.len()).filter(|&it| asked[it].role == Role::User).collect();
        let since = &questions[questions.len().saturating_sub(1) / MAX_ROUNDS * MAX_ROUNDS..];
        for &message in since.iter().filter(|&&message| message >= self.limits.first_message) {
            let (key, is_newest) = (self.key(message), message + 1 == asked.len());
            let round = match remembered.get(&key).filter(|_| !is_newest) {
                Some(round) => round,
                // In so small a room it would only be dropped again, and no service is asked for nothing.
                None if !is_newest && room.tokens <= LEAST_FIRST_TOKENS => continue,
                None => {
                    let room =
                        room.with_tokens(room.tokens + self.limits.message_tokens[message + 1..].iter().sum::<usize>());
                    Arc::new(self.round(message, room, &kept).await?)
                }
            };
            remembered.insert(key, round.clone());
            if round.begins_anew {
                gone.append(&mut kept);
            }
            kept.push(round);
        }
        Ok((kept, gone))
    }

    fn key(&self, message: usize) -> Cid {
        let mut all = format!("{}\n", self.prompter.turn.documents.owner());
        for file in self.ranked_by(message) {
            let (attachment, passages) =
                (&self.attachments[file.index], file.rank.as_ref().map(|(it, _)| it.layout.passages.len()));
            all += &format!("{} {} {passages:?} {:?}\n", attachment.alias, attachment.blob.cid, file.want());
        }
        for question in self.prompter.asked[..=message].iter().rev().filter(|it| it.role == Role::User).take(MAX_ROUNDS)
        {
            all.extend([&question.text(), "\0"]);
        }
        Cid::of(format!("{message} {all}").as_bytes())
    }

    async fn round(&self, message: usize, room: Room, kept: &[Arc<Round>]) -> Result<Round> {
        let ranking = match &self.ranking {
            Some(ranking) if message + 1 == self.prompter.asked.len() => ranking.clone(),
            _ => self.search(message).await?.ranking,
        };
        let wants: Vec<Want> = self.ranked_by(message).map(|file| file.want()).collect();
        let has_new_file = self.ranked().any(|it| it.is_too_long() && self.attachments[it.index].message == message);
        let asks_something = has_new_file || self.prompter.query(message).asks_for_summary();
        let (first, kept) = (self.first_tokens(room, message), kept.to_vec());
        let choose = move || {
            let within = |tokens: usize, kept: &[Arc<Round>]| {
                let tokens = tokens.max(ranking.tokens_for_each().min(room.tokens));
                added(&ranking, &wants, Budget { tokens, bytes: room.bytes }, kept, message)
            };
            let mut free = room;
            kept.iter().for_each(|round| free.spend(round.need));
            let is_overdrawn = kept.iter().map(|round| round.need.tokens).sum::<usize>() > room.tokens;
            let percents = match () {
                () if kept.is_empty() || is_overdrawn => &[][..],
                () if asks_something => &[100],
                // As "Thank you" does not.
                () if ranking.hits().is_empty() => &[0],
                () => &LATER_PERCENTS,
            };
            let base = if asks_something { first } else { first.min(LATER_BASE_TOKENS) };
            let mut later = percents.iter().map(|percent| within(base * percent / 100, &kept));
            later.find(|round| free.holds(round.need)).unwrap_or_else(|| within(first, &[]))
        };
        self.prompter.turn.documents.cores().run(choose).await
    }

    fn first_tokens(&self, room: Room, message: usize) -> usize {
        const STEPS: u32 = 5;
        let too_long = self.ranked_by(message).filter(|it| it.is_too_long()).filter_map(|it| it.rank.as_ref());
        let all: usize = too_long.flat_map(|(index, _)| &index.layout.passages).map(|it| it.tokens).sum();
        let holds_most = room.tokens >= all * 3 / 5;
        let share = room.tokens * if holds_most { NEARLY_ALL_PERCENT } else { FIRST_PERCENT } / 100;
        let share = share.max(room.tokens.saturating_sub(MOST_LEFT_TOKENS));
        // A provider's counts move the room a little from turn to turn, which must not change the choice.
        let step = 1 << share.max(1).ilog2().saturating_sub(STEPS);
        let tokens = (share / step * step).max(LEAST_FIRST_TOKENS).min(room.tokens);
        if self.prompter.can_read {
            tokens.min(MAX_TOKENS_WITH_TOOLS).min((self.room.tokens / 2).max(share))
        } else {
            tokens
        }
    }
}

/// Of the best passages that the budget holds, those that no `kept` round has.
fn added(ranking: &Ranking, wants: &[Want], budget: Budget, kept: &[Arc<Round>], message: usize) -> Round {
    let mut passages = ranking.choose(wants, budget);
    let mut need = Room::default();
    for (file, own) in passages.iter_mut().enumerate() {
        own.retain(|passage| !kept.iter().any(|round| round.passages.get(file).is_some_and(|it| it.contains(passage))));
        let layout = ranking.layout(file);
        need.tokens += if own.is_empty() { 0 } else { FILE_TOKENS + layout.tokens_of(own) };
        need.bytes +=
            own.iter().map(|&it| &layout.passages[it].bytes).map(|it| (it.end - it.start) as usize).sum::<usize>();
    }
    Round { message, passages, need: Room::of_text(need.tokens, need.bytes), begins_anew: kept.is_empty() }
}
