//! The tools that a caller runs. A model gets each as a function, whatever its kind.

use std::collections::HashMap;

use attachd_agent::Tool;
use attachd_core::{Cid, Result, ToolCallPart};
use serde_json::{Value, json};

use crate::api::fields::{MAX_ITEMS, list, refuse, string};

/// The function by which the model has the caller look for further tools.
const TOOL_SEARCH: &str = "tool_search";
/// The one argument of a tool that takes free text.
const INPUT: &str = "input";
/// The longest name that every provider takes.
const MAX_NAME_BYTES: usize = 64;
const DIGEST_BYTES: usize = 4;

#[derive(Default)]
pub(super) struct CallersTools {
    pub(super) functions: Vec<Tool>,
    /// By the name that the model knows: the `type`, `name` and `namespace` of its calls' items.
    heads: HashMap<String, Value>,
}

/// One name for a tool and its namespace.
fn flat_name(name: &str, namespace: Option<&str>) -> String {
    let Some(namespace) = namespace else { return name.to_owned() };
    let whole = format!("{}__{name}", namespace.trim_end_matches('_'));
    if whole.len() <= MAX_NAME_BYTES {
        return whole;
    }
    let digest = hex::encode(&Cid::of(whole.as_bytes()).sha256()[..DIGEST_BYTES]);
    format!("{}{digest}", &whole[..whole.floor_char_boundary(MAX_NAME_BYTES - digest.len())])
}

impl CallersTools {
    pub(super) fn is_one(tool: &Value) -> bool {
        matches!(tool["type"].as_str(), Some("function" | "custom" | "namespace" | TOOL_SEARCH))
    }

    /// Adds the tools that items of the input bring.
    pub(super) fn add_from_input(&mut self, input: &Value) -> Result<()> {
        let items = input.as_array().into_iter().flatten().enumerate();
        let brings_tools = |item: &Value| item["type"] == "tool_search_output" || item["type"] == "additional_tools";
        for (index, item) in items.filter(|(_, item)| brings_tools(item)) {
            self.add_all(item, None, &format!("input[{index}]"))?;
        }
        Ok(())
    }

    fn add_all(&mut self, parent: &Value, namespace: Option<&Value>, at: &str) -> Result<()> {
        let tools = list(&parent["tools"], &format!("{at}.tools"), MAX_ITEMS)?.iter().enumerate();
        tools.into_iter().try_for_each(|(index, tool)| self.add(tool, namespace, &format!("{at}.tools[{index}]")))
    }

    pub(super) fn add(&mut self, tool: &Value, namespace: Option<&Value>, at: &str) -> Result<()> {
        let given = tool.get("parameters").filter(|schema| !schema.is_null()).cloned();
        let (kind, name, parameters) = match tool["type"].as_str() {
            Some("namespace") if namespace.is_none() => return self.add_all(tool, Some(tool), at),
            Some("function") => ("function_call", string(tool, "name", at)?, given),
            Some("custom") => ("custom_tool_call", string(tool, "name", at)?, Some(free_text(&tool["format"]))),
            Some(TOOL_SEARCH) if tool["execution"] == "client" => ("tool_search_call", TOOL_SEARCH, given),
            // Every tool is offered from the start, so the server has nothing to search for.
            Some(TOOL_SEARCH) => return Ok(()),
            _ => return Err(refuse(format!("{at}.type"), "must be function or custom.")),
        };
        let about = namespace.into_iter().chain([tool]).filter_map(|it| it["description"].as_str());
        let description = Some(about.collect::<Vec<_>>().join("\n\n")).filter(|all| !all.is_empty());
        let namespace = namespace.and_then(|namespace| namespace["name"].as_str());
        let mut head = json!({"type": kind, "name": name});
        if let Some(namespace) = namespace {
            head["namespace"] = namespace.into();
        }
        let name = flat_name(name, namespace);
        if self.heads.insert(name.clone(), head).is_none() {
            self.functions.push(Tool { name, description, parameters, strict: tool["strict"].as_bool() });
        }
        Ok(())
    }

    /// The output item of a call, whole.
    pub(super) fn item(&self, call: &ToolCallPart) -> Value {
        let mut item = self.heads.get(&call.tool).cloned().unwrap_or_default();
        item["call_id"] = call.call_id.as_str().into();
        let parsed = serde_json::from_str::<Value>(&call.input).unwrap_or_else(|_| call.input.as_str().into());
        match item["type"].as_str() {
            // A model that writes the text without the object around it has still written the text.
            Some("custom_tool_call") => item[INPUT] = parsed[INPUT].as_str().unwrap_or(&call.input).into(),
            Some("tool_search_call") => (item["arguments"], item["execution"]) = (parsed, "client".into()),
            _ => item["arguments"] = call.input.as_str().into(),
        }
        item
    }
}

/// The name and the arguments of an input item's call, as the model knows them.
pub(super) fn called(item: &Value, at: &str) -> Result<(String, String)> {
    let arguments = match item["type"].as_str() {
        Some("tool_search_call") => return Ok((TOOL_SEARCH.to_owned(), item["arguments"].to_string())),
        Some("custom_tool_call") => json!({INPUT: string(item, INPUT, at)?}).to_string(),
        _ => string(item, "arguments", at)?.to_owned(),
    };
    Ok((flat_name(string(item, "name", at)?, item["namespace"].as_str()), arguments))
}

/// The schema of a tool that takes free text. The model is shown its grammar, and is not held to it.
fn free_text(format: &Value) -> Value {
    let grammar = format["definition"].as_str().map(|rules| format!(" It must follow this grammar:\n{rules}"));
    let description = format!("The tool's whole input, as plain text.{}", grammar.unwrap_or_default());
    json!({
        "type": "object", "properties": {INPUT: {"type": "string", "description": description}}, "required": [INPUT],
    })
}
