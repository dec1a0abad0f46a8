//! The large parts of a request that are only passed on. They are taken out before it is parsed, and stay text.

use std::{ops::Range, sync::Arc};

use attachd_agent::Passed;
use attachd_core::{Error, Result};
use serde_json::value::RawValue;

/// The only key of the object that stands for a part, with the part's number.
const STAND_IN: &str = "passed_on_by_attachd";

#[derive(Default)]
pub(super) struct Lifted(Vec<Option<Arc<RawValue>>>);

impl Lifted {
    /// Gives `json` with a stand-in for each of `parts`, which are in order and apart.
    pub(super) fn out_of(json: Vec<u8>, parts: &[Range<usize>]) -> Result<(Vec<u8>, Self)> {
        if parts.is_empty() {
            return Ok((json, Self::default()));
        }
        let (mut rest, mut texts, mut copied) = (Vec::new(), Vec::new(), 0);
        for (number, part) in parts.iter().enumerate() {
            rest.extend(&json[copied..part.start]);
            rest.extend(format!(r#"{{"{STAND_IN}":{number}}}"#).bytes());
            copied = part.end;
            let text: Box<RawValue> = serde_json::from_slice(&json[part.clone()]).map_err(|error| {
                Error::invalid(format!("The request's JSON is wrong in a schema or setting: {error}"))
            })?;
            texts.push(Some(text.into()));
        }
        rest.extend(&json[copied..]);
        Ok((rest, Self(texts)))
    }

    /// Puts a part in the place of its stand-in. Each is put back once, so that no caller can multiply it.
    pub(super) fn put_back(&mut self, place: &mut Passed) {
        let number = place.tree().and_then(|tree| tree.get(STAND_IN)?.as_u64());
        if let Some(text) = number.and_then(|number| self.0.get_mut(number as usize)?.take()) {
            *place = Passed::Text(text);
        }
    }
}
