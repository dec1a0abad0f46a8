//! One pass over some texts, which surveys each and searches them all.

use std::ops::ControlFlow;

use attachd_core::{ByteStream, Result};

use super::{Passage, Survey, passages::walk, search::Search};

#[derive(Default)]
pub struct Found {
    /// One for each text, in their order.
    pub surveys: Vec<Survey>,
    /// Best first.
    pub matches: Vec<Match>,
}

pub struct Match {
    /// Which of the texts it is in.
    pub text: usize,
    pub passage: Passage<'static>,
}

pub(crate) struct Scan {
    search: Search,
    surveys: Vec<Survey>,
}

impl Scan {
    pub(crate) fn new(query: &str) -> Self {
        Self { search: Search::new(query), surveys: Vec::new() }
    }

    pub(crate) async fn add(&mut self, text: ByteStream) -> Result<()> {
        let index = self.surveys.len();
        let mut survey = Survey::default();
        let visit = |passage: &Passage<'_>| {
            survey.add(passage);
            self.search.offer(index, passage);
            ControlFlow::Continue(())
        };
        walk(text, visit).await?;
        self.surveys.push(survey);
        Ok(())
    }

    pub(crate) fn finish(self) -> Found {
        Found { surveys: self.surveys, matches: self.search.ranked() }
    }
}
