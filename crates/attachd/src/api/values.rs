//! Bounding the tree that some JSON would become, before it is parsed. Two bytes of it can take a hundred.

use attachd_core::{Error, ErrorKind, Result};

/// What a byte of text, and a key or a value, come to when they are parsed and passed on.
pub(super) const COST_OF_BYTE: u64 = 5;
pub(super) const COST_OF_TOKEN: u64 = 250;
/// Shorter JSON is parsed at once, on the thread that has it.
pub(super) const QUICK_BYTES: usize = 64 << 10;
/// serde_json parses the string under this key as JSON too, whose values nothing has counted.
const RESERVED_KEY: &str = "$serde_json::private::RawValue";
/// Of an escape such as `\u0024`.
const MOST_BYTES_A_LETTER: usize = 6;

/// Refuses JSON with more than about `most` values.
pub(super) fn check(json: &[u8], most: usize) -> Result<()> {
    // Most bodies have too few of these bytes, even inside their strings, and that is quick to see.
    let may_be_over = memchr::memchr3_iter(b',', b'[', b'{', json).nth(most).is_some();
    if may_be_over && attachd_agent::count_values(json) > most {
        return Err(Error::new(ErrorKind::PayloadTooLarge, format!("The JSON may have at most {most} values.")));
    }
    if memchr::memchr_iter(b'{', json).any(|at| begins_with_reserved_key(json[at + 1..].trim_ascii_start())) {
        return Err(Error::invalid(format!("The JSON may not have the key {RESERVED_KEY}.")));
    }
    Ok(())
}

fn begins_with_reserved_key(object: &[u8]) -> bool {
    if !matches!(object, [b'"', b'$' | b'\\', ..]) {
        return false;
    }
    let start = &object[..object.len().min(RESERVED_KEY.len() * MOST_BYTES_A_LETTER + 2)];
    let key = serde_json::Deserializer::from_slice(start).into_iter::<String>().next();
    matches!(key, Some(Ok(key)) if key == RESERVED_KEY)
}
