//! What each user's calls of models and services have taken.

use attachd_core::{Did, Result, Usage};

use crate::{Door, Store, catalog::Sql, clock, sql};

/// Costs are kept in whole parts of this size.
const PARTS: f64 = 1e9;
/// No count that a provider gives can make a sum overflow.
const MAX_TOKENS: u64 = 1_000_000_000;
const MAX_COST: f64 = 1e4;
/// In microseconds.
const DAY: i64 = 86_400_000_000;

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

macro_rules! totals {
    ($count:literal, $estimates:literal, $table:literal, $rule:literal) => {
        concat!(
            "SELECT name, model, door, kind, CAST(",
            $count,
            " AS BIGINT), CAST(SUM(input_tokens) AS BIGINT),
             CAST(SUM(cached_tokens) AS BIGINT), CAST(SUM(output_tokens) AS BIGINT), CAST(SUM(cost) AS BIGINT),
             CAST(SUM(",
            $estimates,
            ") AS BIGINT) FROM ",
            $table,
            " JOIN users ON did = owner WHERE ",
            $rule,
            " GROUP BY name, model, door, kind ORDER BY name, model, door, kind"
        )
    };
}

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
        let now = clock::now();
        let values = |statement: &'static str, at: i64| {
            sql!(statement, user, at, door.as_str(), kind, model, input, cached, output, cost, i64::from(is_estimate))
        };
        let insert = "INSERT INTO calls VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        let add_to_day = "INSERT INTO daily_calls AS day VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 1)
                          ON CONFLICT (owner, at, door, kind, model) DO UPDATE SET calls = day.calls + 1,
                          input_tokens = day.input_tokens + $6, cached_tokens = day.cached_tokens + $7,
                          output_tokens = day.output_tokens + $8, estimates = day.estimates + $10,
                          cost = COALESCE(day.cost + $9, day.cost, $9)";
        self.store.db.run_all_for(user, [values(insert, now), values(add_to_day, now - now % DAY)]).await
    }

    /// Of one user, or else of all, since any time. It reads every such call.
    pub async fn totals(&self, user: Option<&Did>, since: i64) -> Result<Vec<Total>> {
        self.query(match user {
            Some(user) => sql!(totals!("COUNT(*)", "is_estimate", "calls", "owner = $2 AND at >= $1"), since, user),
            None => sql!(totals!("COUNT(*)", "is_estimate", "calls", "at >= $1"), since),
        })
        .await
    }

    /// Of one user, since a day began in UTC. Its time does not grow with the number of calls.
    pub async fn totals_from_day(&self, user: &Did, day: i64) -> Result<Vec<Total>> {
        self.query(sql!(totals!("SUM(calls)", "estimates", "daily_calls", "owner = $2 AND at >= $1"), day, user)).await
    }

    async fn query(&self, totals: Sql) -> Result<Vec<Total>> {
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
