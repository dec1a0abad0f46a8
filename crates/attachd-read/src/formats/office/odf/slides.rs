//! A presentation's pages.

use std::collections::HashMap;

use attachd_core::{Result, Sink};

use super::{
    super::{
        package::Package,
        slides::{self, Artwork, End, Frame, Shape, Slide},
    },
    Reader,
    frames::is_shape,
};
use crate::formats::{
    flow::{Block, Look, Paragraph},
    xml::{Element, damaged},
};

pub(crate) fn read(package: &Package<'_>, sink: &mut Sink<'_>) -> Result<Vec<Slide>> {
    let content = package.part("content.xml")?;
    let shared = package.lesser_part("styles.xml", sink);
    let mut reader = Reader::new(package, &shared, sink);
    reader.styles.add_all(&content);
    let presentation = content.at("body/presentation").ok_or_else(damaged)?;
    let mut masters: Vec<&Element> = shared.within("master-page").collect();
    let mut slides = Vec::new();
    for page in presentation.all("page") {
        let mut slide = reader.slide(page, size(&shared, page));
        // What every slide of a kind shows is read with the first of them.
        if let Some(index) = masters.iter().position(|master| master.attr("name") == page.attr("master-page-name")) {
            let own = masters.remove(index).elements().filter(|it| is_shape(it.name()) && it.attr("class").is_none());
            for shape in own.filter(|shape| shape.find("image").is_none()) {
                slide.shapes.push(Shape { frame: None, ..reader.slide_shape(shape, None, &mut HashMap::new()) });
            }
        }
        let footer = presentation.all("footer-decl").find(|it| it.attr("name") == page.attr("use-footer-name"));
        slide.shapes.extend(
            footer.map(|it| Shape::of_paragraphs(vec![Paragraph::of(&it.text(), &Look::default())], None, false)),
        );
        slides.push(slide);
    }
    Ok(slides)
}

impl Reader<'_, '_> {
    fn slide(&mut self, page: &Element, frame: Option<Frame>) -> Slide {
        let visibility =
            self.styles.property("drawing-page", page.attr("style-name"), "drawing-page-properties", "visibility");
        let mut slide = Slide { frame, is_hidden: visibility == Some("hidden"), ..Slide::default() };
        let mut words = HashMap::new();
        for element in page.elements() {
            match element.name() {
                "forms" => self.note_controls(element),
                "annotation" => slide.comments.push(self.comment(element)),
                "notes" => {
                    let boxes = element.elements().filter(|it| matches!(it.attr("class"), None | Some("notes")));
                    slide.notes.extend(boxes.flat_map(|shape| self.slide_shape(shape, None, &mut words).blocks));
                }
                _ => slide.shapes.push(self.slide_shape(element, frame, &mut words)),
            }
        }
        slide.artwork = self.artwork(page);
        let end = |connector: &Element, shape, marker| {
            let words = words.get(connector.attr(shape)?).filter(|words| !words.is_empty())?;
            let marker = self.styles.property("graphic", connector.attr("style-name"), "graphic-properties", marker);
            Some(End { words, has_arrow: marker.is_some_and(|name| !name.is_empty()) })
        };
        let joined = |it: &Element| {
            Some(slides::connection(&end(it, "start-shape", "marker-start")?, &end(it, "end-shape", "marker-end")?))
        };
        slide.connections = page.within("connector").filter_map(joined).collect();
        slide
    }

    fn artwork(&self, page: &Element) -> Artwork {
        let count = |names: &[&str]| names.iter().map(|name| page.within(name).count()).sum::<usize>();
        let is_drawn = |shape: &&Element| {
            let property = |name| self.styles.property("graphic", shape.attr("style-name"), "graphic-properties", name);
            shape.attr("class").is_none() && [property("fill"), property("stroke")] != [Some("none"); 2]
        };
        let is_box = |shape: &&Element| {
            let kind = shape.at("enhanced-geometry").and_then(|it| it.attr("type")).unwrap_or_default();
            kind.to_lowercase().contains("rect")
        };
        let (boxes, others): (Vec<&Element>, Vec<&Element>) =
            page.within("custom-shape").filter(is_drawn).partition(is_box);
        Artwork {
            boxes: boxes.len() + count(&["rect"]) + count(&["image"]).min(1),
            shapes: others.len() + count(&["connector", "line", "path", "polyline", "polygon", "ellipse", "circle"]),
            is_diagram: false,
        }
    }

    /// Notes in `words` what each shape that has an id says.
    fn slide_shape(&mut self, source: &Element, slide: Option<Frame>, words: &mut HashMap<String, String>) -> Shape {
        let class = source.attr("class").unwrap_or_default();
        if matches!(source.name(), "g" | "a") && source.attr("display") != Some("none") {
            let members: Vec<Shape> = source.elements().map(|member| self.slide_shape(member, slide, words)).collect();
            return Shape::of_group(&members, slide);
        }
        if !is_shape(source.name()) || source.is("placeholder") || class == "page-number" {
            return Shape::default();
        }
        let mark = self.shape(source, &Look::default());
        let mut shape = Shape { blocks: std::mem::take(&mut self.floating), frame: frame(source), is_title: false };
        if class == "title" {
            let paragraph = |block| if let Block::Paragraph(paragraph) = block { Some(paragraph) } else { None };
            shape = Shape::of_paragraphs(shape.blocks.into_iter().filter_map(paragraph).collect(), shape.frame, true);
        }
        shape.blocks.retain(|block| !matches!(block, Block::Paragraph(paragraph) if paragraph.is_blank()));
        shape.blocks.extend(Some(mark).filter(|mark| !mark.is_blank()).as_ref().map(Block::of_mark));
        words.extend(source.attr("id").map(|id| (id.to_owned(), shape.words())));
        shape
    }
}

fn size(shared: &Element, page: &Element) -> Option<Frame> {
    let master = shared.within("master-page").find(|it| it.attr("name") == page.attr("master-page-name"))?;
    let layout = shared.within("page-layout").find(|it| it.attr("name") == master.attr("page-layout-name"))?;
    let length = |name| points(layout.at("page-layout-properties")?.attr(name)?);
    Some(Frame { width: length("page-width")?, height: length("page-height")?, ..Frame::default() })
}

fn frame(shape: &Element) -> Option<Frame> {
    let own = |name| points(shape.attr(name)?);
    let moved = || {
        let (_, rest) = shape.attr("transform")?.split_once("translate")?;
        let mut lengths = rest.split(['(', ')', ' ', ',']).filter_map(points);
        lengths.next().zip(lengths.next())
    };
    let (left, top) = own("x").zip(own("y")).or_else(moved).or_else(|| own("x1").zip(own("y1")))?;
    Some(Frame { left, top, width: own("width").unwrap_or(0.0), height: own("height").unwrap_or(0.0) })
}

fn points(length: &str) -> Option<f64> {
    const UNITS: [(&str, f64); 6] =
        [("cm", 72.0 / 2.54), ("mm", 7.2 / 2.54), ("in", 72.0), ("pt", 1.0), ("pc", 12.0), ("px", 0.75)];
    let length = UNITS.iter().find_map(|(unit, size)| Some(length.strip_suffix(unit)?.parse::<f64>().ok()? * size));
    length.filter(|length| length.is_finite())
}
