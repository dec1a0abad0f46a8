//! Formulas as LaTeX.

pub(super) mod mathml;
pub(super) mod omml;

/// Between dollar signs, or nothing for an empty formula.
pub(super) fn delimited(latex: &str, is_display: bool) -> String {
    let dollars = if is_display { "$$" } else { "$" };
    match super::flow::one_line(latex).as_str() {
        "" => String::new(),
        latex => format!("{dollars}{latex}{dollars}"),
    }
}

/// Letters and signs stay as they are, which models read as well as their commands.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        match c {
            '{' | '}' | '%' | '#' | '$' | '&' | '_' => out.extend(['\\', c]),
            '\\' => out.push_str("\\backslash "),
            '∑' => out.push_str("\\sum "),
            '∏' => out.push_str("\\prod "),
            '∫' => out.push_str("\\int "),
            // The invisible signs of applying a function, multiplying and separating.
            '\u{2061}' | '\u{2063}' => out.push(' '),
            '\u{2062}' | '\u{200b}' | '\u{fdd0}'..='\u{fdef}' => {}
            '\u{2064}' => out.push('+'),
            _ => out.push(c),
        }
    }
    out
}

/// What a script is set on.
fn base(latex: &str) -> String {
    let latex = latex.trim();
    let is_one = latex.chars().count() == 1
        || latex.chars().all(|c| c.is_ascii_digit() || c == '.')
        || latex.strip_prefix('\\').is_some_and(|command| command.chars().all(char::is_alphabetic));
    if is_one && !latex.is_empty() { latex.to_owned() } else { format!("{{{latex}}}") }
}

fn scripted(on: &str, below: &str, above: &str) -> String {
    let script = |mark: char, latex: &str| if latex.is_empty() { String::new() } else { format!("{mark}{{{latex}}}") };
    base(on) + &script('_', below) + &script('^', above)
}

fn root(degree: &str, of: &str) -> String {
    if degree.is_empty() { format!("\\sqrt{{{of}}}") } else { format!("\\sqrt[{degree}]{{{of}}}") }
}

fn fraction(above: &str, below: &str, has_bar: bool) -> String {
    if has_bar { format!("\\frac{{{above}}}{{{below}}}") } else { format!("{{{above} \\atop {below}}}") }
}

fn matrix(rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<String> = rows.map(|cells| cells.join(" & ")).collect();
    format!("\\begin{{matrix}} {} \\end{{matrix}}", rows.join(" \\\\ "))
}

fn accented(on: &str, accent: &str) -> String {
    let command = match accent.trim() {
        "^" | "ˆ" | "\u{302}" => "hat",
        "~" | "˜" | "\u{303}" => "tilde",
        "¯" | "‾" | "―" | "\u{304}" | "\u{305}" => "overline",
        "˙" | "\u{307}" => "dot",
        "¨" | "\u{308}" => "ddot",
        "→" | "\u{20d7}" => "vec",
        "⏞" => "overbrace",
        other => return format!("\\overset{{{other}}}{{{on}}}"),
    };
    format!("\\{command}{{{on}}}")
}
