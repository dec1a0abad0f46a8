//! OpenAI's Responses API, by its reference and its guide to reasoning without storage.

use super::{chat::Chat, wire::*, *};

pub(super) struct Responses;

const FIELDS: &str = "model input instructions stream store include tools tool_choice parallel_tool_calls \
    max_output_tokens reasoning text temperature top_p metadata user safety_identifier prompt_cache_key service_tier";

fn sealed(id: &str) -> String {
    base64(format!("{id} {THOUGHT}"))
}

fn check_settings(exchange: &Exchange) -> Checked {
    let body = &exchange.body;
    only_fields(body, FIELDS, "Unknown parameter: 'NAME'.")?;
    let limit = body["max_output_tokens"].as_u64();
    require(limit.is_none_or(|limit| limit >= 16), "Invalid 'max_output_tokens': integer below minimum value.")?;
    let is_reasoner = chat::is_reasoner(exchange);
    require(is_reasoner || !exchange.has("include"), "Encrypted content is not supported with this model.")?;
    let reasons = is_reasoner && body["reasoning"]["effort"] != "none";
    require(!(reasons && exchange.has("temperature")), "Unsupported parameter: 'temperature' is not supported.")?;
    for tool in list(&body["tools"]) {
        require(is_name(&tool["name"]), "Missing required parameter: 'tools[0].name'.")?;
        let is_closed = tool["parameters"]["additionalProperties"] == false;
        require(tool["strict"] == false || is_closed, "'additionalProperties' is required to be supplied and false.")?;
    }
    chat::check_marks(exchange)
}

fn check_input(input: &[Value]) -> Checked {
    let has = |field: &str, value: &str, kind: &str| input.iter().any(|it| it[field] == value && it["type"] == kind);
    for item in input {
        let (id, call_id) = (item["id"].as_str().unwrap_or_default(), item["call_id"].as_str().unwrap_or_default());
        match str_of(&item["type"]) {
            "reasoning" if item["encrypted_content"].is_null() => {
                return Err(format!("Item with id '{id}' not found. Items are not persisted when `store` is false."));
            }
            "reasoning" => require(item["encrypted_content"] == sealed(id), "The encrypted content is not valid.")?,
            "function_call" => {
                let reasoning = id.replace("fc_call", "rs").replace('x', "");
                require(id.is_empty() || has("id", &reasoning, "reasoning"), "A call lacks its 'reasoning' item.")?;
                require(has("call_id", call_id, "function_call_output"), "No tool output found for function call.")?;
            }
            "function_call_output" => require(has("call_id", call_id, "function_call"), "No tool call found.")?,
            _ => {
                let is_written = |part: &Value| part["type"] == "output_text";
                let is_fit =
                    list(&item["content"]).iter().all(|part| is_written(part) == (item["role"] == "assistant"));
                require(is_fit, "Invalid value for the type of a message's content.")?;
            }
        }
    }
    Ok(())
}

/// The events of a response so far, and its finished items.
#[derive(Default)]
struct Output {
    events: Vec<Value>,
    items: Vec<Value>,
}

impl Output {
    /// An item that begins as `start`, grows by `deltas`, and has `rest` besides when it is done.
    fn item(&mut self, start: Value, deltas: Vec<Value>, rest: Value) {
        let place = json!({"output_index": self.items.len()});
        let within = merged(place.clone(), json!({"item_id": start["id"]}));
        let done = merged(start.clone(), rest);
        self.events.push(merged(json!({"type": "response.output_item.added", "item": start}), place.clone()));
        self.events.extend(deltas.into_iter().map(|delta| merged(delta, within.clone())));
        self.events.push(merged(json!({"type": "response.output_item.done", "item": done}), place));
        self.items.push(done);
    }

    fn message(&mut self, generation: &Generation) {
        let is_refusal = generation.end == End::Refused;
        let part = |text: &str| match is_refusal {
            true => json!({"type": "refusal", "refusal": text}),
            false => json!({"type": "output_text", "text": text, "annotations": []}),
        };
        let delta = |word| match is_refusal {
            true => json!({"type": "response.refusal.delta", "content_index": 0, "delta": word}),
            false => json!({"type": "response.output_text.delta", "content_index": 0, "delta": word, "logprobs": []}),
        };
        let mut deltas = vec![json!({"type": "response.content_part.added", "content_index": 0, "part": part("")})];
        deltas.extend(generation.words().map(delta));
        let phase = if generation.thinks() { "commentary" } else { "final_answer" };
        let start = json!({
            "type": "message", "id": format!("msg_{}", generation.number), "role": "assistant",
            "status": "in_progress", "content": [], "phase": phase,
        });
        self.item(start, deltas, json!({"status": "completed", "content": [part(generation.text)]}));
    }
}

impl Wire for Responses {
    fn name(&self) -> &'static str {
        "responses"
    }

    fn check(&self, exchange: &Exchange) -> Checked {
        check_settings(exchange)?;
        check_input(list(&exchange.body["input"]))
    }

    fn generate(&self, exchange: &Exchange, generation: &Generation) -> Served {
        let head = json!({
            "id": "resp_1", "object": "response", "created_at": 1, "model": "m", "output": [],
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [], "status": "in_progress",
        });
        let mut output = Output::default();
        output.events.push(json!({"type": "response.created", "response": head}));
        if generation.thinks() {
            let id = format!("rs_{}", generation.number);
            let content = exchange.has("include").then(|| sealed(&id));
            let start = json!({"type": "reasoning", "id": id, "summary": []});
            output.item(start, Vec::new(), json!({"encrypted_content": content}));
        }
        if !generation.text.is_empty() {
            output.message(generation);
        }
        for (id, name, arguments) in generation.calls("call") {
            let start = json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name});
            let delta = |piece| json!({"type": "response.function_call_arguments.delta", "delta": piece});
            let deltas = halves(arguments).map(delta).to_vec();
            output.item(merged(start, json!({"arguments": ""})), deltas, json!({"arguments": arguments.to_string()}));
        }
        let usage = json!({
            "input_tokens": 11, "output_tokens": 2, "total_tokens": 13,
            "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 1},
        });
        let whole = merged(head, json!({"output": output.items, "usage": usage}));
        let end = |status: &str, fields: Value| {
            let response = merged(merged(whole.clone(), json!({"status": status})), fields);
            Some(json!({"type": format!("response.{status}"), "response": response}))
        };
        output.events.extend(match generation.end {
            End::Natural | End::Refused => end("completed", json!({})),
            End::Sequence => unreachable!("it has no stop sequences"),
            End::Length => end("incomplete", json!({"incomplete_details": {"reason": "max_output_tokens"}})),
            End::Filtered => end("incomplete", json!({"incomplete_details": {"reason": "content_filter"}})),
            End::Malformed => end("incomplete", json!({"incomplete_details": {"reason": "max_messages"}})),
            End::Overloaded => end("failed", json!({"error": {"code": "server_error", "message": "Overloaded"}})),
            End::Cut => None,
        });
        let events = output.events.into_iter().zip(0..);
        let frames = events.map(|(event, number)| sse(merged(event, json!({"sequence_number": number})))).collect();
        generation.stream("text/event-stream", frames, generation.end == End::Overloaded)
    }

    fn fail(&self, status: u16, message: &str) -> Served {
        Chat.fail(status, message)
    }

    fn trouble(&self, trouble: Trouble) -> Served {
        Chat.trouble(trouble)
    }

    fn describe(&self, exchange: &Exchange) -> Served {
        Chat.describe(exchange)
    }
}
