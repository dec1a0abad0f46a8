//! What a provider says of a model's life.

use attachd_core::Result;
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde_json::Value;

use super::{Fault, fault::Refusal};
use crate::{Cause, Model};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Standing {
    Current,
    /// It is to be retired: on this day, if the provider has named one.
    Ending(Option<Date>),
    Retired(Option<Date>),
    /// The provider answers, and does not tell, for this reason.
    Unknown(&'static str),
}

impl Standing {
    /// The error for a model that has ended.
    pub(crate) fn unless_ended(self, model: &Model) -> Result<Self> {
        let day = match self {
            Self::Ending(Some(day)) if day <= day_of(Timestamp::now()) => Some(day),
            Self::Retired(day) => day,
            living => return Ok(living),
        };
        let when = day.map(|day| format!(" on {day}")).unwrap_or_default();
        let (name, setting) = (&model.endpoint.model, &model.chosen_by);
        Err(Cause::NoModel.error(format!("{name} was retired{when}. Set {setting} to a current model.")))
    }

    /// A key may be allowed to call a model, and not to ask about it.
    pub(super) fn unless_denied(fault: Fault) -> Result<Self, Fault> {
        match fault {
            Fault::Refused(refusal) if refusal.cause == Cause::Denied => {
                Ok(Self::Unknown("the key may not ask about models"))
            }
            // A proxy that passes on only the route that generates.
            Fault::Refused(refusal) if refusal.is_unknown_route() => Ok(Self::Unknown("it does not describe models")),
            Fault::Unparsable | Fault::Broken => Ok(Self::Unknown("it does not describe models")),
            other => Err(other),
        }
    }
}

impl Refusal {
    /// Whether it is the model that is not found, rather than the route.
    pub(super) fn names_a_missing_model(&self, model: &str) -> bool {
        let is_named = self.detail.contains(model) && !self.detail.contains("/models/");
        self.cause == Cause::NoModel && (is_named || self.code.as_deref() == Some("model_not_found"))
    }

    fn is_unknown_route(&self) -> bool {
        matches!(self.status, Some(405 | 501)) || (self.status == Some(404) && self.detail.is_empty())
    }
}

/// A day that is given as a date, an RFC 3339 time, or seconds since 1970.
pub(super) fn day(value: &Value) -> Option<Date> {
    match value {
        Value::String(text) => text.get(..10)?.parse().ok(),
        other => Timestamp::from_second(other.as_f64()? as i64).ok().map(day_of),
    }
}

fn day_of(time: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(time).date()
}
