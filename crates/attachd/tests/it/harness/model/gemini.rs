//! Gemini's API, by its reference and its guide to thought signatures.

use super::{wire::*, *};

pub(super) struct Gemini;

const FIELDS: &str = "systemInstruction tools toolConfig contents generationConfig";

fn names<'a>(content: &'a Value, kind: &str) -> Vec<&'a Value> {
    list(&content["parts"]).iter().filter_map(|part| part.get(kind)?.get("name")).collect()
}

fn check_contents(body: &Value, is_old: bool) -> Checked {
    let contents = list(&body["contents"]);
    let is_question = |content: &Value| content["role"] == "user" && names(content, "functionResponse").is_empty();
    let turn_start = contents.iter().rposition(is_question).ok_or("A request must have a user turn.")?;
    require(contents.last().is_some_and(|last| last["role"] == "user"), "A request must end with a user turn.")?;
    for (index, content) in contents.iter().enumerate() {
        let parts = list(&content["parts"]);
        require(!parts.is_empty(), "contents.parts must not be empty.")?;
        let is_answered = names(content, "functionCall") == names(&body["contents"][index + 1], "functionResponse");
        require(is_answered, "Please ensure that the number of function responses equals that of function calls.")?;
        let has_media = parts.iter().any(|part| part.get("inlineData").is_some());
        let has_results = !names(content, "functionResponse").is_empty();
        // The service takes this, and its guide warns that the model then answers badly.
        require(is_old || !(has_media && has_results), "Media belongs inside the function response.")?;
        let has_inner = parts.iter().any(|part| part["functionResponse"]["parts"].is_array());
        require(!(is_old && has_inner), "Multimodal function responses are not supported for this model.")?;
        let Some(call) = parts.iter().find(|part| part.get("functionCall").is_some()) else { continue };
        require(index > 0, "Please ensure that function call turn comes immediately after a user turn.")?;
        require(call["functionCall"]["args"].is_object(), "Invalid value at 'function_call.args'.")?;
        match call["thoughtSignature"].as_str() {
            None => require(index < turn_start, "Function call is missing a thought_signature in functionCall parts.")?,
            Some("skip_thought_signature_validator") => {}
            Some(signature) => require(signature == base64(THOUGHT), "Corrupted thought signature.")?,
        }
    }
    Ok(())
}

fn error_body(code: u16, status: &str, message: &str, details: Value) -> Value {
    json!({"error": {"code": code, "message": message, "status": status, "details": details}})
}

fn exhausted(quota: &str, seconds: u64) -> Served {
    let details = json!([
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": format!("{seconds}s")},
    ]);
    let message = "You exceeded your current quota, please check your plan and billing details.";
    Served::json(429, error_body(429, "RESOURCE_EXHAUSTED", message, details))
}

impl Wire for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn check(&self, exchange: &Exchange) -> Checked {
        let body = &exchange.body;
        require(exchange.path.ends_with(":streamGenerateContent?alt=sse"), "Only server-sent events are served.")?;
        only_fields(body, FIELDS, "Invalid JSON payload received. Unknown name \"NAME\".")?;
        require(exchange.has("tools") || !exchange.has("toolConfig"), "Function calling config is set without tools.")?;
        let has_level = body["generationConfig"]["thinkingConfig"]["thinkingLevel"].is_string();
        require(!(has_level && exchange.path.contains("2.5")), "Thinking level is not supported for this model.")?;
        check_contents(body, exchange.path.contains("gemini-2"))
    }

    fn generate(&self, _: &Exchange, generation: &Generation) -> Served {
        let content = |parts: Value| json!({"candidates": [{"content": {"role": "model", "parts": parts}}]});
        let mut frames: Vec<_> = generation.words().map(|word| sse(content(json!([{"text": word}])))).collect();
        for (index, (name, arguments)) in generation.calls.iter().enumerate() {
            let mut part = json!({"functionCall": {"name": name}});
            if *arguments != json!({}) {
                part["functionCall"]["args"] = arguments.clone();
            }
            if index == 0 {
                part["thoughtSignature"] = base64(THOUGHT).into();
            }
            frames.push(sse(content(json!([part]))));
        }
        let usage = json!({"promptTokenCount": 11, "candidatesTokenCount": 1, "thoughtsTokenCount": 1});
        let closing = |reason: &str| sse(json!({"candidates": [{"finishReason": reason}], "usageMetadata": usage}));
        frames.push(match generation.end {
            End::Natural => closing("STOP"),
            End::Sequence => closing("STOP"),
            End::Length => closing("MAX_TOKENS"),
            End::Filtered if generation.text.is_empty() => sse(json!({"promptFeedback": {"blockReason": "SAFETY"}})),
            End::Filtered => closing("SAFETY"),
            End::Refused => closing("PROHIBITED_CONTENT"),
            End::Malformed => closing("MALFORMED_FUNCTION_CALL"),
            // An error is not an event: it is bare JSON, over several lines.
            End::Overloaded => format!("{:#}\n", error_body(503, "UNAVAILABLE", "Overloaded", json!([]))).into_bytes(),
            End::Cut => Vec::new(),
        });
        generation.stream("text/event-stream", frames, generation.end == End::Overloaded)
    }

    fn fail(&self, status: u16, message: &str) -> Served {
        let name = if status < 500 { "INVALID_ARGUMENT" } else { "INTERNAL" };
        Served::json(status, error_body(status, name, message, json!([])))
    }

    fn trouble(&self, trouble: Trouble) -> Served {
        let error = |code, status, message, details| Served::json(code, error_body(code, status, message, details));
        match trouble {
            Trouble::BadKey => {
                let details =
                    json!([{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}]);
                error(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.", details)
            }
            Trouble::Denied => error(403, "PERMISSION_DENIED", "The caller does not have permission", json!([])),
            Trouble::NoCredit => exhausted("GenerateRequestsPerDayPerProjectPerModel-FreeTier", 1),
            Trouble::RateLimit(seconds) => exhausted("GenerateRequestsPerMinutePerProjectPerModel", seconds),
            Trouble::TooLong => self.fail(400, "The input token count exceeds the maximum number of tokens allowed."),
            Trouble::Retired => error(404, "NOT_FOUND", "The model is not found for API version v1beta.", json!([])),
        }
    }

    fn describe(&self, _: &Exchange) -> Served {
        Served::json(200, json!({"name": "models/m", "supportedGenerationMethods": ["generateContent"]}))
    }
}
