//! What a form's controls show.

use crate::formats::{
    flow::{fields::checkbox, one_line},
    xml::Element,
};

pub(super) fn shown(control: &Element) -> String {
    let value = control.attr("value").unwrap_or_default().to_owned();
    let kind = control.attr("type").unwrap_or_default().to_ascii_lowercase();
    let text = match (control.name(), kind.as_str()) {
        ("select", _) => chosen(control),
        ("progress" | "meter", _) => format!("{value} of {}", control.attr("max").unwrap_or("1")),
        (_, "checkbox" | "radio") => return checkbox(control.attr("checked").is_some()).to_owned(),
        (_, "hidden" | "password" | "file" | "image") => String::new(),
        _ => value,
    };
    if text.is_empty() { text } else { format!("[{text}]") }
}

fn chosen(list: &Element) -> String {
    let mut options: Vec<&Element> = list.within("option").filter(|it| it.attr("selected").is_some()).collect();
    if options.is_empty() && list.attr("multiple").is_none() {
        options.extend(list.find("option"));
    }
    options.iter().map(|option| one_line(&option.text())).collect::<Vec<_>>().join(", ")
}
