//! `/v1/chat/completions`

use attachd_agent::{Event, Finish, Reply, ToolChoice, Turn};
use attachd_core::{Error, Message, Part, Result};
use attachd_store::{Keep, clock};
use axum::{
    Json,
    response::{IntoResponse, Response, Sse, sse},
};
use futures::{StreamExt, stream};
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;

use super::{envelope, files, request::Request};
use crate::{
    account::Account,
    api::{body::JsonBody, error::ApiResult},
    turns::{Running, public_message},
};

/// A 50 MB file in base64, and the messages around it.
const MAX_REQUEST_BYTES: u64 = 72_000_000;

enum Update {
    /// Empty when the model has only begun to use a tool.
    Text(String),
    End(Result<Box<Ending>>),
}

struct Ending {
    content: String,
    refusal: Option<String>,
    tool_calls: Vec<Value>,
    reason: &'static str,
    usage: Value,
    /// The files that the agent made, and the notices.
    extra: Value,
}

pub(super) async fn create(
    account: Account,
    JsonBody(body): JsonBody<Map<String, Value>, MAX_REQUEST_BYTES>,
) -> ApiResult<Response> {
    let request = Request::parse(&account, body).await?;
    let id = format!("chatcmpl-{}", hex::encode(rand::random::<[u8; 12]>()));
    let (is_streamed, wants_usage) = (request.is_streamed, request.wants_usage);
    let object = if is_streamed { "chat.completion.chunk" } else { "chat.completion" };
    let head = json!({"id": id, "object": object, "created": clock::seconds(clock::now()), "model": request.model.id});
    let (sender, mut updates) = mpsc::unbounded_channel();
    account.app.detached(start(account.clone(), id, request, sender)).await?;
    loop {
        // Until there is something to stream, a failure can still have its own status.
        match updates.recv().await.ok_or_else(|| Error::internal("A turn vanished."))? {
            Update::End(Err(error)) => return Err(error.into()),
            Update::Text(_) if !is_streamed => {}
            Update::End(Ok(ending)) if !is_streamed => return Ok(Json(completion(head, *ending)).into_response()),
            first => {
                let opening = choice(&head, json!({"role": "assistant", "content": ""}), None).to_string();
                let rest = stream::iter([first]).chain(stream::poll_fn(move |cx| updates.poll_recv(cx)));
                let lines = stream::iter([opening])
                    .chain(rest.flat_map(move |update| stream::iter(chunks(&head, update, wants_usage))));
                let events = Sse::new(lines.map(|line| Ok::<_, Error>(sse::Event::default().data(line))))
                    .keep_alive(sse::KeepAlive::default());
                return Ok(([("x-accel-buffering", "no")], events).into_response());
            }
        }
    }
}

/// The turn stops when nobody is left to hear of it.
async fn start(account: Account, id: String, request: Request, updates: mpsc::UnboundedSender<Update>) -> Result<()> {
    let running = account.begin_turn("", &id).await?;
    account.app.work.clone().spawn(async move {
        let ending = tokio::select! {
            ending = run(&account, &running, request, &updates) => ending,
            () = updates.closed() => Err(Error::invalid("The client has gone.")),
        };
        running.end().await;
        let _ = updates.send(Update::End(ending.map(Box::new)));
    });
    Ok(())
}

async fn run(
    account: &Account,
    running: &Running,
    request: Request,
    updates: &mpsc::UnboundedSender<Update>,
) -> Result<Ending> {
    let Request { model, instructions, history, carried, tools, options, .. } = request;
    let attached: Vec<Part> =
        history.iter().flat_map(|message| &message.parts).filter(|part| part.attachment().is_some()).cloned().collect();
    account.audit_staging(&attached, None, None).await;
    // A caller who forces or forbids a call means their own tools.
    let own_tools = !attached.is_empty() && matches!(options.tool_choice, None | Some(ToolChoice::Auto));
    let callers: Vec<String> = tools.iter().map(|tool| tool.name.clone()).collect();
    let files = account.turn_files("");
    let turn = Turn {
        model: &model,
        files: &*files,
        history,
        carried,
        instructions,
        options,
        caller_tools: tools,
        own_tools,
        session: None,
        withheld: Vec::new(),
        shows_finish: true,
    };
    let mut has_text = false;
    let mut emit = |event: Event| {
        let sign_of_life = matches!(event, Event::Part { .. }).then(String::new);
        if let Some(text) = event.into_text(&mut has_text).or(sign_of_life) {
            let _ = updates.send(Update::Text(text));
        }
    };
    let mut reply = Reply::new(&mut emit);
    let finish = running
        .guard(running.generate(turn, &mut reply))
        .await
        .unwrap_or_else(|| Err(Error::invalid("The reply was cancelled.")))?;
    ending(account, &reply.finish(), finish, &callers).await
}

async fn ending(account: &Account, reply: &Message, finish: Finish, callers: &[String]) -> Result<Ending> {
    let mut made = Vec::new();
    for file in account
        .files_made(reply, Some(Keep { purpose: Some("assistants_output".to_owned()), ..Keep::default() }))
        .await?
    {
        made.push(files::describe(account, &file).await?);
    }
    let mut tool_calls = callers_calls(reply, callers);
    let mut refusal = None;
    let reason = match finish {
        Finish::Stop => "stop",
        Finish::Length => "length",
        Finish::Filtered => "content_filter",
        Finish::Refused(words) => {
            refusal = Some(words);
            "stop"
        }
        Finish::CallerTools(carried) => {
            // Clients keep a call's unknown fields, since Gemini's compatible route needs this one too.
            if let (Some(carried), Some(first)) = (carried, tool_calls.first_mut()) {
                first["extra_content"] = json!({"attachd": {"state": account.hand_out(carried).await?}});
            }
            "tool_calls"
        }
    };
    let usage = reply.usage.map(|usage| {
        let (input, output) = (usage.input_tokens, usage.output_tokens);
        json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input.saturating_add(output)})
    });
    Ok(Ending {
        content: reply.text(),
        refusal,
        tool_calls,
        reason,
        usage: usage.into(),
        extra: json!({"files": made, "notices": reply.notices}),
    })
}

fn callers_calls(reply: &Message, callers: &[String]) -> Vec<Value> {
    let calls = reply.parts.iter().filter_map(|part| match part {
        Part::ToolCall(call) if callers.contains(&call.tool) => Some(
            json!({"id": call.call_id, "type": "function", "function": {"name": call.tool, "arguments": call.input}}),
        ),
        _ => None,
    });
    calls.collect()
}

fn completion(mut head: Value, Ending { content, refusal, tool_calls, reason, usage, extra }: Ending) -> Value {
    let has_content = !content.is_empty() || (tool_calls.is_empty() && refusal.is_none());
    let mut message = json!({"role": "assistant", "content": has_content.then_some(content), "refusal": refusal});
    if !tool_calls.is_empty() {
        message["tool_calls"] = tool_calls.into();
    }
    head["choices"] = json!([{"index": 0, "message": message, "finish_reason": reason, "logprobs": null}]);
    (head["usage"], head["attachd"]) = (usage, extra);
    head
}

fn choice(head: &Value, delta: Value, reason: Option<&str>) -> Value {
    let mut chunk = head.clone();
    chunk["choices"] = json!([{"index": 0, "delta": delta, "finish_reason": reason, "logprobs": null}]);
    chunk
}

fn chunks(head: &Value, update: Update, wants_usage: bool) -> Vec<String> {
    let ending = match update {
        Update::Text(text) => {
            return Vec::from_iter(
                (!text.is_empty()).then(|| choice(head, json!({"content": text}), None).to_string()),
            );
        }
        Update::End(Err(error)) => return vec![envelope(&error.clone().into(), public_message(&error)).to_string()],
        Update::End(Ok(ending)) => ending,
    };
    let mut all = Vec::from_iter(ending.refusal.map(|words| choice(head, json!({"refusal": words}), None)));
    for (index, mut call) in ending.tool_calls.into_iter().enumerate() {
        call["index"] = index.into();
        all.push(choice(head, json!({"tool_calls": [call]}), None));
    }
    let (mut last, mut totals) = (choice(head, json!({}), Some(ending.reason)), head.clone());
    (last["attachd"], totals["choices"], totals["usage"]) = (ending.extra, json!([]), ending.usage);
    all.into_iter()
        .chain([last])
        .chain(wants_usage.then_some(totals))
        .map(|chunk| chunk.to_string())
        .chain(["[DONE]".to_owned()])
        .collect()
}
