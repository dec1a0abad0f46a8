//! Pages of lists, by the ids of their items.

use std::cmp::Ordering;

use attachd_core::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::fields::refuse;

const USUAL_LIMIT: usize = 20;
const MAX_LIMIT: usize = 100;

#[derive(Deserialize)]
pub(super) struct Paging {
    limit: Option<usize>,
    order: Option<String>,
    pub(super) after: Option<String>,
    pub(super) before: Option<String>,
    /// A status of files.
    pub(super) filter: Option<String>,
}

impl Paging {
    pub(super) fn limit(&self) -> Result<usize> {
        let limit = Some(self.limit.unwrap_or(USUAL_LIMIT)).filter(|limit| (1..=MAX_LIMIT).contains(limit));
        limit.ok_or_else(|| refuse("limit", format!("must be from 1 to {MAX_LIMIT}.")))
    }

    pub(super) fn is_newest_first(&self) -> Result<bool> {
        match self.order.as_deref() {
            None | Some("desc") => Ok(true),
            Some("asc") => Ok(false),
            Some(_) => Err(refuse("order", "must be asc or desc.")),
        }
    }

    /// [`Self::of_all`] for a list whose ids sort by their time. The id of a deleted item still marks its place.
    pub(super) fn of_sorted<T>(&self, mut all: Vec<T>, id_of: impl Fn(&T) -> &str) -> Result<(Vec<T>, bool)> {
        let onward = if self.is_newest_first()? { Ordering::Less } else { Ordering::Greater };
        let is_past =
            |it: &T, mark: &Option<String>, way| mark.as_deref().is_none_or(|mark| id_of(it).cmp(mark) == way);
        all.retain(|it| is_past(it, &self.after, onward) && is_past(it, &self.before, onward.reverse()));
        if !self.is_newest_first()? {
            all.reverse();
        }
        self.cut(all)
    }

    /// The page, of a whole list that has the newest first, and whether there are more beyond it.
    pub(super) fn of_all<T>(&self, mut all: Vec<T>, id_of: impl Fn(&T) -> &str) -> Result<(Vec<T>, bool)> {
        if !self.is_newest_first()? {
            all.reverse();
        }
        let place = |field: &str, id: &str| {
            all.iter().position(|it| id_of(it) == id).ok_or_else(|| refuse(field, "there is no such item."))
        };
        let start = self.after.as_ref().map(|id| place("after", id)).transpose()?.map_or(0, |last| last + 1);
        let end = self.before.as_ref().map(|id| place("before", id)).transpose()?.unwrap_or(all.len()).max(start);
        self.cut(all.drain(start..end).collect())
    }

    /// The page, of all that lie between the marks.
    fn cut<T>(&self, mut between: Vec<T>) -> Result<(Vec<T>, bool)> {
        let (limit, count) = (self.limit()?, between.len());
        let goes_back = self.before.is_some() && self.after.is_none();
        let page = if goes_back { count.saturating_sub(limit)..count } else { 0..count.min(limit) };
        Ok((between.drain(page).collect(), count > limit))
    }
}

pub(super) fn page(data: Vec<Value>, has_more: bool) -> Value {
    let [first_id, last_id] = [data.first(), data.last()].map(|item| item.map(|item| &item["id"]));
    json!({"object": "list", "first_id": first_id, "last_id": last_id, "has_more": has_more, "data": data})
}
