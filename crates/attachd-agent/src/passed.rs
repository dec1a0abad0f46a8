//! JSON that a caller gives and a provider gets: a schema, or a setting that attachd does not interpret.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

pub type PassedFields = BTreeMap<String, Passed>;

#[derive(Debug, Clone, Deserialize)]
#[serde(from = "Value")]
pub enum Passed {
    Tree(Value),
    /// It has too many values to be built into a tree, and goes as it came.
    Text(Arc<RawValue>),
}

impl Passed {
    pub fn tree(&self) -> Option<&Value> {
        match self {
            Self::Tree(tree) => Some(tree),
            Self::Text(_) => None,
        }
    }

    /// With a change that some provider needs. Text is not changed: the provider then says what it lacks.
    pub fn edited(self, edit: impl FnOnce(&mut Value)) -> Self {
        let Self::Tree(mut tree) = self else { return self };
        edit(&mut tree);
        Self::Tree(tree)
    }
}

impl From<Value> for Passed {
    fn from(tree: Value) -> Self {
        Self::Tree(tree)
    }
}

impl Serialize for Passed {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Tree(tree) => tree.serialize(serializer),
            Self::Text(text) => text.as_ref().serialize(serializer),
        }
    }
}

impl fmt::Display for Passed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tree(tree) => tree.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}
