//! Superscripts, which the converter sets on the line: without a mark, 10^6 would read as 106.

use roxmltree::{Document, Node};

use super::package::{attribute, named};

/// A Word or PowerPoint part with `^` before each raised figure, if it has any.
pub(super) fn marked(xml: &str) -> Option<String> {
    if !xml.contains("superscript") && !xml.contains("baseline=") {
        return None;
    }
    let document = Document::parse(xml).ok()?;
    let mut marked = String::new();
    let mut copied = 0;
    let mut was_raised = false;
    for node in document.descendants() {
        match node.tag_name().name() {
            "p" => was_raised = false,
            "t" => {
                let Some(text) = node.first_child().filter(Node::is_text) else { continue };
                let is_raised = node.parent().is_some_and(is_raised);
                let is_figure = text.text()?.starts_with(|c: char| c.is_ascii_digit() || "-−–+".contains(c));
                // An editor may cut one exponent into several runs.
                if is_raised && !was_raised && is_figure {
                    marked.push_str(&xml[copied..text.range().start]);
                    marked.push('^');
                    copied = text.range().start;
                }
                was_raised = is_raised;
            }
            _ => {}
        }
    }
    (copied > 0).then(|| marked + &xml[copied..])
}

fn is_raised(run: Node<'_, '_>) -> bool {
    let Some(style) = run.first_element_child().filter(|style| style.tag_name().name() == "rPr") else {
        return false;
    };
    named(style, "vertAlign").any(|align| attribute(align, "val") == Some("superscript"))
        || attribute(style, "baseline").is_some_and(|shift| !shift.starts_with(['0', '-']))
}
