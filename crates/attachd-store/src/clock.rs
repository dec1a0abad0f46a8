//! Times as the catalog keeps them, and the keys that are made from them.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    time::Duration,
};

use jiff::Timestamp;

const TID_ALPHABET: &[u8; 32] = b"234567abcdefghijklmnopqrstuvwxyz";

/// Microseconds since 1970. No two calls in a process give the same.
pub fn now() -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let wall = Timestamp::now().as_microsecond();
    LAST.update(Ordering::Relaxed, Ordering::Relaxed, |last| wall.max(last + 1)).saturating_add(1).max(wall)
}

/// The time that long ago.
pub fn ago(span: Duration) -> i64 {
    now().saturating_sub(micros(span))
}

/// The time that long from now.
pub fn after(span: Duration) -> i64 {
    now().saturating_add(micros(span))
}

fn micros(span: Duration) -> i64 {
    span.as_micros().try_into().unwrap_or(i64::MAX)
}

/// A time in whole seconds since 1970.
pub fn seconds(time: i64) -> i64 {
    time / 1_000_000
}

/// A time in RFC 3339, to the millisecond.
pub fn rfc3339(time: i64) -> String {
    format!("{:.3}", Timestamp::from_microsecond(time).unwrap_or_default())
}

/// A new atproto timestamp key. It sorts after `previous`, even if another node's clock made that.
pub fn tid(previous: Option<&str>) -> String {
    let time = now().max(previous.map_or(0, time_of) + 1);
    spelled((time as u64) << 10 | rand::random_range(0..1024))
}

/// The first timestamp key of a time in RFC 3339.
pub fn tid_at(time: &str) -> Option<String> {
    Some(spelled(u64::try_from(time.parse::<Timestamp>().ok()?.as_microsecond()).ok()? << 10))
}

/// When a key that begins with a timestamp key was made.
pub fn time_of(key: &str) -> i64 {
    let digit = |byte: u8| TID_ALPHABET.iter().position(|&known| known == byte).unwrap_or(0) as u64;
    (key.bytes().take(13).fold(0u64, |sum, byte| sum << 5 | digit(byte)) >> 10) as i64
}

fn spelled(tid: u64) -> String {
    (0..13).rev().map(|place| TID_ALPHABET[(tid >> (5 * place)) as usize & 31] as char).collect()
}

/// Whether this has the form of a key from [`tid`].
pub fn is_tid(key: &str) -> bool {
    key.len() == 13 && key.bytes().all(|byte| TID_ALPHABET.contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_sorts_after_one_from_a_clock_that_runs_ahead() {
        assert!(tid(None).starts_with('3'));
        assert!(tid(Some("7222222222222.r1")).as_str() > "7222222222222.r1");
    }
}
