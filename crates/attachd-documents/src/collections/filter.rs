//! Conditions on a file's attributes, in the shape that OpenAI gives them.

use std::cmp::Ordering;

use attachd_store::Attributes;
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Filter {
    Eq(Comparison<Plain>),
    Ne(Comparison<Plain>),
    Gt(Comparison<Plain>),
    Gte(Comparison<Plain>),
    Lt(Comparison<Plain>),
    Lte(Comparison<Plain>),
    In(Comparison<Vec<Plain>>),
    Nin(Comparison<Vec<Plain>>),
    And { filters: Vec<Filter> },
    Or { filters: Vec<Filter> },
}

#[derive(Debug, Clone, Deserialize)]
pub struct Comparison<T> {
    key: String,
    value: T,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged)]
pub enum Plain {
    Flag(bool),
    Number(f64),
    Text(String),
}

impl Plain {
    /// How an attribute stands to this, if it is there and is of the same type.
    fn order_of(&self, attribute: Option<&Value>) -> Option<Ordering> {
        match self {
            Self::Flag(flag) => Some(attribute?.as_bool()?.cmp(flag)),
            Self::Number(number) => attribute?.as_f64()?.partial_cmp(number),
            Self::Text(text) => Some(attribute?.as_str()?.cmp(text)),
        }
    }
}

impl Filter {
    /// How many comparisons it makes at most, for each file.
    pub fn size(&self) -> usize {
        match self {
            Self::In(among) | Self::Nin(among) => among.value.len(),
            Self::And { filters } | Self::Or { filters } => 1 + filters.iter().map(Self::size).sum::<usize>(),
            _ => 1,
        }
    }

    /// A file that lacks an attribute passes only `ne` and `nin` on it.
    pub fn passes(&self, attributes: &Attributes) -> bool {
        let is = |it: &Comparison<Plain>, holds: fn(Ordering) -> bool| {
            it.value.order_of(attributes.get(&it.key)).is_some_and(holds)
        };
        let is_among = |it: &Comparison<Vec<Plain>>| {
            let own = attributes.get(&it.key);
            it.value.iter().any(|value| value.order_of(own) == Some(Ordering::Equal))
        };
        match self {
            Self::Eq(it) => is(it, Ordering::is_eq),
            Self::Ne(it) => !is(it, Ordering::is_eq),
            Self::Gt(it) => is(it, Ordering::is_gt),
            Self::Gte(it) => is(it, Ordering::is_ge),
            Self::Lt(it) => is(it, Ordering::is_lt),
            Self::Lte(it) => is(it, Ordering::is_le),
            Self::In(it) => is_among(it),
            Self::Nin(it) => !is_among(it),
            Self::And { filters } => filters.iter().all(|it| it.passes(attributes)),
            Self::Or { filters } => filters.iter().any(|it| it.passes(attributes)),
        }
    }
}
