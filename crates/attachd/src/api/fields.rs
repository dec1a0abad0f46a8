//! Reading a request from a tree of values, for the doors whose caller gives the whole history. Clients send many
//! shapes that the schemas do not have, and each refusal must name its field.

use std::sync::Arc;

use attachd_agent::Model;
use attachd_core::{Error, ErrorKind, Result};
use serde_json::{Map, Value};

use crate::account::Account;

/// A 50 MB file in base64, and the messages around it.
pub(super) const MAX_REQUEST_BYTES: u64 = 72_000_000;
pub(super) const MAX_FILES: usize = 500;
/// For messages, tools, and the parts of a message.
pub(super) const MAX_ITEMS: usize = 20_000;

/// A 400 that names the field at fault.
pub(super) fn refuse(field: impl Into<String>, message: impl std::fmt::Display) -> Error {
    let field = field.into();
    Error::invalid(format!("{field}: {message}")).with_field(field)
}

pub(super) fn list<'a>(value: &'a Value, at: &str, most: usize) -> Result<&'a [Value]> {
    match value {
        Value::Null => Ok(&[]),
        Value::Array(list) if list.len() > most => Err(refuse(at, format!("may have at most {most} items."))),
        Value::Array(list) => Ok(list),
        _ => Err(refuse(at, "must be a list.")),
    }
}

pub(super) fn string<'a>(parent: &'a Value, key: &str, at: &str) -> Result<&'a str> {
    parent[key].as_str().ok_or_else(|| refuse(format!("{at}.{key}"), "must be a string."))
}

pub(super) fn flag(value: &Value, at: &str) -> Result<Option<bool>> {
    if value.is_null() || value.is_boolean() { Ok(value.as_bool()) } else { Err(refuse(at, "must be true or false.")) }
}

/// Removes these fields. One that is not there is null.
pub(super) fn take<const N: usize>(body: &mut Map<String, Value>, keys: [&str; N]) -> [Value; N] {
    keys.map(|key| body.shift_remove(key).unwrap_or_default())
}

/// Refuses an object that has any other key with a value.
pub(super) fn only(object: &Value, known: &[&str], at: &str) -> Result<()> {
    let mut given = object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    match given.find(|(key, _)| !known.contains(&key.as_str())) {
        Some((key, _)) => Err(refuse(format!("{at}.{key:.100}"), "this is not supported.")),
        None if object.is_object() || object.is_null() => Ok(()),
        None => Err(refuse(at, "must be an object.")),
    }
}

pub(super) fn model(account: &Account, id: Option<&str>) -> Result<Arc<Model>> {
    let unknown = |error| Error::new(ErrorKind::NotFound, error).with_code("model_not_found").with_field("model");
    account.app.agent.model(id).map_err(unknown)
}
