//! The scanner and the base64 decoder that every JSON body goes through. The first byte is the size of its chunks.
#![no_main]

#[path = "../../../crates/attachd/src/api/scanning.rs"]
#[allow(dead_code)]
mod scanning;

use scanning::{Decoder, Scanner};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&size, json)) = input.split_first() else { return };
    let size = usize::from(size) + 1;
    let mut scanner = Scanner::default();
    for start in (0..json.len()).step_by(size) {
        let so_far = &json[..json.len().min(start + size)];
        scanner.scan(so_far, start);
        if let Some(inline) = scanner.inline_file(so_far, 4) {
            return check(&json[inline.data_at..], size);
        }
    }
});

/// What is taken as a file must be what a JSON parser and then a base64 decoder make of the string.
fn check(rest: &[u8], size: usize) {
    let mut decoder = Decoder::default();
    let mut file = Vec::new();
    for chunk in rest.chunks(size) {
        let has_ended = decoder.take(chunk).is_some();
        file.extend(decoder.decoded(has_ended));
        if has_ended {
            break;
        }
    }
    let quoted = [b"\"", rest].concat();
    let string = serde_json::Deserializer::from_slice(&quoted).into_iter::<String>().next();
    let expected = string.and_then(Result::ok).and_then(|it| base64_simd::forgiving_decode_to_vec(it.as_bytes()).ok());
    if let Some(expected) = expected.filter(|_| decoder.is_sound) {
        assert_eq!(file, expected);
    }
}
