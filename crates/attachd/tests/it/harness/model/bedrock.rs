//! Bedrock's ConverseStream, by botocore's service model and Bedrock's user guide.

use super::{anthropic::Settings, wire::*, *};

pub(super) struct Bedrock;

const FIELDS: &str = "system toolConfig messages inferenceConfig outputConfig additionalModelRequestFields \
    additionalModelResponseFieldPaths";

/// The signature of thinking that follows the first `count` messages.
fn signature_after(body: &Value, count: usize) -> String {
    signature(json!([body["system"], body["toolConfig"]["tools"], list(&body["messages"])[..count]]))
}

fn ids<'a>(message: &'a Value, kind: &str) -> Vec<&'a Value> {
    list(&message["content"]).iter().filter_map(|block| block.get(kind)?.get("toolUseId")).collect()
}

fn check_block(block: &Value, body: &Value, index: usize) -> Checked {
    let (kind, value) = block.as_object().and_then(|block| block.iter().next()).ok_or("A block is empty.")?;
    match kind.as_str() {
        "text" => require(!is_blank(value), "The text field in the ContentBlock object is blank."),
        "toolUse" => {
            require(body["toolConfig"].is_object(), "The toolConfig field must be defined when using toolUse.")?;
            require(is_name(&value["toolUseId"]) && value["input"].is_object(), "toolUse failed its constraint.")
        }
        "toolResult" => list(&value["content"]).iter().try_for_each(|block| check_block(block, body, index)),
        "reasoningContent" => {
            let signed = json!({"text": THOUGHT, "signature": signature_after(body, index)});
            require(value["reasoningText"] == signed, anthropic::UNBOUND)
        }
        _ => Ok(()),
    }
}

fn check_messages(body: &Value) -> Checked {
    for (index, message) in list(&body["messages"]).iter().enumerate() {
        let role = ["user", "assistant"][index % 2];
        require(message["role"] == role, "A conversation must start with a user message, and alternate.")?;
        require(!list(&message["content"]).is_empty(), "The content field in the Message object is empty.")?;
        let is_answered = ids(message, "toolUse") == ids(&body["messages"][index + 1], "toolResult");
        require(is_answered, "Expected toolResult blocks for each toolUse.")?;
        list(&message["content"]).iter().try_for_each(|block| check_block(block, body, index))?;
    }
    list(&body["system"]).iter().try_for_each(|block| check_block(block, body, 0))
}

/// Only Claude and Nova take more than text in a tool's result, or anything beside one.
fn check_plain_results(message: &Value) -> Checked {
    let (blocks, results) = (list(&message["content"]), ids(message, "toolResult").len());
    let is_alone = results == 0 || results == blocks.len();
    require(is_alone, "Conversation blocks and tool result blocks cannot be provided in the same turn.")?;
    let is_plain = |result: &Value| {
        result["status"].is_null() && list(&result["content"]).iter().all(|block| block["text"].is_string())
    };
    require(blocks.iter().all(|block| is_plain(&block["toolResult"])), "This model doesn't support that toolResult.")
}

fn frame(headers: [(&str, &str); 2], payload: Value) -> Vec<u8> {
    let header = |(name, value): (&str, &str)| {
        [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat()
    };
    let (headers, payload) = (headers.map(header).concat(), payload.to_string());
    let mut frame = [(16 + headers.len() + payload.len()) as u32, headers.len() as u32].map(u32::to_be_bytes).concat();
    frame.extend(fixtures::crc32(&frame).to_be_bytes());
    frame.extend([&headers, payload.as_bytes()].concat());
    frame.extend(fixtures::crc32(&frame).to_be_bytes());
    frame
}

fn event(kind: &str, payload: Value) -> Vec<u8> {
    frame([(":event-type", kind), (":message-type", "event")], payload)
}

fn block(index: usize, start: Option<Value>, deltas: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let start = start.map(|start| event("contentBlockStart", json!({"contentBlockIndex": index, "start": start})));
    let delta = |delta| event("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta}));
    let stop = event("contentBlockStop", json!({"contentBlockIndex": index}));
    start.into_iter().chain(deltas.into_iter().map(delta)).chain([stop]).flatten().collect()
}

fn error(status: u16, kind: &str, message: &str) -> Served {
    let kind = format!("{kind}:http://internal.amazon.com/coral/com.amazon.bedrock/");
    Served::json(status, json!({"message": message})).with_header("x-amzn-errortype", kind)
}

impl Wire for Bedrock {
    fn name(&self) -> &'static str {
        "bedrock"
    }

    fn check(&self, exchange: &Exchange) -> Checked {
        let body = &exchange.body;
        only_fields(body, FIELDS, "Unknown parameter in input: NAME")?;
        for tool in list(&body["toolConfig"]["tools"]).iter().map(|tool| &tool["toolSpec"]) {
            require(is_name(&tool["name"]) && tool["description"] != "", "toolSpec failed its constraint.")?;
        }
        let marks = body.to_string().matches("\"cachePoint\"").count();
        let is_claude = exchange.model().contains("claude");
        require(marks <= if is_claude { 4 } else { 0 }, "Your request did not allow prompt caching.")?;
        if is_claude {
            let config = &body["inferenceConfig"];
            let settings = Settings {
                has_temperature: config["temperature"].is_number(),
                has_top_p: config["topP"].is_number(),
                forces_a_call: body["toolConfig"]["toolChoice"].is_object(),
                has_effort: body["outputConfig"]["effort"].is_string(),
                thinking: &body["additionalModelRequestFields"]["thinking"],
                max_tokens: &config["maxTokens"],
                ends_with_assistant: list(&body["messages"]).len().is_multiple_of(2),
            };
            settings.check(exchange)?;
        } else if !exchange.model().contains("nova") {
            list(&body["messages"]).iter().try_for_each(check_plain_results)?;
        }
        let schema = body["outputConfig"]["textFormat"]["structure"]["jsonSchema"]["schema"].as_str();
        anthropic::check_schema(&serde_json::from_str(schema.unwrap_or("null")).unwrap())?;
        check_messages(body)
    }

    fn generate(&self, exchange: &Exchange, generation: &Generation) -> Served {
        let mut blocks = Vec::new();
        if generation.thinks() {
            let signature = signature_after(&exchange.body, list(&exchange.body["messages"]).len());
            let pieces = THOUGHT.split_inclusive(' ').map(|word| json!({"text": word}));
            let pieces = pieces.chain([json!({"signature": signature})]);
            blocks.push(block(0, None, pieces.map(|piece| json!({"reasoningContent": piece}))));
        }
        if !generation.text.is_empty() {
            blocks.push(block(blocks.len(), None, generation.words().map(|word| json!({"text": word}))));
        }
        for (id, name, arguments) in generation.calls("tooluse") {
            let start = json!({"toolUse": {"toolUseId": id, "name": name}});
            let deltas = halves(arguments).map(|piece| json!({"toolUse": {"input": piece}}));
            blocks.push(block(blocks.len(), Some(start), deltas));
        }
        let closing = |reason: &str| {
            let usage = json!({"inputTokens": 7, "cacheReadInputTokens": 4, "outputTokens": 2, "totalTokens": 13});
            let metadata = event("metadata", json!({"usage": usage, "metrics": {"latencyMs": 1}}));
            [event("messageStop", json!({"stopReason": reason})), metadata].concat()
        };
        let exception = [(":exception-type", "serviceUnavailableException"), (":message-type", "exception")];
        let ending = match generation.end {
            End::Natural => closing(if generation.thinks() { "tool_use" } else { "end_turn" }),
            End::Sequence => closing("stop_sequence"),
            End::Length => closing("max_tokens"),
            End::Filtered => closing("content_filtered"),
            End::Refused => closing("guardrail_intervened"),
            End::Malformed => closing("malformed_tool_use"),
            End::Overloaded => frame(exception, json!({"message": "Overloaded"})),
            End::Cut => Vec::new(),
        };
        let frames = vec![event("messageStart", json!({"role": "assistant"})), blocks.concat(), ending];
        generation.stream("application/vnd.amazon.eventstream", frames, generation.end == End::Overloaded)
    }

    fn fail(&self, status: u16, message: &str) -> Served {
        error(status, if status < 500 { "ValidationException" } else { "InternalServerException" }, message)
    }

    fn trouble(&self, trouble: Trouble) -> Served {
        match trouble {
            Trouble::BadKey => error(403, "UnrecognizedClientException", "The security token is invalid."),
            Trouble::Denied => error(403, "AccessDeniedException", "You don't have access to the model."),
            Trouble::NoCredit => error(403, "AccessDeniedException", "Access is denied: INVALID_PAYMENT_INSTRUMENT."),
            Trouble::RateLimit(seconds) => {
                error(429, "ThrottlingException", "Too many tokens, please wait.").with_header("retry-after", seconds)
            }
            Trouble::TooLong => self.fail(400, "Input is too long for requested model."),
            Trouble::Retired => error(404, "ResourceNotFoundException", "This model has reached the end of its life."),
        }
    }

    fn describe(&self, exchange: &Exchange) -> Served {
        if exchange.path.contains("/us.") {
            return self.fail(400, "The provided model identifier is invalid.");
        }
        let lifecycle = match exchange.path.contains("ending") {
            true => json!({"status": "LEGACY", "endOfLifeTime": format!("{LAST_DAY}T00:00:00Z")}),
            false => json!({"status": "ACTIVE"}),
        };
        let arn = "arn:aws:bedrock:us-east-1::foundation-model/maker.model";
        let about = json!({"modelArn": arn, "modelId": "maker.model", "modelLifecycle": lifecycle});
        Served::json(200, json!({"modelDetails": about}))
    }
}
