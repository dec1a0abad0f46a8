//! Searching vector stores, by their own route or by the `file_search` tool.

use attachd_core::{Notice, Result};
use attachd_documents::{Filter, MAX_RESULTS, Passage, Scope, search_collections};
use axum::{Json, extract::Path};
use serde_json::{Value, json};

use super::{Fields, open};
use crate::{
    account::Account,
    api::{error::ApiResult, fields::refuse, json::JsonBody, settings::Settings},
    audit::Action,
};

const USUAL_RESULTS: usize = 10;
const MAX_COMPARISONS: usize = 1000;
const MAX_QUERIES: usize = 20;

/// Which stores, which of their files, and how many results.
pub(in super::super) struct Search {
    pub(in super::super) scopes: Vec<Scope>,
    /// If the caller has said.
    pub(in super::super) most: Option<usize>,
    least_score: f32,
}

impl Search {
    /// Takes the rest of `fields`.
    pub(in super::super) async fn parse(account: &Account, ids: &[String], mut fields: Settings) -> Result<Self> {
        let filter: Option<Filter> = fields.take("filters", "a comparison, or and or or with filters")?;
        if filter.as_ref().is_some_and(|filter| filter.size() > MAX_COMPARISONS) {
            return Err(fields.refuse("filters", format!("may have at most {MAX_COMPARISONS} comparisons.")));
        }
        let most: Option<usize> = fields.take("max_num_results", "a whole number")?;
        if most.is_some_and(|most| !(1..=MAX_RESULTS).contains(&most)) {
            return Err(fields.refuse("max_num_results", format!("must be from 1 to {MAX_RESULTS}.")));
        }
        let mut ranking = fields.within("ranking_options")?;
        // Each of its names asks for the best order that there is, or for a quicker one.
        ranking.take::<String>("ranker", "a string")?;
        let least_score = ranking.take("score_threshold", "a number")?.unwrap_or(0.0);
        if !(0.0..=1.0).contains(&least_score) {
            return Err(ranking.refuse("score_threshold", "must be from 0 to 1."));
        }
        ranking.end()?;
        fields.end()?;
        let mut scopes = Vec::new();
        for id in ids {
            let filter = filter.clone();
            let passes = move |item: &attachd_store::Item| filter.as_ref().is_none_or(|it| it.passes(&item.attributes));
            scopes.push(Scope::within(open(account, id).await?, passes));
        }
        Ok(Self { scopes, most, least_score })
    }

    /// Best first.
    pub(in super::super) async fn run(&self, account: &Account, question: &str) -> Result<(Vec<Passage>, Vec<Notice>)> {
        let most = self.most.unwrap_or(USUAL_RESULTS);
        let (mut passages, notices) = search_collections(&account.documents, &self.scopes, question, most).await?;
        passages.retain(|passage| passage.score >= self.least_score);
        Ok((passages, notices))
    }
}

/// What both shapes of a result have.
pub(in super::super) fn result(Passage { item, page, line, score, .. }: &Passage) -> Value {
    json!({
        "file_id": item.id.spelled("file-"), "filename": item.path.rsplit('/').next(), "attributes": item.attributes,
        "score": score, "attachd": {"page": page, "line": line},
    })
}

pub(super) async fn search(
    account: Account,
    Path(id): Path<String>,
    JsonBody(fields): Fields,
) -> ApiResult<Json<Value>> {
    let mut fields = Settings::new(fields);
    let query: Value = fields.take("query", "given")?.unwrap_or_default();
    let queries: Option<Vec<String>> =
        serde_json::from_value(if query.is_string() { json!([query]) } else { query }).ok();
    let queries = queries.filter(|all| (1..=MAX_QUERIES).contains(&all.len()));
    let queries =
        queries.ok_or_else(|| refuse("query", format!("must be a string, or 1 to {MAX_QUERIES} of them.")))?;
    if fields.take("rewrite_query", "true or false")? == Some(true) {
        return Err(
            refuse("rewrite_query", "this is not supported. Ask in plain words: no model rewrites them.").into()
        );
    }
    let found =
        Search::parse(&account, std::slice::from_ref(&id), fields).await?.run(&account, &queries.join("\n")).await;
    let (passages, notices) = account.audit().outcome(Action::View, None, Some(id), found).await?;
    let with_content = |passage: &Passage| {
        let mut result = result(passage);
        result["content"] = json!([{"type": "text", "text": passage.text}]);
        result
    };
    Ok(Json(json!({
        "object": "vector_store.search_results.page", "search_query": queries, "has_more": false, "next_page": null,
        "data": passages.iter().map(with_content).collect::<Vec<_>>(), "attachd": {"notices": notices},
    })))
}
