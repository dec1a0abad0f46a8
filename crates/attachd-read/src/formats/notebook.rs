//! A Jupyter notebook, as its cells and their outputs. See nbformat 4.

use attachd_core::{
    Cause, Omitted, Sink,
    document::{Block, Kind, Syntax, Text},
};
use serde_json::Value;

use super::{encoded::without_base64, flow, html, pictures};

const PICTURE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub(super) struct Notebook(Value);

impl Notebook {
    /// Nothing, if the text is no notebook.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let may_be_one = text.trim_start().starts_with('{') && text.contains("\"nbformat\"");
        may_be_one
            .then(|| serde_json::from_str(text).ok())
            .flatten()
            .filter(|it: &Value| it["cells"].is_array())
            .map(Self)
    }

    pub(super) fn write(&self, sink: &mut Sink<'_>) {
        let metadata = &self.0["metadata"];
        let language = metadata["language_info"]["name"].as_str().or(metadata["kernelspec"]["language"].as_str());
        for (cell, number) in self.0["cells"].as_array().into_iter().flatten().zip(1..) {
            let source = joined(&cell["source"]);
            if cell["cell_type"] != "code" {
                remark(&format!("[Cell {number}]"), sink);
                markdown(&source, sink);
                cell["attachments"].as_object().into_iter().flatten().for_each(|(_, data)| show(data, sink));
                continue;
            }
            let run = cell["execution_count"].as_u64().map_or("not run".to_owned(), |count| format!("In [{count}]"));
            remark(&format!("[Cell {number}, {run}]"), sink);
            code(language.unwrap_or_default(), &source, sink);
            cell["outputs"].as_array().into_iter().flatten().for_each(|it| output(it, sink));
        }
    }
}

/// A text may be saved as a list of its lines.
fn joined(text: &Value) -> String {
    match text {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

fn remark(words: &str, sink: &mut Sink<'_>) {
    sink.block(&Block::paragraph(Text::added(words)));
}

fn code(language: &str, text: &str, sink: &mut Sink<'_>) {
    flow::write(vec![Block::code(language, text.trim_end())], sink);
}

fn markdown(source: &str, sink: &mut Sink<'_>) {
    let mut text = Text::from(source.trim_end());
    without_base64(&mut text, sink);
    sink.text(&text, Syntax::Markdown);
}

fn output(output: &Value, sink: &mut Sink<'_>) {
    remark("Output:", sink);
    match output["output_type"].as_str() {
        Some("stream") => code("", &as_on_terminal(&joined(&output["text"])), sink),
        Some("error") => {
            let mut lines: Vec<String> = output["traceback"].as_array().into_iter().flatten().map(joined).collect();
            if lines.is_empty() {
                lines.push(format!("{}: {}", joined(&output["ename"]), joined(&output["evalue"])));
            }
            code("", &as_on_terminal(&lines.join("\n")), sink);
        }
        _ => show(&output["data"], sink),
    }
}

/// An output is saved in several forms, of which one is shown.
fn show(data: &Value, sink: &mut Sink<'_>) {
    let form = |kind: &str| data.get(kind).map(joined).filter(|text| !text.trim().is_empty());
    if let Some(mark) = picture(data, sink) {
        return sink.block(&Block::new(Kind::Picture, mark));
    }
    let has_kind = |word: &str| data.as_object().is_some_and(|forms| forms.keys().any(|kind| kind.contains(word)));
    // Its saved text is its first state, such as a bar at 0%.
    if has_kind("widget-view") {
        return remark("[A widget, not shown]", sink);
    }
    let page = form("text/html").and_then(|page| html::read(&page, &|_| None, sink).ok());
    let page = flow::finished(&page.unwrap_or_default());
    let is_only_script = page.is_empty() && form("text/html").is_some_and(|page| page.contains("<script"));
    if is_only_script || ["plotly", "vega", "bokehjs_exec"].into_iter().any(has_kind) {
        sink.omit_for(Cause::Unsupported, Omitted::Other("interactive charts".to_owned()), "no script is run");
        return remark("[An interactive chart, not shown]", sink);
    }
    match (form("text/markdown"), form("text/latex")) {
        (Some(source), _) => markdown(&source, sink),
        _ if !page.is_empty() => flow::write(page, sink),
        (_, Some(latex)) => sink.block(&Block::new(Kind::Formula, latex.trim())),
        _ => {
            let plain = data.get("application/json").map(Value::to_string).or_else(|| form("text/plain"));
            code("", &as_on_terminal(&plain.unwrap_or_default()), sink);
        }
    }
}

fn picture(data: &Value, sink: &mut Sink<'_>) -> Option<Text> {
    // A formula is also saved as a picture.
    match PICTURE_TYPES.into_iter().find_map(|kind| data.get(kind)).filter(|_| data.get("text/latex").is_none()) {
        Some(encoded) => {
            let bytes = base64_simd::forgiving_decode_to_vec(joined(encoded).as_bytes()).unwrap_or_default();
            Some(pictures::mark_or_icon(&bytes, sink))
        }
        None => data.get("image/svg+xml").map(|_| pictures::not_drawn("SVG", sink)),
    }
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
