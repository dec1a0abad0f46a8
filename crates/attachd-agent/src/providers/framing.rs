//! A response's body as frames, in linear time and bounded memory.

use std::io;

use aws_smithy_eventstream::{
    frame::{DecodedFrame, MessageFrameDecoder},
    smithy::parse_response_headers,
};
use bytes::{Bytes, BytesMut};
use futures::{Stream, StreamExt, TryStreamExt, stream::BoxStream};
use serde::de::DeserializeOwned;
use tokio_util::{
    codec::{Decoder, FramedRead, LinesCodec, LinesCodecError},
    io::StreamReader,
};

use super::Fault;
use crate::count_values;

const MAX_FRAME_BYTES: usize = 16 << 20;
const MAX_FRAME_VALUES: usize = 100_000;
const TOO_LARGE: &str = "one event of over 16 MiB";

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Frame {
    /// The kind of event, where the framing has a place for it.
    pub(super) name: String,
    pub(crate) data: Vec<u8>,
}

impl Frame {
    /// Parsed, three bytes of JSON can take a hundred.
    fn within_limit(self) -> Result<Self, Fault> {
        if self.data.len() > MAX_FRAME_VALUES && count_values(&self.data) > MAX_FRAME_VALUES {
            return Err(Fault::TooLarge("one event of over 100,000 values"));
        }
        Ok(self)
    }
}

pub(crate) type Frames = BoxStream<'static, Result<Frame, Fault>>;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Framing {
    ServerSentEvents,
    JsonLines,
    AwsEventStream,
}

impl Framing {
    pub(crate) fn frames(self, response: reqwest::Response) -> Frames {
        let frames = self.split(response.bytes_stream().map_err(io::Error::other));
        frames.map(|frame| frame.and_then(Frame::within_limit)).boxed()
    }

    fn split(self, body: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Frames {
        let (reader, lines) = (StreamReader::new(body), LinesCodec::new_with_max_length(MAX_FRAME_BYTES));
        match self {
            Self::ServerSentEvents => FramedRead::new(reader, Events { lines, frame: Frame::default() }).boxed(),
            Self::JsonLines => {
                let frames = FramedRead::new(reader, lines).map_err(Fault::from);
                let frames = frames.try_filter(|line| std::future::ready(!line.trim_start().is_empty()));
                frames.map_ok(|line| Frame { name: String::new(), data: line.into_bytes() }).boxed()
            }
            Self::AwsEventStream => FramedRead::new(reader, AwsEvents::default()).boxed(),
        }
    }
}

/// Server-sent events. The crates that parse them keep no limit, or scan a long line again for each piece of it.
struct Events {
    lines: LinesCodec,
    frame: Frame,
}

impl Events {
    /// Takes a line, and gives the frame that it ends.
    fn add(&mut self, line: &str) -> Result<Option<Frame>, Fault> {
        let line = line.trim_start_matches('\u{feff}');
        let data = match line.split_once(':') {
            _ if line.is_empty() => return Ok(self.take()),
            Some(("event", name)) => {
                name.trim().clone_into(&mut self.frame.name);
                return Ok(None);
            }
            Some(("data", data)) => data.strip_prefix(' ').unwrap_or(data),
            // A comment, or a field that means nothing here.
            Some((name, _)) if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) => {
                return Ok(None);
            }
            // Gemini ends a stream that fails with bare JSON, and some servers ignore `stream`.
            _ => line,
        };
        if self.frame.data.len() + data.len() > MAX_FRAME_BYTES {
            return Err(Fault::TooLarge(TOO_LARGE));
        }
        if !self.frame.data.is_empty() {
            self.frame.data.push(b'\n');
        }
        self.frame.data.extend(data.as_bytes());
        Ok(None)
    }

    fn take(&mut self) -> Option<Frame> {
        Some(std::mem::take(&mut self.frame)).filter(|frame| !frame.data.trim_ascii().is_empty())
    }
}

impl Decoder for Events {
    type Item = Frame;
    type Error = Fault;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<Frame>, Fault> {
        while let Some(line) = self.lines.decode(buffer)? {
            if let Some(frame) = self.add(&line)? {
                return Ok(Some(frame));
            }
        }
        Ok(None)
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> Result<Option<Frame>, Fault> {
        while let Some(line) = self.lines.decode_eof(buffer)? {
            if let Some(frame) = self.add(&line)? {
                return Ok(Some(frame));
            }
        }
        Ok(self.take())
    }
}

#[derive(Default)]
struct AwsEvents(MessageFrameDecoder);

impl Decoder for AwsEvents {
    type Item = Frame;
    type Error = Fault;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<Frame>, Fault> {
        let message = match self.0.decode_frame(&mut *buffer).map_err(|_| Fault::Unparsable)? {
            DecodedFrame::Complete(message) => message,
            DecodedFrame::Incomplete if buffer.len() > MAX_FRAME_BYTES => return Err(Fault::TooLarge(TOO_LARGE)),
            DecodedFrame::Incomplete => return Ok(None),
        };
        let Ok(headers) = parse_response_headers(&message) else {
            // A message of the type `error` has its cause in headers, and no payload.
            let header = |name: &str| {
                let header = message.headers().iter().find(|header| header.name().as_str() == name)?;
                Some(header.value().as_string().ok()?.as_str())
            };
            let code = header(":error-code").ok_or(Fault::Unparsable)?;
            let body = serde_json::json!({"message": header(":error-message")});
            return Err(Fault::in_stream(&body, Some(code)));
        };
        let name = headers.smithy_type.as_str();
        if headers.message_type.as_str() == "exception" {
            return Err(Fault::in_stream(&parse(message.payload()).unwrap_or_default(), Some(name)));
        }
        Ok(Some(Frame { name: name.to_owned(), data: message.payload().to_vec() }))
    }
}

impl From<LinesCodecError> for Fault {
    fn from(error: LinesCodecError) -> Self {
        match error {
            LinesCodecError::MaxLineLengthExceeded => Self::TooLarge(TOO_LARGE),
            LinesCodecError::Io(error) => error.into(),
        }
    }
}

/// JSON from a provider. The parser's own message is dropped, since it quotes the text.
pub(super) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Fault> {
    serde_json::from_slice(json).map_err(|error| if error.is_eof() { Fault::Broken } else { Fault::Unparsable })
}

/// As much of a body as arrives, up to `most` bytes.
pub(super) async fn start_of_body(mut response: reqwest::Response, most: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < most
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(&chunk[..chunk.len().min(most - body.len())]);
    }
    body
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, stream};
    use proptest::{
        collection::vec,
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    /// The frames of `body`, when it arrives `size` bytes at a time.
    fn split(framing: Framing, body: &[u8], size: usize) -> Result<Vec<Frame>, Fault> {
        let pieces: Vec<_> = body.chunks(size).map(|piece| Ok(Bytes::copy_from_slice(piece))).collect();
        framing.split(stream::iter(pieces)).try_collect().now_or_never().unwrap()
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn events_are_the_same_however_they_are_spelled_and_cut(
            events in vec(("[a-z_.]{0,9}", vec("[a-zé漢{][ -~é漢]{0,20}", 1..4)), 0..6),
            newline in prop::sample::select(&["\n", "\r\n"][..]),
            space in prop::sample::select(&["", " "][..]),
            has_last_newlines: bool,
            size in 1usize..40,
        ) {
            let mut body = String::new();
            for (name, lines) in &events {
                body += &format!(": alive{newline}{newline}event:{space}{name}{newline}id: 7{newline}");
                body.extend(lines.iter().map(|line| format!("data:{space}{line}{newline}")));
                body += newline;
            }
            let body = if has_last_newlines { &body } else { body.trim_end_matches(['\r', '\n']) };
            let frame = |(name, lines): (String, Vec<String>)| Frame { name, data: lines.join("\n").into_bytes() };
            let frames = split(Framing::ServerSentEvents, body.as_bytes(), size).unwrap();
            prop_assert_eq!(frames, events.into_iter().map(frame).collect::<Vec<_>>());
        }

        #[test]
        fn any_bytes_give_the_same_frames_or_fault_however_they_are_cut(body: Vec<u8>, size in 1usize..40) {
            for framing in [Framing::ServerSentEvents, Framing::JsonLines, Framing::AwsEventStream] {
                prop_assert_eq!(split(framing, &body, size).ok(), split(framing, &body, 1000).ok());
            }
        }
    }

    #[test]
    fn many_short_lines_cannot_pass_the_limit_of_one_event() {
        let body = format!("data: {}\n", "x".repeat(1 << 20)).repeat(17);
        assert!(matches!(split(Framing::ServerSentEvents, body.as_bytes(), 1 << 20), Err(Fault::TooLarge(_))));
    }
}
