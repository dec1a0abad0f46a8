//! Anthropic's Messages API, by its reference and its guides to thinking and to migration.
//!
//! A model with `-4-5` in its name keeps that generation's rules, and any other the newest.

use super::{wire::*, *};

pub(super) struct Anthropic;

const FIELDS: &str =
    "model stream max_tokens system tools tool_choice messages thinking output_config temperature top_p stop_sequences";
pub(super) const UNBOUND: &str =
    "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

/// The settings that Bedrock passes on to the same models.
pub(super) struct Settings<'a> {
    pub(super) has_temperature: bool,
    pub(super) has_top_p: bool,
    pub(super) forces_a_call: bool,
    pub(super) has_effort: bool,
    pub(super) thinking: &'a Value,
    pub(super) max_tokens: &'a Value,
    pub(super) ends_with_assistant: bool,
}

impl Settings<'_> {
    pub(super) fn check(&self, exchange: &Exchange) -> Checked {
        if !exchange.model().contains("-4-5") {
            let is_haiku = exchange.model().contains("haiku-5-5");
            let off = if is_haiku { "disabled" } else { "between_tools" };
            let may_be_off = self.thinking["type"] == off && !exchange.model().contains("opus");
            require(!self.has_temperature, "`temperature` is deprecated for this model.")?;
            require(!self.has_top_p, "`top_p` is deprecated for this model.")?;
            require(
                is_haiku || !self.forces_a_call,
                "tool_choice: type \"tool\" and \"any\" are not supported for this model.",
            )?;
            require(
                self.thinking.is_null() || self.thinking["type"] == "adaptive" || may_be_off,
                "thinking.type is not supported.",
            )?;
            return require(!self.ends_with_assistant, "This model does not support assistant message prefill.");
        }
        require(!(self.has_temperature && self.has_top_p), "`temperature` and `top_p` cannot both be specified.")?;
        require(!self.has_effort && self.thinking["type"] != "adaptive", "This model does not support effort.")?;
        let Some(budget) = self.thinking["budget_tokens"].as_u64() else { return Ok(()) };
        require(budget >= 1024, "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024")?;
        require(Some(budget) < self.max_tokens.as_u64(), "`max_tokens` must be greater than `budget_tokens`.")?;
        require(!self.has_temperature, "`temperature` may only be set to 1 when thinking is enabled.")?;
        require(!self.forces_a_call, "Thinking may not be enabled when tool_choice forces tool use.")
    }
}

/// By the guide to structured outputs.
pub(super) fn check_schema(schema: &Value) -> Checked {
    for keyword in ["minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems", "oneOf"] {
        require(schema.get(keyword).is_none(), format!("The property '{keyword}' is not supported"))?;
    }
    require(schema["minItems"].as_u64() < Some(2), "'minItems' values other than 0 or 1 are not supported")?;
    let is_closed = schema["type"] != "object" || schema["additionalProperties"] == false;
    require(is_closed, "For 'object' type, 'additionalProperties' must be explicitly set to false")?;
    let named =
        ["properties", "$defs"].into_iter().filter_map(|key| schema[key].as_object()).flat_map(|it| it.values());
    named.chain(list(&schema["anyOf"])).chain(schema.get("items")).try_for_each(check_schema)
}

/// The signature of thinking that follows the first `count` messages.
fn signature_after(body: &Value, count: usize) -> String {
    signature(json!([body["system"], body["tools"], list(&body["messages"])[..count]]))
}

fn ids<'a>(message: &'a Value, kind: &str, field: &str) -> Vec<&'a Value> {
    list(&message["content"]).iter().filter(|block| block["type"] == kind).map(|block| &block[field]).collect()
}

fn check_messages(body: &Value) -> Checked {
    let messages = list(&body["messages"]);
    let mut all_ids = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        require(!list(&message["content"]).is_empty(), "all messages must have non-empty content")?;
        let (calls, next) = (ids(message, "tool_use", "id"), &body["messages"][index + 1]);
        let is_answered = calls == ids(next, "tool_result", "tool_use_id");
        require(is_answered, "`tool_use` ids were found without `tool_result` blocks immediately after")?;
        for block in list(&message["content"]) {
            match str_of(&block["type"]) {
                "text" => require(!is_blank(&block["text"]), "text content blocks must contain non-whitespace text")?,
                "thinking" => {
                    let is_bound = block["thinking"] == THOUGHT && block["signature"] == signature_after(body, index);
                    require(is_bound, UNBOUND)?;
                }
                "tool_use" => {
                    require(is_name(&block["id"]), "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")?;
                    require(!all_ids.contains(&&block["id"]), "`tool_use` ids must be unique")?;
                    require(block["input"].is_object(), "tool_use.input: Input should be a valid dictionary")?;
                    all_ids.push(&block["id"]);
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn error_body(kind: &str, message: &str) -> Value {
    json!({"type": "error", "error": {"type": kind, "message": message}})
}

fn block(index: usize, start: Value, deltas: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut events = vec![json!({"type": "content_block_start", "index": index, "content_block": start})];
    events
        .extend(deltas.into_iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
    events.push(json!({"type": "content_block_stop", "index": index}));
    events
}

impl Wire for Anthropic {
    fn name(&self) -> &'static str {
        "anthropic"
    }

    fn check(&self, exchange: &Exchange) -> Checked {
        let body = &exchange.body;
        require(exchange.header("anthropic-version").is_some(), "anthropic-version: header is required")?;
        only_fields(body, FIELDS, "NAME: Extra inputs are not permitted")?;
        require(body["max_tokens"].as_u64() > Some(0), "max_tokens: Field required")?;
        require(!exchange.has("system") || !is_blank(&body["system"]), "system: text must be non-empty")?;
        require(exchange.has("tools") || !exchange.has("tool_choice"), "tool_choice may only be given with tools")?;
        require(body.to_string().matches("\"cache_control\"").count() <= 4, "A maximum of 4 cache marks may be given")?;
        for tool in list(&body["tools"]) {
            require(is_name(&tool["name"]) && tool["input_schema"]["type"] == "object", "tools.0.custom: invalid")?;
            (tool["strict"] == true).then(|| check_schema(&tool["input_schema"])).transpose()?;
        }
        check_schema(&body["output_config"]["format"]["schema"])?;
        let settings = Settings {
            has_temperature: exchange.has("temperature"),
            has_top_p: exchange.has("top_p"),
            forces_a_call: matches!(body["tool_choice"]["type"].as_str(), Some("any" | "tool")),
            has_effort: body["output_config"]["effort"].is_string(),
            thinking: &body["thinking"],
            max_tokens: &body["max_tokens"],
            ends_with_assistant: list(&body["messages"]).last().is_some_and(|last| last["role"] == "assistant"),
        };
        settings.check(exchange)?;
        check_messages(body)
    }

    fn generate(&self, exchange: &Exchange, generation: &Generation) -> Served {
        let mut blocks = Vec::new();
        if generation.thinks() {
            let signature = signature_after(&exchange.body, list(&exchange.body["messages"]).len());
            let words = THOUGHT.split_inclusive(' ').map(|word| json!({"type": "thinking_delta", "thinking": word}));
            let deltas = words.chain([json!({"type": "signature_delta", "signature": signature})]);
            blocks.push(block(0, json!({"type": "thinking", "thinking": "", "signature": ""}), deltas));
        }
        if !generation.text.is_empty() {
            let deltas = generation.words().map(|word| json!({"type": "text_delta", "text": word}));
            blocks.push(block(blocks.len(), json!({"type": "text", "text": ""}), deltas));
        }
        for (id, name, arguments) in generation.calls("toolu") {
            let deltas = halves(arguments).map(|piece| json!({"type": "input_json_delta", "partial_json": piece}));
            blocks.push(block(blocks.len(), json!({"type": "tool_use", "id": id, "name": name, "input": {}}), deltas));
        }
        let message = json!({
            "id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": [],
            "usage": {"input_tokens": 7, "cache_read_input_tokens": 4, "output_tokens": 0},
        });
        let mut events = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
        events.extend(blocks.concat());
        let closing = |reason: &str| {
            let ending =
                json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 2}});
            vec![ending, json!({"type": "message_stop"})]
        };
        events.extend(match generation.end {
            End::Natural => closing(if generation.thinks() { "tool_use" } else { "end_turn" }),
            End::Sequence => {
                let mut events = closing("stop_sequence");
                events[0]["delta"]["stop_sequence"] = exchange.body["stop_sequences"][0].clone();
                events
            }
            End::Length => closing("max_tokens"),
            End::Filtered | End::Refused => closing("refusal"),
            End::Malformed => closing("schema_enforcement_failed"),
            End::Overloaded => vec![error_body("overloaded_error", "Overloaded")],
            End::Cut => Vec::new(),
        });
        generation.stream("text/event-stream", events.into_iter().map(sse).collect(), generation.end == End::Overloaded)
    }

    fn fail(&self, status: u16, message: &str) -> Served {
        Served::json(status, error_body(if status < 500 { "invalid_request_error" } else { "api_error" }, message))
    }

    fn trouble(&self, trouble: Trouble) -> Served {
        let error = |status, kind, message| Served::json(status, error_body(kind, message));
        match trouble {
            Trouble::BadKey => error(401, "authentication_error", "invalid x-api-key"),
            Trouble::Denied => error(403, "permission_error", "Your API key does not have permission to use this."),
            Trouble::NoCredit => self.fail(400, "Your credit balance is too low to access the Anthropic API."),
            Trouble::RateLimit(seconds) => {
                error(429, "rate_limit_error", "This would exceed your rate limit.").with_header("retry-after", seconds)
            }
            Trouble::TooLong => self.fail(400, "prompt is too long: 210000 tokens > 200000 maximum"),
            Trouble::Retired => error(404, "not_found_error", "model: retired"),
        }
    }

    fn describe(&self, exchange: &Exchange) -> Served {
        let is_ending = exchange.path.contains("ending");
        let about = json!({
            "type": "model", "id": "m", "display_name": "M", "created_at": "2026-01-01T00:00:00Z",
            "lifecycle": if is_ending { "deprecated" } else { "active" },
            "retires_at": is_ending.then(|| format!("{LAST_DAY}T00:00:00Z")),
        });
        Served::json(200, about)
    }
}
