//! What each user's calls of models and services have taken.

use attachd_core::{Did, Result, Usage};

use crate::{Door, Store, clock, sql};

/// Costs are kept in whole parts of this size.
const PARTS: f64 = 1e9;
/// No count that a provider gives can make a sum overflow.
const MAX_TOKENS: u64 = 1_000_000_000;
const MAX_COST: f64 = 1e4;

pub struct NewCall<'a> {
    pub user: &'a Did,
    pub door: &'a Door,
    pub kind: &'a str,
    pub model: &'a str,
    pub usage: Usage,
    pub cost: Option<f64>,
    pub is_estimate: bool,
}

/// The calls of one user and model at one door.
pub struct Total {
    /// Their name.
    pub user: String,
    pub model: String,
    pub door: String,
    pub kind: String,
    pub calls: u64,
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
    pub estimated_calls: u64,
}

type TotalRow = (String, String, String, String, i64, i64, i64, i64, Option<i64>, i64);

pub struct Calls<'a> {
    store: &'a Store,
}

impl<'a> Calls<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { store }
    }

    pub async fn add(&self, NewCall { user, door, kind, model, usage, cost, is_estimate }: NewCall<'_>) -> Result<()> {
        let counts = [usage.input_tokens, usage.cached_input_tokens.unwrap_or(0), usage.output_tokens];
        let [input, cached, output] = counts.map(|count| count.min(MAX_TOKENS));
        let cost = cost.map(|cost| (cost.min(MAX_COST) * PARTS).round() as i64);
        let insert = "INSERT INTO calls VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        let insert = sql!(insert, user, clock::now(), door.as_str(), kind, model, input, cached, output, cost);
        self.store.db.run_for(user, insert.bind(&i64::from(is_estimate))).await.map(drop)
    }

    /// Of one user, or else of all.
    pub async fn totals(&self, user: Option<&Did>, since: i64) -> Result<Vec<Total>> {
        macro_rules! totals {
            ($rule:literal) => {
                concat!(
                    "SELECT name, model, door, kind, COUNT(*), CAST(SUM(input_tokens) AS BIGINT),
                     CAST(SUM(cached_tokens) AS BIGINT), CAST(SUM(output_tokens) AS BIGINT), CAST(SUM(cost) AS BIGINT),
                     CAST(SUM(is_estimate) AS BIGINT) FROM calls JOIN users ON did = owner WHERE ",
                    $rule,
                    " GROUP BY name, model, door, kind ORDER BY name, model, door, kind"
                )
            };
        }
        let totals = match user {
            Some(user) => sql!(totals!("owner = $2 AND at >= $1"), since, user),
            None => sql!(totals!("at >= $1"), since),
        };
        let total = |(user, model, door, kind, calls, input, cached, output, cost, estimated): TotalRow| Total {
            user,
            model,
            door,
            kind,
            calls: calls as u64,
            input_tokens: input as u64,
            cached_input_tokens: cached as u64,
            output_tokens: output as u64,
            cost: cost.map(|cost| cost as f64 / PARTS),
            estimated_calls: estimated as u64,
        };
        Ok(self.store.db.all(totals).await?.into_iter().map(total).collect())
    }
}
