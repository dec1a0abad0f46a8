//! Recording what calls of models and services take, and holding each user to their budget.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use attachd_core::{Error, ErrorKind, Result};
use attachd_documents::{Call, Observer};
pub(crate) use attachd_store::Total;
use attachd_store::{Calls, NewCall, Store, User};
use jiff::{Timestamp, ToSpan, tz::TimeZone};
use serde::{Deserialize, Serialize};
use tokio_util::task::TaskTracker;

use crate::{account::Account, clock, metrics::Metrics};

/// The `budgets` section of the configuration.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Budgets {
    each_user: Budget,
    /// By name or DID. Each takes the place of `each_user`, whole.
    users: BTreeMap<String, Budget>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Budget {
    daily_tokens: Option<u64>,
    monthly_tokens: Option<u64>,
    daily_cost: Option<f64>,
    monthly_cost: Option<f64>,
}

/// In UTC.
#[derive(Debug, Clone, Copy, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Period {
    Day,
    Month,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Unit {
    Tokens,
    Cost,
}

/// One limit of a user's budget, and how much of it is used.
#[derive(Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Standing {
    period: Period,
    unit: Unit,
    limit: f64,
    used: f64,
    resets_at: String,
}

impl Budget {
    /// A month's come first, since that is when a user who is past both can go on.
    fn limits(&self) -> impl Iterator<Item = (Period, Unit, f64)> {
        let all = [
            (Period::Month, Unit::Tokens, self.monthly_tokens.map(|tokens| tokens as f64)),
            (Period::Month, Unit::Cost, self.monthly_cost),
            (Period::Day, Unit::Tokens, self.daily_tokens.map(|tokens| tokens as f64)),
            (Period::Day, Unit::Cost, self.daily_cost),
        ];
        all.into_iter().filter_map(|(period, unit, limit)| Some((period, unit, limit?)))
    }
}

impl Budgets {
    fn of(&self, user: &User) -> &Budget {
        self.users.get(user.did.as_str()).or_else(|| self.users.get(&user.name)).unwrap_or(&self.each_user)
    }

    pub(crate) fn count_cost(&self) -> bool {
        self.users.values().chain([&self.each_user]).flat_map(Budget::limits).any(|(_, unit, _)| unit == Unit::Cost)
    }
}

impl Period {
    /// When the present one began, and when it ends.
    pub(crate) fn span(self) -> Result<(i64, i64)> {
        let today = Timestamp::now().to_zoned_datetime(TimeZone::UTC).date();
        let (first, length) = match self {
            Self::Day => (today, 1.day()),
            Self::Month => (today.first_of_month(), 1.month()),
        };
        let start = first.to_zoned_datetime(TimeZone::UTC).map_err(Error::internal)?;
        let end = start.checked_add(length).map_err(Error::internal)?;
        Ok((start.timestamp().as_microsecond(), end.timestamp().as_microsecond()))
    }
}

/// One user's usage.
pub(crate) struct Usage<'a> {
    pub(crate) account: &'a Account,
}

impl Usage<'_> {
    /// `day` is when a day began, in UTC.
    pub(crate) async fn since(&self, day: i64) -> Result<Vec<Total>> {
        Calls::of(&self.account.app.store).totals_from_day(&self.account.user.did, day).await
    }

    pub(crate) async fn standings(&self) -> Result<Vec<Standing>> {
        let mut all = Vec::new();
        for (period, unit, limit) in self.account.app.config.budgets.of(&self.account.user).limits() {
            let (start, end) = period.span()?;
            let amount = |total: &Total| match unit {
                Unit::Tokens => (total.input_tokens + total.output_tokens) as f64,
                Unit::Cost => total.cost.unwrap_or(0.0),
            };
            let used = self.since(start).await?.iter().fold(0.0, |sum, total| sum + amount(total));
            all.push(Standing { period, unit, limit, used, resets_at: clock::rfc3339(end) });
        }
        Ok(all)
    }

    /// Refuses a turn of a user whose budget is used up.
    pub(crate) async fn check_budget(&self) -> Result<()> {
        let Some(spent) = self.standings().await?.into_iter().find(|it| it.used >= it.limit) else { return Ok(()) };
        let Standing { period, unit, limit, resets_at, .. } = spent;
        let amount = if unit == Unit::Tokens { format!("{limit} tokens") } else { format!("{limit} in cost") };
        let each = format!("{period:?}").to_lowercase();
        let message = format!("You have used your budget of {amount} a {each}. It resets at {resets_at}.");
        let wait = Duration::from_micros(period.span()?.1.saturating_sub(clock::now()).max(0) as u64);
        Err(Error::new(ErrorKind::TooManyRequests, message).with_code("budget_exceeded").with_retry_after(wait))
    }
}

/// Counts for the metrics, and writes each call to the catalog.
#[derive(Clone)]
pub(crate) struct Recorder {
    pub(crate) store: Store,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) work: TaskTracker,
}

impl Recorder {
    pub(crate) async fn record(&self, Call { spender, kind, model, price, spent }: Call) {
        let call = NewCall {
            user: &spender.user,
            door: &spender.door,
            kind: &format!("{kind:?}").to_lowercase(),
            model: &model,
            usage: spent.usage,
            cost: price.map(|price| price.of(spent.usage)),
            is_estimate: spent.is_estimate,
        };
        self.metrics.count_call(&call);
        if let Err(error) = Calls::of(&self.store).add(call).await {
            tracing::error!(%error, "a call's usage was not recorded");
        }
    }
}

impl Observer for Recorder {
    fn received(&self, bytes: u64) {
        self.metrics.received_bytes.inc_by(bytes);
    }

    fn extracted(&self, failure: Option<&Error>, took: Duration) {
        self.metrics.extractions.observe(vec![("outcome", crate::metrics::outcome(failure))], took);
    }

    fn called(&self, call: Call) {
        let recorder = self.clone();
        self.work.spawn(async move { recorder.record(call).await });
    }
}
