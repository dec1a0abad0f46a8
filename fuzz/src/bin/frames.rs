//! The gateway's frames, and the bound on their values. The rest of the server is left out, to keep the build short.
#![no_main]
#![allow(dead_code)]

extern crate self as attachd_agent;
extern crate self as attachd_limits;

#[path = "../../../crates/attachd-agent/src/counting.rs"]
mod counting;
#[path = "../../../crates/attachd/src/api/gateway/frames.rs"]
mod frames;
#[path = "../../../crates/attachd/src/api/values.rs"]
mod values;

use counting::count_values;
use serde_json::Value;

struct Allowance;

mod api {
    pub(crate) mod values {
        pub(crate) use crate::values::check;
    }
}

mod outgoing {
    pub struct ServerFrame;

    pub struct Answer {
        pub frame: ServerFrame,
        pub request_id: Option<serde_json::Value>,
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(frame) = frames::Frame::parse(text, Allowance) else { return };
    // The root is not counted, and a chunk without `data` is given a null one.
    assert!(size(&frame.fields) <= count_values(text.as_bytes()) + 2, "the tree is larger than was counted");
    let _ = (frame.text("ref_id"), frame.field::<u64>("offset", ""), frame.answered(outgoing::ServerFrame));
});

fn size(tree: &Value) -> usize {
    1 + match tree {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.values().map(size).sum(),
        _ => 0,
    }
}
