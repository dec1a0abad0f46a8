mod client;
mod model;
mod pds;
mod server;
mod socket;
mod synapse;
mod upstream;

use std::time::Duration;

pub(crate) use attachd_fixtures::{self as fixtures, assert_has, assert_lacks, base64, keep_as_seed, office};
pub(crate) use serde_json::{Value, json};

pub(crate) use self::{client::*, model::*, pds::*, server::*, socket::*, synapse::*, upstream::*};

/// Waits, for 30 seconds at most, until `check` holds.
pub(crate) async fn eventually(what: &str, mut check: impl AsyncFnMut() -> bool) {
    for _ in 0..600 {
        if check().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("never happened: {what}");
}

#[track_caller]
pub(crate) fn str_of(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

/// `over` laid over `base`, object by object.
pub(crate) fn merged(mut base: Value, over: Value) -> Value {
    let (true, Value::Object(keys)) = (base.is_object(), &over) else { return over };
    for (key, value) in keys {
        base[key] = merged(base[key].take(), value.clone());
    }
    base
}
