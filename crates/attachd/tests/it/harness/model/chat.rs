//! Chat Completions, by OpenAI's reference. A model named `deepseek…` keeps DeepSeek's rule for thinking too,
//! `mistral…` Mistral's for the order of roles, and `five-images` vLLM's limit.

use super::{wire::*, *};

pub(super) struct Chat;

const FIELDS: &str = "model messages stream stream_options tools tool_choice parallel_tool_calls max_tokens \
    max_completion_tokens reasoning_effort response_format stop temperature top_p seed presence_penalty \
    frequency_penalty logit_bias prediction store metadata user safety_identifier prompt_cache_key service_tier \
    verbosity";

pub(super) fn is_reasoner(exchange: &Exchange) -> bool {
    ["gpt-5", "gpt-6"].iter().any(|family| exchange.model().contains(family))
}

pub(super) fn check_marks(exchange: &Exchange) -> Checked {
    let marks = exchange.body.to_string().matches("\"prompt_cache_breakpoint\"").count();
    let is_taken = marks == 0 || exchange.model().contains("gpt-6");
    require(is_taken, "prompt_cache_breakpoint is not supported on this model")?;
    require(marks <= 4, "At most 4 cache breakpoints may be set.")
}

fn check_settings(exchange: &Exchange) -> Checked {
    let (body, has_tools) = (&exchange.body, !list(&exchange.body["tools"]).is_empty());
    if exchange.model().contains("gpt-") {
        only_fields(body, FIELDS, "Unknown parameter: 'NAME'.")?;
    }
    require(has_tools || !exchange.has("tools"), "Invalid 'tools': empty array.")?;
    for setting in ["tool_choice", "parallel_tool_calls"] {
        require(
            has_tools || !exchange.has(setting),
            format!("'{setting}' is only allowed when 'tools' are specified."),
        )?;
    }
    require(
        !(is_reasoner(exchange) && exchange.has("max_tokens")),
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    )?;
    require(
        !(exchange.model().contains("gpt-6") && has_tools && body["reasoning_effort"] != "none"),
        "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. \
         Please use /v1/responses instead.",
    )?;
    require(list(&body["tools"]).iter().all(|tool| is_name(&tool["function"]["name"])), "Invalid function name.")?;
    check_marks(exchange)
}

fn check_messages(exchange: &Exchange) -> Checked {
    let mut unanswered: Vec<&Value> = Vec::new();
    let roles = list(&exchange.body["messages"]).windows(2).map(|pair| [&pair[0]["role"], &pair[1]["role"]]);
    let is_refused = exchange.model().starts_with("mistral") && roles.into_iter().any(|pair| pair == ["tool", "user"]);
    require(!is_refused, "Unexpected role 'user' after role 'tool'")?;
    let is_too_many = exchange.model() == "five-images" && exchange.body.to_string().matches("data:image/").count() > 5;
    require(!is_too_many, "At most 5 image(s) may be provided in one prompt.")?;
    for message in list(&exchange.body["messages"]) {
        if message["role"] == "tool" {
            let call = unanswered.iter().position(|id| **id == message["tool_call_id"]);
            unanswered.remove(call.ok_or("A message with role 'tool' must answer a preceding 'tool_calls'.")?);
            continue;
        }
        require(unanswered.is_empty(), "Each tool_call_id must be followed by a tool message.")?;
        unanswered = list(&message["tool_calls"]).iter().map(|call| &call["id"]).collect();
        require(unanswered.iter().all(|id| str_of(id).len() <= 40), "Invalid 'tool_calls[0].id': string too long.")?;
        let needs_thinking = exchange.model().starts_with("deepseek") && !unanswered.is_empty();
        require(
            !needs_thinking || message["reasoning_content"].is_string(),
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        )?;
    }
    require(unanswered.is_empty(), "Each tool_call_id must be followed by a tool message.")
}

fn error(status: u16, kind: &str, code: Option<&str>, message: &str) -> Served {
    Served::json(status, json!({"error": {"message": message, "type": kind, "param": null, "code": code}}))
}

impl Wire for Chat {
    fn name(&self) -> &'static str {
        "chat"
    }

    fn check(&self, exchange: &Exchange) -> Checked {
        require(!list(&exchange.body["messages"]).is_empty(), "Invalid 'messages': empty array.")?;
        check_settings(exchange)?;
        check_messages(exchange)
    }

    fn generate(&self, exchange: &Exchange, generation: &Generation) -> Served {
        let head = json!({"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m"});
        let chunk = |fields: Value| sse(merged(head.clone(), fields));
        let delta = |delta: Value| chunk(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}));
        let mut frames = vec![delta(json!({"role": "assistant", "content": ""}))];
        if generation.thinks() && exchange.model().starts_with("deepseek") {
            frames.extend(THOUGHT.split_inclusive(' ').map(|word| delta(json!({"reasoning_content": word}))));
        }
        let field = if generation.end == End::Refused { "refusal" } else { "content" };
        frames.extend(generation.words().map(|word| delta(json!({field: word}))));
        for (index, (id, name, arguments)) in generation.calls("call").into_iter().enumerate() {
            let function = json!({"name": name, "arguments": ""});
            frames.push(delta(
                json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}),
            ));
            let more = |piece| delta(json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}));
            frames.extend(halves(arguments).map(more));
        }
        let closing = |reason: &str| {
            vec![
                chunk(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})),
                chunk(
                    json!({"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 2, "total_tokens": 13}}),
                ),
                b"data: [DONE]\n\n".to_vec(),
            ]
        };
        frames.extend(match generation.end {
            End::Natural if generation.thinks() => closing("tool_calls"),
            End::Natural | End::Refused => closing("stop"),
            End::Sequence => unreachable!("OpenAI does not tell"),
            End::Length => closing("length"),
            End::Filtered => closing("content_filter"),
            End::Malformed => closing("error"),
            End::Overloaded => vec![sse(json!({"error": {"message": "Overloaded", "type": "server_error"}}))],
            End::Cut => Vec::new(),
        });
        generation.stream("text/event-stream", frames, matches!(generation.end, End::Malformed | End::Overloaded))
    }

    fn fail(&self, status: u16, message: &str) -> Served {
        error(status, if status < 500 { "invalid_request_error" } else { "server_error" }, None, message)
    }

    fn trouble(&self, trouble: Trouble) -> Served {
        let invalid = |status, code, message| error(status, "invalid_request_error", Some(code), message);
        match trouble {
            Trouble::BadKey => invalid(401, "invalid_api_key", "Incorrect API key provided: sk-mock-******-key."),
            Trouble::Denied => invalid(403, "unsupported_country_region_territory", "Country not supported"),
            Trouble::NoCredit => {
                error(429, "insufficient_quota", Some("insufficient_quota"), "You exceeded your current quota.")
            }
            Trouble::RateLimit(seconds) => error(429, "requests", Some("rate_limit_exceeded"), "Rate limit reached.")
                .with_header("retry-after-ms", seconds * 1000),
            Trouble::TooLong => invalid(400, "context_length_exceeded", "Your input is more than this model takes."),
            Trouble::Retired => invalid(404, "model_not_found", "The model does not exist."),
        }
    }

    fn describe(&self, exchange: &Exchange) -> Served {
        let Some((_, id)) = exchange.path.split_once("/models/") else { return self.fail(404, "Invalid URL") };
        let day = id.contains("ending").then_some(LAST_DAY).or(id.contains("ended").then_some("2020-01-01"));
        Served::json(
            200,
            json!({"id": id, "object": "model", "created": 1, "owned_by": "system", "shutdown_date": day}),
        )
    }
}
