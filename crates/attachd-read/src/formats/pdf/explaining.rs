//! Shows how each page was read: its blocks drawn on it, and the rule that decided each.

use attachd_core::{Result, document::Bounds};
use serde::{Deserialize, Serialize};

use super::{Shared, draw_pages, lay_out, open, settle};
use crate::{Fit, layout};

/// Later pages are explained in words alone.
const MAX_DRAWN: usize = 100;
const QUOTED_CHARS: usize = 60;

/// How one page of a PDF was read.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explained {
    /// A line for each block, with its number, its kind, its rule and its first words.
    pub lines: Vec<String>,
    /// The page with those numbers on their boxes, in SVG.
    pub picture: Option<String>,
}

struct Decision {
    kind: &'static str,
    rule: String,
    words: String,
    bounds: Option<Bounds>,
}

/// Explains the reading of a PDF's text layer.
pub fn explain(bytes: &[u8], fit: Fit) -> Result<Vec<Explained>> {
    let document = open(bytes)?;
    let mut pages = lay_out(Shared::of(&document).reader(&document))?;
    settle(&document, &mut pages);
    let drawings = draw_pages(bytes, &Vec::from_iter(1..=pages.len().min(MAX_DRAWN)), fit)?;
    let explained = pages.iter().enumerate().map(|(index, page)| {
        let blocks = layout::decided(&page.pieces).map(|layout::Decided { block, rule }| {
            let text = block.rows.iter().flat_map(|row| &row.cells).map(|cell| &cell.text).chain([&block.text]);
            let words = text
                .flat_map(|text| text.chars().chain([' ']))
                .take(QUOTED_CHARS)
                .collect::<String>()
                .replace('\n', " ");
            Decision { kind: block.kind.name(), rule, words, bounds: block.bounds() }
        });
        let refused = page.refused.iter().map(|&(bounds, veto)| Decision {
            kind: "no table",
            rule: veto.to_owned(),
            words: String::new(),
            bounds: Some(bounds),
        });
        let decisions: Vec<Decision> = blocks.chain(refused).collect();
        let line = |(it, number): (&Decision, usize)| {
            format!("{number} {} ({}) {}", it.kind, it.rule, it.words).trim_end().to_owned()
        };
        let tiles = drawings.get(index).and_then(|drawn| drawn.as_ref().ok()).map(|drawn| &drawn.tiles[..]);
        let picture = if let Some([whole]) = tiles { Some(svg(whole, &decisions)) } else { None };
        Explained { lines: decisions.iter().zip(1..).map(line).collect(), picture }
    });
    Ok(explained.collect())
}

/// It has none of the file's words.
fn svg(page: &crate::Fitted, decisions: &[Decision]) -> String {
    let (width, height) = (f64::from(page.width), f64::from(page.height));
    let data = base64_simd::STANDARD.encode_to_string(&page.bytes);
    let mut svg = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-size="11">"#);
    svg += &format!(r#"<image width="{width}" height="{height}" href="data:{};base64,{data}"/>"#, page.mime_type);
    for (Decision { kind, rule, bounds, .. }, number) in decisions.iter().zip(1..) {
        let Some([left, top, right, bottom]) = bounds.map(Bounds::edges) else { continue };
        let (x, y, across, down) = (left * width, top * height, (right - left) * width, (bottom - top) * height);
        let colour = match *kind {
            "heading" => "crimson",
            "table" => "green",
            "no table" => "darkorange",
            "paragraph" => "royalblue",
            _ => "purple",
        };
        svg += &format!(r#"<g fill="{colour}" transform="translate({x:.0} {y:.0})"><title>{kind}: {rule}</title>"#);
        svg += &format!(r#"<text x="-2" y="9" text-anchor="end">{number}</text>"#);
        svg += &format!(r#"<rect width="{across:.0}" height="{down:.0}" stroke="{colour}" fill-opacity="0.08"/></g>"#);
    }
    svg + "</svg>\n"
}
