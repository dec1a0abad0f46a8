//! What stands for a page's pictures. An address is of no use to a model, and nothing is fetched from it.

use attachd_core::{Cause, Omitted, Sink, document::Text};

use crate::formats::{flow::one_line, pictures, xml::Element};

/// A drawing with this many labels is a chart or a diagram, and no icon.
const CHART_LABELS: usize = 3;

/// Finds the bytes for an address, where they came with the page.
pub(crate) type Enclosed<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

pub(super) fn stand_in(image: &Element, enclosed: Enclosed<'_>, sink: &mut Sink<'_>) -> Text {
    let source = image.attr("src").or_else(|| image.attr("href")).unwrap_or_default().trim();
    let inline = source.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
    let inline = inline.and_then(|(_, data)| base64_simd::forgiving_decode_to_vec(data.as_bytes()).ok());
    let mark = match inline.or_else(|| enclosed(source)) {
        _ if is_small(image) || source.is_empty() => None,
        Some(bytes) => pictures::mark(&bytes, sink),
        None => {
            sink.omit_for(
                Cause::Linked,
                Omitted::Other("pictures that are only linked to".to_owned()),
                "links are not followed",
            );
            None
        }
    };
    pictures::described(mark, image.attr("alt").unwrap_or_default())
}

fn is_small(image: &Element) -> bool {
    let length = |name| image.attr(name).and_then(|length| length.trim_end_matches("px").parse::<u16>().ok());
    match (length("width").map(u32::from), length("height").map(u32::from)) {
        (Some(width), Some(height)) => pictures::is_decoration(width, height),
        (Some(side), None) | (None, Some(side)) => pictures::is_decoration(2 * side, 2 * side),
        (None, None) => false,
    }
}

/// An SVG element's words, and the pictures that it only frames.
pub(super) fn drawing(svg: &Element, enclosed: Enclosed<'_>, sink: &mut Sink<'_>) -> Text {
    let is_shown = |text: &&Element| text.attr("display") != Some("none") && text.attr("visibility") != Some("hidden");
    let texts = svg.within("text").chain(svg.within("foreignObject")).filter(is_shown);
    let mut words: Vec<Text> = texts.map(|text| one_line(&text.text()).into()).collect();
    words.retain(|words| !words.is_blank());
    if words.len() >= CHART_LABELS {
        words.insert(0, pictures::not_drawn("SVG", sink));
    }
    words.extend(svg.within("image").map(|image| stand_in(image, enclosed, sink)));
    Text::joined(&words, " ")
}
