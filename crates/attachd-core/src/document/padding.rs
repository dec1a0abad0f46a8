//! What lines a file's own text up for the eye, and would only cost a model tokens.

use std::borrow::Cow;

/// Fewer dots than this may be an ellipsis.
const LEADER_DOTS: usize = 6;

/// `text` without the padding of its tables, and with short leaders. Each line stays a line.
pub(super) fn without(text: &str) -> Cow<'_, str> {
    let may_have_some = text.contains('|') || text.contains("......") || text.contains(". . . .");
    if may_have_some { text.split_inclusive('\n').map(compact_line).collect::<String>().into() } else { text.into() }
}

/// The row under a table's header.
fn is_rule(line: &str) -> bool {
    line.starts_with('|') && line.contains("--") && line.chars().all(|c| "|-: ".contains(c))
}

fn compact_line(line: &str) -> Cow<'_, str> {
    let body = line.trim_end();
    let end = &line[body.len()..];
    if is_rule(body) {
        let columns = body.matches('|').count().max(2) - 1;
        return format!("|{}{end}", " --- |".repeat(columns)).into();
    }
    let is_padded = body.starts_with('|') && body.ends_with('|');
    let has_leader = (body.contains("......") || body.contains(". . . ."))
        && (is_padded || body.ends_with(|c: char| c.is_ascii_digit() || c == ')'));
    match (is_padded && body.contains("  "), has_leader) {
        (false, false) => line.into(),
        (true, false) => (without_padding(body) + end).into(),
        (_, true) => (without_padding(&without_leaders(body)) + end).into(),
    }
}

fn without_padding(line: &str) -> String {
    line.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn without_leaders(mut line: &str) -> String {
    let mut out = String::new();
    while let Some(start) = line.find('.') {
        let rest = line[start..].trim_start_matches(['.', ' ']);
        let run = &line[start..line.len() - rest.len()];
        out += &line[..start];
        out += if run.matches('.').count() >= LEADER_DOTS { " ... " } else { run };
        line = rest;
    }
    out + line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_and_leaders_go_and_code_stays() {
        let padded = "| Part      |   Qty |\n|:----------|------:|\n| Bolt      |  1.50 |\nIndex . . . . . . . . 12\n";
        assert_eq!(without(padded), "| Part | Qty |\n| --- | --- |\n| Bolt | 1.50 |\nIndex ... 12\n");
        let code = "    x  =  1\n    | Some(y)   => 2,\ntest_a.py ........ [100%]\n";
        assert_eq!(without(code), code);
    }
}
