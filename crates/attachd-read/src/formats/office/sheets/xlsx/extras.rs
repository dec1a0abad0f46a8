//! What a sheet has beside its cells: drawings, controls and comments.

use std::collections::HashSet;

use attachd_core::Sink;

use super::{
    super::{
        super::{
            drawing::{Part, text::plain_body},
            embedded,
            package::{Links, Package},
        },
        Sheet,
    },
    looks,
};
use crate::formats::{
    flow::{Block, Comment, Look, Paragraph, fields::checkbox, one_line},
    pictures,
    xml::{self, Element},
};

pub(crate) fn add_drawings(sheet: &mut Sheet, package: &Package<'_>, links: &Links, sink: &mut Sink<'_>) {
    let row = |anchor: &Element| anchor.at("from/row")?.text().trim().parse().ok();
    for path in links.of_kind("drawing") {
        let drawing = package.lesser_part(path, sink);
        let part = Part { package, links: &package.links(path) };
        let mut anchors: Vec<&Element> = drawing.elements().collect();
        anchors.sort_by_key(|anchor| row(anchor));
        for anchor in anchors {
            sheet.draw(row(anchor), shapes(anchor, part, &Look::default(), sink));
        }
    }
    for path in links.of_kind("vmlDrawing") {
        // Excel's own VML is not always well formed.
        let text = String::from_utf8_lossy(&package.bytes(path).unwrap_or_default()).replace("<br>", "<br/>");
        for shape in xml::parse(&text).unwrap_or_default().within("shape") {
            sheet.draw(None, control(shape).into_iter().collect());
        }
    }
    for path in links.of_kind("oleObject").chain(links.of_kind("package")) {
        sheet.draw(None, vec![Block::of_mark(&embedded::object(path, package.bytes(path), "an object", sink))]);
    }
}

fn shapes(parent: &Element, part: Part<'_>, look: &Look, sink: &mut Sink<'_>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for shape in parent.elements() {
        let properties = shape.elements().next().and_then(|it| it.at("cNvPr"));
        let look = &look.hidden_if(properties.is_some_and(|it| it.is("hidden")));
        match shape.name() {
            // It stands for a control, which the VML has.
            "sp" if shape.find("compatExt").is_some() => {}
            "sp" | "cxnSp" => {
                blocks.extend(shape.at("txBody").into_iter().flat_map(|it| plain_body(it, part.links, look)))
            }
            "pic" if look.is_shown() => {
                let mark = shape.find("blip").and_then(|blip| part.picture(blip, sink));
                let description = properties.and_then(|it| it.attr("descr")).unwrap_or_default();
                blocks.push(Block::of_mark(&pictures::described(mark, description)));
            }
            "graphicFrame" => {
                blocks.extend(shape.find("graphicData").and_then(|it| part.graphic(it, look, sink)).unwrap_or_default())
            }
            "AlternateContent" => {
                blocks.extend(shape.elements().next().map(|it| shapes(it, part, look, sink)).unwrap_or_default());
            }
            "grpSp" | "twoCellAnchor" | "oneCellAnchor" | "absoluteAnchor" => {
                blocks.extend(shapes(shape, part, look, sink))
            }
            _ => {}
        }
    }
    blocks
}

/// A box to tick, a button or a label.
fn control(shape: &Element) -> Option<Block> {
    let data = shape.at("ClientData")?;
    let label = one_line(&shape.at("textbox").map(Element::text).unwrap_or_default());
    let text = match data.attr("ObjectType")? {
        "Note" => return None,
        "Checkbox" | "Radio" => {
            let is_checked = data.at("Checked").is_some_and(|it| it.text().trim() == "1");
            let row = data.at("Anchor").and_then(|it| it.text().split(',').nth(2)?.trim().parse::<u32>().ok());
            let place = row.map(|row| format!(" (at row {})", u64::from(row) + 1)).unwrap_or_default();
            format!("{} {label}{place}", checkbox(is_checked))
        }
        _ => label,
    };
    Some(Paragraph::of(&text, &Look::default()).into())
}

/// A thread is stored a second time as a note, for programs that know no threads.
pub(super) fn add_comments(
    sheet: &mut Sheet,
    package: &Package<'_>,
    links: &Links,
    people: &Element,
    sink: &mut Sink<'_>,
) {
    let place = |comment: &Element| comment.attr("ref").unwrap_or_default().to_owned();
    for comment in package.linked_part(links, "threadedComment", sink).all("threadedComment") {
        let person = people.all("person").find(|person| person.attr("id") == comment.attr("personId"));
        let author = person.and_then(|it| it.attr("displayName")).unwrap_or_default().to_owned();
        let text = comment.at("text").map(Element::text).unwrap_or_default();
        sheet.comments.push(Comment { author, place: place(comment), text: text.into() });
    }
    let threads: HashSet<String> = sheet.comments.iter().map(|comment| comment.place.clone()).collect();
    let notes = package.linked_part(links, "comments", sink);
    let authors: Vec<String> = notes.within("author").map(Element::text).collect();
    for note in notes.within("comment").filter(|note| !threads.contains(&place(note))) {
        let author = note.number("authorId").and_then(|index: usize| authors.get(index)).cloned().unwrap_or_default();
        let text = note.at("text").map(looks::text).unwrap_or_default().words;
        sheet.comments.push(Comment { author, place: place(note), text: text.into() });
    }
}
