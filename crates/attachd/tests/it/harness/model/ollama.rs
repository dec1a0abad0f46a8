//! Ollama's own API, by its reference and its server's types.

use super::{wire::*, *};

pub(super) struct Ollama;

impl Wire for Ollama {
    fn name(&self) -> &'static str {
        "ollama"
    }

    fn check(&self, exchange: &Exchange) -> Checked {
        let body = &exchange.body;
        for message in list(&body["messages"]) {
            require(message["content"].is_string(), "json: cannot unmarshal into messages.content of type string")?;
            let has_objects = list(&message["tool_calls"]).iter().all(|call| call["function"]["arguments"].is_object());
            require(has_objects, "json: cannot unmarshal into tool_calls.function.arguments")?;
            let count = list(&message["images"]).len();
            let is_too_many = exchange.model().contains("llama3.2-vision") && count > 1;
            require(!is_too_many, "this model only supports one image while more than one image requested")?;
            let is_bare = |image: &Value| !str_of(image).starts_with("data:");
            require(list(&message["images"]).iter().all(is_bare), "illegal base64 data at input byte 4")?;
        }
        let is_level = body["think"].as_str().is_none_or(|level| ["low", "medium", "high"].contains(&level));
        require(is_level, "invalid think value")?;
        let format = &body["format"];
        require(format.is_null() || format.is_object() || format == "json", "invalid format")
    }

    fn generate(&self, _: &Exchange, generation: &Generation) -> Served {
        let line = |fields: Value| {
            let empty = json!({"model": "m", "message": {"role": "assistant", "content": ""}, "done": false});
            format!("{}\n", merged(empty, fields)).into_bytes()
        };
        let mut frames = Vec::new();
        if generation.thinks() {
            frames.extend(THOUGHT.split_inclusive(' ').map(|word| line(json!({"message": {"thinking": word}}))));
        }
        frames.extend(generation.words().map(|word| line(json!({"message": {"content": word}}))));
        for (id, name, arguments) in generation.calls("call") {
            let call = json!({"id": id, "function": {"name": name, "arguments": arguments}});
            frames.push(line(json!({"message": {"tool_calls": [call]}})));
        }
        let closing =
            |reason| line(json!({"done": true, "done_reason": reason, "prompt_eval_count": 11, "eval_count": 2}));
        let error = |message: &str| format!("{}\n", json!({"error": message})).into_bytes();
        frames.push(match generation.end {
            End::Natural => closing("stop"),
            End::Sequence => closing("stop"),
            End::Length => closing("length"),
            End::Filtered | End::Refused => unreachable!("Ollama has no filter"),
            End::Malformed => error("error parsing tool call"),
            End::Overloaded => error("Overloaded"),
            End::Cut => Vec::new(),
        });
        generation.stream("application/x-ndjson", frames, matches!(generation.end, End::Malformed | End::Overloaded))
    }

    fn fail(&self, status: u16, message: &str) -> Served {
        Served::json(status, json!({"error": message}))
    }

    /// The first four come from Ollama's cloud.
    fn trouble(&self, trouble: Trouble) -> Served {
        match trouble {
            Trouble::BadKey => self.fail(401, "unauthorized"),
            Trouble::Denied => self.fail(403, "forbidden"),
            Trouble::NoCredit => self.fail(402, "payment required"),
            Trouble::RateLimit(seconds) => self.fail(429, "too many requests").with_header("retry-after", seconds),
            Trouble::TooLong => self.fail(400, "the input length exceeds the context length"),
            Trouble::Retired => self.fail(404, "model 'retired' not found"),
        }
    }

    fn describe(&self, _: &Exchange) -> Served {
        Served::json(200, json!({"capabilities": ["completion"], "model_info": {"llama.context_length": 8192}}))
    }
}
