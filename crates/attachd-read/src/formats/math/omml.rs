//! Office's own formulas. See ECMA-376, part 1, 22.1.

use super::{accented, escaped, fraction, matrix, root, scripted};
use crate::formats::xml::Element;

pub(crate) fn latex(element: &Element) -> String {
    let part = |name: &str| element.at(name).map(latex).unwrap_or_default();
    match element.name() {
        name if element.at(&format!("{name}Pr/ctrlPr/del")).is_some() => String::new(),
        // An ampersand aligns the rows of an array.
        "t" | "delText" => escaped(&element.text().replace('&', " ")),
        "r" if element.all("rPr").any(|it| it.switch("nor") == Some(true)) => format!("\\text{{{}}}", row(element)),
        "f" => fraction(&part("num"), &part("den"), element.val("fPr/type") != Some("noBar")),
        "sSub" | "sSup" | "sSubSup" => scripted(&part("e"), &part("sub"), &part("sup")),
        "sPre" => scripted("", &part("sub"), &part("sup")) + &part("e"),
        "rad" => root(&part("deg"), &part("e")),
        "nary" => {
            let sign = escaped(element.val("naryPr/chr").unwrap_or("∫"));
            format!("{} {}", scripted(&sign, &part("sub"), &part("sup")), part("e"))
        }
        "d" => {
            let sign = |name: &str, usual: &str| escaped(element.val(&format!("dPr/{name}")).unwrap_or(usual));
            let within: Vec<String> = element.all("e").map(latex).collect();
            sign("begChr", "(") + &within.join(&sign("sepChr", "|")) + &sign("endChr", ")")
        }
        "func" => format!(" {} {}", part("fName"), part("e")),
        "limLow" => scripted(&part("e"), &part("lim"), ""),
        "limUpp" => scripted(&part("e"), "", &part("lim")),
        "acc" => accented(&part("e"), element.val("accPr/chr").unwrap_or("^")),
        "bar" if element.val("barPr/pos") == Some("top") => accented(&part("e"), "¯"),
        "bar" => format!("\\underline{{{}}}", part("e")),
        "groupChr" => match element.val("groupChrPr/chr") {
            None | Some("⏟") => format!("\\underbrace{{{}}}", part("e")),
            Some(sign) => accented(&part("e"), sign),
        },
        "m" => matrix(element.all("mr").map(|row| row.all("e").map(latex).collect())),
        "eqArr" => matrix(element.all("e").map(|row| vec![latex(row)])),
        "oMathPara" => element.all("oMath").map(latex).collect::<Vec<_>>().join(" \\\\ "),
        "phant" if element.switch("phantPr/show") == Some(false) => String::new(),
        "del" | "moveFrom" => String::new(),
        name if name.ends_with("Pr") => String::new(),
        _ => row(element),
    }
}

fn row(element: &Element) -> String {
    element.elements().map(latex).collect()
}
