//! A Jupyter notebook, as its cells and their outputs. See nbformat 4.

use attachd_core::{Omitted, Sink};
use serde_json::Value;

use super::{html, pictures};

const PICTURE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Nothing, if the text is no notebook.
pub(super) fn to_markdown(text: &str, sink: &mut Sink<'_>) -> Option<String> {
    if !text.trim_start().starts_with('{') || !text.contains("\"nbformat\"") {
        return None;
    }
    let notebook: Value = serde_json::from_str(text).ok()?;
    let metadata = &notebook["metadata"];
    let language = metadata["language_info"]["name"].as_str().or(metadata["kernelspec"]["language"].as_str());
    let language = language.filter(|name| name.chars().all(char::is_alphanumeric)).unwrap_or_default();
    let mut sections = Vec::new();
    for (cell, number) in notebook["cells"].as_array()?.iter().zip(1..) {
        let source = joined(&cell["source"]);
        if cell["cell_type"] != "code" {
            sections.extend([format!("[Cell {number}]"), source]);
            sections.extend(cell["attachments"].as_object().into_iter().flatten().map(|(_, data)| shown(data, sink)));
            continue;
        }
        let run =
            cell["execution_count"].as_u64().map_or_else(|| "not run".to_owned(), |count| format!("In [{count}]"));
        sections.extend([format!("[Cell {number}, {run}]"), fenced(&source, language)]);
        let outputs = cell["outputs"].as_array().into_iter().flatten();
        sections.extend(outputs.map(|it| format!("Output:\n\n{}", output(it, sink))));
    }
    sections.retain(|section| !section.trim().is_empty());
    Some(sections.iter().map(|section| section.trim_end()).collect::<Vec<_>>().join("\n\n") + "\n")
}

/// A text may be saved as a list of its lines.
fn joined(text: &Value) -> String {
    match text {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

fn fenced(text: &str, language: &str) -> String {
    let fence = "`".repeat(text.split(|char| char != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

fn output(output: &Value, sink: &mut Sink<'_>) -> String {
    match output["output_type"].as_str() {
        Some("stream") => fenced(&as_on_terminal(&joined(&output["text"])), ""),
        Some("error") => {
            let mut lines: Vec<String> = output["traceback"].as_array().into_iter().flatten().map(joined).collect();
            if lines.is_empty() {
                lines.push(format!("{}: {}", joined(&output["ename"]), joined(&output["evalue"])));
            }
            fenced(&as_on_terminal(&lines.join("\n")), "")
        }
        _ => shown(&output["data"], sink),
    }
}

/// An output is saved in several forms, of which one is shown.
fn shown(data: &Value, sink: &mut Sink<'_>) -> String {
    let form = |kind: &str| data.get(kind).map(joined);
    // A formula is also saved as a picture.
    if let Some(encoded) = PICTURE_TYPES.into_iter().find_map(form).filter(|_| data.get("text/latex").is_none()) {
        let bytes = base64_simd::forgiving_decode_to_vec(encoded.as_bytes()).unwrap_or_default();
        return pictures::mark(&bytes, sink).unwrap_or_else(|| "[An icon]".to_owned());
    }
    if data.get("image/svg+xml").is_some() {
        return pictures::not_shown("SVG pictures are not drawn", sink);
    }
    let has_kind = |word: &str| data.as_object().is_some_and(|forms| forms.keys().any(|kind| kind.contains(word)));
    // Its saved text is its first state, such as a bar at 0%.
    if has_kind("widget-view") {
        return "[A widget, not shown]".to_owned();
    }
    let page = form("text/html").and_then(|page| html::to_markdown(&page, &|_| None, sink).ok());
    let is_only_script = page.as_ref().is_some_and(|page| page.trim().is_empty())
        && form("text/html").is_some_and(|page| page.contains("<script"));
    if is_only_script || ["plotly", "vega", "bokehjs_exec"].into_iter().any(has_kind) {
        sink.omit(Omitted::Other("interactive charts".to_owned()), "no script is run");
        return "[An interactive chart, not shown]".to_owned();
    }
    let marked = form("text/markdown").or(page).or_else(|| form("text/latex")).filter(|text| !text.trim().is_empty());
    let plain = || data.get("application/json").map(Value::to_string).or_else(|| form("text/plain"));
    marked.unwrap_or_else(|| fenced(&as_on_terminal(&plain().unwrap_or_default()), ""))
}

/// Without colours, and with only the last state of a line that was written over.
fn as_on_terminal(text: &str) -> String {
    let mut pieces = text.split("\u{1b}[");
    let first = pieces.next().into_iter();
    let plain: String =
        first.chain(pieces.map(|it| it.split_once(char::is_alphabetic).map_or("", |(_, rest)| rest))).collect();
    plain
        .lines()
        .map(|line| line.rsplit('\r').find(|state| !state.is_empty()).unwrap_or_default())
        .collect::<Vec<_>>()
        .join("\n")
}
