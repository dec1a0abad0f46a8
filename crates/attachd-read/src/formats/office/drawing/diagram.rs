//! SmartArt, as a list that is nested as its boxes are.

use std::collections::HashMap;

use super::{
    super::package::Links,
    text::{self, Setting},
    theme::Theme,
};
use crate::formats::{
    flow::{Block, Look, Paragraph, Role},
    xml::Element,
};

pub(super) fn read(model: &Element) -> Vec<Block> {
    let mut children: HashMap<&str, Vec<(usize, &str)>> = HashMap::new();
    for tie in model.within("cxn").filter(|tie| matches!(tie.attr("type"), None | Some("parOf"))) {
        if let (Some(parent), Some(child)) = (tie.attr("srcId"), tie.attr("destId")) {
            children.entry(parent).or_default().push((tie.number("srcOrd").unwrap_or(0), child));
        }
    }
    let points: Vec<&Element> = model.within("pt").collect();
    let mut unread: HashMap<&str, &Element> = points.iter().filter_map(|&it| Some((it.attr("modelId")?, it))).collect();
    // The root is taken first, and the points that nothing ties to it last.
    let (roots, others): (Vec<&Element>, Vec<&Element>) = points.iter().partition(|it| it.attr("type") == Some("doc"));
    let mut waiting: Vec<(usize, &str)> =
        roots.iter().chain(&others).rev().filter_map(|point| Some((0, point.attr("modelId")?))).collect();
    let mut blocks = Vec::new();
    while let Some((depth, id)) = waiting.pop() {
        let Some(point) = unread.remove(id) else { continue };
        let item = item(point, depth);
        let depth = depth + usize::from(!item.is_blank());
        blocks.push(item.into());
        let mut below = children.remove(id).unwrap_or_default();
        below.sort_by_key(|&(order, _)| order);
        waiting.extend(below.into_iter().rev().map(|(_, child)| (depth, child)));
    }
    blocks
}

fn item(point: &Element, depth: usize) -> Paragraph {
    let mut item = Paragraph::default();
    let lines = point.at("t").map(|body| {
        text::paragraphs(body, &[], Setting { links: &Links::default(), theme: &Theme::default() }, &Look::default())
    });
    for mut line in lines.into_iter().flatten().rev() {
        line.push(" ", &Look::default());
        item.prepend(line);
    }
    item.role = Role::Item(depth);
    item.label = "-".to_owned();
    item
}
