//! What the user's turns have taken.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    account::Account,
    api::error::ApiResult,
    clock,
    usage::{Period, Standing, Total},
};

#[derive(Serialize, ToSchema)]
pub(super) struct Report {
    /// The start of this month, in UTC.
    since: String,
    usage: Vec<Line>,
    budgets: Vec<Standing>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = UsageLine)]
struct Line {
    model: String,
    door: String,
    /// `model`, `embedding` or `transcription`
    kind: String,
    calls: u64,
    /// With the cached ones.
    input_tokens: u64,
    cached_input_tokens: u64,
    output_tokens: u64,
    /// Null without a price.
    cost: Option<f64>,
    /// The calls for which the provider gave no count, so that attachd's own is used.
    estimated_calls: u64,
}

impl From<Total> for Line {
    fn from(total: Total) -> Self {
        Self {
            model: total.model,
            door: total.door,
            kind: total.kind,
            calls: total.calls,
            input_tokens: total.input_tokens,
            cached_input_tokens: total.cached_input_tokens,
            output_tokens: total.output_tokens,
            cost: total.cost,
            estimated_calls: total.estimated_calls,
        }
    }
}

/// The user's own usage this month, and their budget.
#[utoipa::path(get, path = "/api/usage", responses((status = 200, body = Report)))]
pub(super) async fn usage(account: Account) -> ApiResult<Json<Report>> {
    let (start, _) = Period::Month.span()?;
    let usage = account.usage().since(start).await?.into_iter().map(Line::from).collect();
    Ok(Json(Report { since: clock::rfc3339(start), usage, budgets: account.usage().standings().await? }))
}
