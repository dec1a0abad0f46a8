//! MathML, of web pages and OpenDocument.

use super::{accented, escaped, fraction, matrix, root, scripted};
use crate::formats::xml::{Element, Node};

pub(crate) fn latex(element: &Element) -> String {
    let parts = || element.elements().map(latex).collect::<Vec<_>>();
    let first = |count: usize| {
        let mut parts = parts();
        parts.resize(count, String::new());
        parts
    };
    match element.name() {
        "semantics" => {
            let source =
                element.all("annotation").find(|it| it.attr("encoding").is_some_and(|it| it.ends_with("x-tex")));
            source.map_or_else(|| element.elements().next().map(latex).unwrap_or_default(), Element::text)
        }
        "annotation" | "annotation-xml" | "mphantom" | "none" => String::new(),
        "mi" | "mn" | "mo" => match element.text().trim() {
            name if element.name() == "mi" && name.chars().count() > 1 => format!("\\mathrm{{{}}}", escaped(name)),
            other => escaped(other),
        },
        "mtext" | "ms" => format!("\\text{{{}}}", escaped(&element.text())),
        "mspace" => " ".to_owned(),
        "msqrt" => root("", &row(element)),
        "mfenced" => {
            let fence = |name: &str, usual: &str| escaped(element.attr(name).unwrap_or(usual));
            let separators: Vec<char> =
                element.attr("separators").unwrap_or(",").chars().filter(|it| *it != ' ').collect();
            let mut within = String::new();
            for (index, part) in parts().iter().enumerate() {
                within.extend(index.checked_sub(1).and_then(|gap| separators.get(gap).or(separators.last())));
                within += part;
            }
            fence("open", "(") + &within + &fence("close", ")")
        }
        "menclose" if element.attr("notation").is_some_and(|it| it.contains("strike")) => {
            format!("\\cancel{{{}}}", row(element))
        }
        "mtable" => matrix(element.elements().map(|row| row.elements().map(latex).collect())),
        "maction" => element.elements().next().map(latex).unwrap_or_default(),
        "mmultiscripts" => multiscripts(element),
        "msubsup" | "munderover" => {
            let parts = first(3);
            scripted(&parts[0], &parts[1], &parts[2])
        }
        "mfrac" | "mroot" | "msub" | "munder" | "msup" | "mover" => {
            let parts = first(2);
            of_two(element, &parts[0], &parts[1])
        }
        _ => row(element),
    }
}

fn of_two(element: &Element, first: &str, second: &str) -> String {
    match element.name() {
        "mfrac" => fraction(first, second, !matches!(element.attr("linethickness"), Some("0" | "0pt" | "0px" | "0em"))),
        "mroot" => root(second, first),
        "msub" | "munder" => scripted(first, second, ""),
        "msup" => scripted(first, "", second),
        _ => accented(first, second),
    }
}

/// Two numbers that stand side by side are not run into one.
fn row(element: &Element) -> String {
    let mut out = String::new();
    for node in &element.children {
        let next = match node {
            Node::Element(child) => latex(child),
            Node::Text(text) => escaped(text.trim()),
        };
        if out.ends_with(|c: char| c.is_ascii_digit()) && next.starts_with(|c: char| c.is_ascii_digit()) {
            out.push_str("\\,");
        }
        out += &next;
    }
    out
}

/// A base, its pairs of scripts, and then those that stand before it, as an isotope's do.
fn multiscripts(element: &Element) -> String {
    let children: Vec<&Element> = element.elements().collect();
    let Some((base, scripts)) = children.split_first() else { return String::new() };
    let mut sides = scripts.split(|it| it.name() == "mprescripts");
    let set_on = |base: String, scripts: &[&Element]| {
        let pair = |on: String, pair: &[&Element]| scripted(&on, &latex(pair[0]), &latex(pair[1]));
        scripts.chunks_exact(2).fold(base, pair)
    };
    let after = set_on(latex(base), sides.next().unwrap_or_default());
    set_on(String::new(), sides.next().unwrap_or_default()) + &after
}
