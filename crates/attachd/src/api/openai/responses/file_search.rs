//! The `file_search` tool. The stores are searched for each question, whether or not the model takes tools.

use attachd_agent::Collections;
use attachd_core::{Cid, Message, Result, Role};
use attachd_documents::Passage;
use serde_json::{Map, Value};

use super::super::vector_stores::search::Search;
use crate::{
    account::Account,
    api::{fields::refuse, settings::Settings},
};

const MAX_STORES: usize = 8;
/// Those of one of OpenAI's chunks, by which `max_num_results` bounds what a model is sent.
const TOKENS_A_RESULT: usize = 800;

pub(super) struct FileSearch {
    search: Search,
    /// The caller has asked for the results by `include`.
    pub(super) shows_results: bool,
}

impl FileSearch {
    pub(super) async fn parse(account: &Account, tool: Map<String, Value>, at: &str) -> Result<Self> {
        let mut fields = Settings::at(tool, at);
        fields.take::<String>("type", "a string")?;
        let ids: Vec<String> = fields.take("vector_store_ids", "a list of strings")?.unwrap_or_default();
        if !(1..=MAX_STORES).contains(&ids.len()) {
            return Err(refuse(format!("{at}.vector_store_ids"), format!("must have 1 to {MAX_STORES} items.")));
        }
        let search = Search::parse(account, &ids, fields).await?;
        for scope in &search.scopes {
            scope.now().await.map_err(|error| error.with_field(format!("{at}.vector_store_ids")))?;
        }
        Ok(Self { search, shows_results: false })
    }

    pub(super) fn collections(&self) -> Collections {
        Collections::new(self.search.scopes.clone(), self.search.most.map(|most| most * TOKENS_A_RESULT))
    }

    pub(super) fn ids(&self) -> Vec<String> {
        self.search.scopes.iter().map(|scope| scope.collection.record.id.clone()).collect()
    }

    /// The search for a history's last message, if that is a question: its words, and its results if they are wanted.
    pub(super) async fn call(&self, account: &Account, history: &[Message]) -> Result<Option<Call>> {
        let Some(query) = history.last().filter(|it| it.role == Role::User).map(Message::text) else { return Ok(None) };
        let results = if self.shows_results { Some(self.search.run(account, &query).await?.0) } else { None };
        Ok(Some(Call { query, results }))
    }

    /// The id of one of the stores' files.
    pub(super) async fn file_id(&self, cid: &Cid) -> Result<Option<String>> {
        for scope in &self.search.scopes {
            if let Some(item) = scope.collection.items.with_cid(cid).await?.iter().find(|item| scope.has(item)) {
                return Ok(Some(item.id.spelled("file-")));
            }
        }
        Ok(None)
    }
}

pub(super) struct Call {
    pub(super) query: String,
    pub(super) results: Option<Vec<Passage>>,
}
