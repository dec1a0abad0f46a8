//! The shapes of one slide, and where each stands.

use std::{collections::HashMap, rc::Rc};

use attachd_core::{Cause, Omitted, Sink, document::Text};

use super::{
    super::{
        drawing::{Part, text},
        slides::{self, End, Frame, Shape, Slide},
    },
    artwork::{self, Backdrop},
    template::{Template, family, placeholder},
};
use crate::formats::{
    flow::{Block, Look, Paragraph, shortened},
    pictures,
    xml::Element,
};

/// A connector's end is named by so much of its shape's text.
const NAME_BYTES: usize = 80;

pub(super) struct Reader<'a, 's> {
    part: Part<'a>,
    templates: &'a [&'a Template; 2],
    /// The slide's own.
    frame: Option<Frame>,
    sink: &'a mut Sink<'s>,
    /// Each shape's words, by its id, if the slide has connectors.
    names: Option<HashMap<String, String>>,
    backdrop: Backdrop,
}

/// From a group's own coordinates to the slide's.
#[derive(Clone, Copy)]
struct Transform {
    shift: (f64, f64),
    scale: (f64, f64),
}

fn frame(transform: &Element, offset: &str, extent: &str) -> Option<Frame> {
    let (offset, extent) = (transform.at(offset)?, transform.at(extent)?);
    let number = |element: &Element, name: &str| element.number::<i64>(name).map(|it| it as f64);
    Some(Frame {
        left: number(offset, "x")?,
        top: number(offset, "y")?,
        width: number(extent, "cx")?,
        height: number(extent, "cy")?,
    })
}

pub(super) fn own_frame(shape: &Element) -> Option<Frame> {
    /// In 60,000ths of a degree.
    const EIGHTH_TURN: i64 = 45 * 60_000;
    let transform = shape.at("spPr/xfrm").or_else(|| shape.at("xfrm"))?;
    let Frame { left, top, width, height } = frame(transform, "off", "ext")?;
    let eighths = transform.number::<i64>("rot").unwrap_or(0).div_euclid(EIGHTH_TURN).rem_euclid(4);
    Some(match eighths {
        1 | 2 => Frame {
            left: left + (width - height) / 2.0,
            top: top + (height - width) / 2.0,
            width: height,
            height: width,
        },
        _ => Frame { left, top, width, height },
    })
}

impl Transform {
    const NONE: Self = Self { shift: (0.0, 0.0), scale: (1.0, 1.0) };

    fn apply(self, frame: Frame) -> Frame {
        Frame {
            left: self.shift.0 + self.scale.0 * frame.left,
            top: self.shift.1 + self.scale.1 * frame.top,
            width: self.scale.0 * frame.width,
            height: self.scale.1 * frame.height,
        }
    }

    fn within(self, group: &Element) -> Option<Self> {
        let transform = group.at("grpSpPr/xfrm")?;
        let outer = self.apply(frame(transform, "off", "ext")?);
        let inner = frame(transform, "chOff", "chExt").filter(|it| it.width > 0.0 && it.height > 0.0)?;
        let scale = (outer.width / inner.width, outer.height / inner.height);
        Some(Self { shift: (outer.left - scale.0 * inner.left, outer.top - scale.1 * inner.top), scale })
    }
}

impl<'a, 's> Reader<'a, 's> {
    pub(super) fn new(
        part: Part<'a>,
        templates: &'a [&'a Template; 2],
        frame: Option<Frame>,
        sink: &'a mut Sink<'s>,
    ) -> Self {
        Self { part, templates, frame, sink, names: None, backdrop: Backdrop::default() }
    }

    pub(super) fn slide(mut self, root: &Element) -> Slide {
        let connectors: Vec<&Element> = root.within("cxnSp").collect();
        self.names = (!connectors.is_empty()).then(HashMap::new);
        self.backdrop = Backdrop::of(root, *self.templates);
        let mut shapes =
            root.at("cSld/spTree").map(|it| self.members(it, Transform::NONE, &Look::default())).unwrap_or_default();
        // Some programs export each slide as its background.
        if shapes.iter().all(|shape| shape.blocks.is_empty()) {
            let mark = root.at("cSld/bg").and_then(|it| self.part.picture(it.find("blip")?, self.sink));
            shapes.push(Shape { blocks: mark.as_ref().map(Block::of_mark).into_iter().collect(), ..Shape::default() });
        }
        Slide {
            frame: self.frame,
            shapes,
            connections: connectors.iter().filter_map(|connector| self.connection(connector)).collect(),
            artwork: artwork::of(root),
            ..Slide::default()
        }
    }

    fn members(&mut self, group: &Element, transform: Transform, look: &Look) -> Vec<Shape> {
        let is_shape = |element: &&Element| !element.name().ends_with("Pr") && element.name() != "extLst";
        group.elements().filter(is_shape).map(|shape| self.shape(shape, transform, look)).collect()
    }

    fn shape(&mut self, source: &Element, transform: Transform, outer: &Look) -> Shape {
        let identity = source.elements().next().and_then(|it| it.at("cNvPr"));
        let holder = placeholder(source);
        let inherited: Vec<&Element> = self.templates.iter().filter_map(|it| it.matching(holder?)).collect();
        let frame =
            own_frame(source).map(|it| transform.apply(it)).or_else(|| inherited.iter().find_map(|it| own_frame(it)));
        let is_hidden = identity.is_some_and(|it| it.is("hidden")) || frame.is_some_and(|it| self.is_off_the_slide(it));
        let mut look = outer.hidden_if(is_hidden);
        let link =
            identity.and_then(|it| self.part.links.named_by(it.at("hlinkClick")?, "id")).filter(|it| it.is_external);
        look.link = link.map(|link| Rc::from(link.target.as_str()));

        if source.name() == "grpSp" {
            return Shape::of_group(
                &self.members(source, transform.within(source).unwrap_or(transform), &look),
                self.frame,
            );
        }
        let mut styles: Vec<&Element> = inherited.iter().filter_map(|it| it.at("txBody/lstStyle")).collect();
        if holder.map(family) == Some("body") {
            styles.extend(self.templates[1].root.at("txStyles/bodyStyle"));
        }
        let setting = text::Setting { links: self.part.links, theme: &self.templates[1].theme };
        look.ground = match source.at("spPr/solidFill") {
            Some(fill) => setting.theme.exact(fill),
            None => frame.and_then(|frame| self.backdrop.behind(frame)),
        };
        let graphic = source.at("graphic/graphicData").and_then(|data| match data.at("tbl") {
            Some(table) => Some(vec![text::table(table, setting, &look)]),
            None => self.part.graphic(data, &look.on(None), self.sink),
        });
        let shape = match graphic {
            Some(blocks) => Shape { blocks, frame, is_title: false },
            None => {
                let bodies = source.within("txBody").flat_map(|body| text::paragraphs(body, &styles, setting, &look));
                let mut paragraphs: Vec<Paragraph> = bodies.collect();
                paragraphs.insert(0, self.marks(source, identity, &look));
                Shape::of_paragraphs(paragraphs, frame, holder.map(family) == Some("title"))
            }
        };
        if let (Some(names), Some(id)) = (&mut self.names, identity.and_then(|it| it.attr("id"))) {
            names.insert(id.to_owned(), shortened(&shape.words(), NAME_BYTES));
        }
        shape
    }

    fn is_off_the_slide(&self, frame: Frame) -> bool {
        let is_before = frame.left + frame.width < 0.0 || frame.top + frame.height < 0.0;
        is_before || self.frame.is_some_and(|slide| frame.left >= slide.width || frame.top >= slide.height)
    }

    /// What stands for a shape's picture, object or film.
    fn marks(&mut self, source: &Element, identity: Option<&Element>, look: &Look) -> Paragraph {
        let mut marks: Vec<Text> =
            source.find("blip").and_then(|it| self.part.picture(it, self.sink)).into_iter().collect();
        marks.extend(source.find("oleObj").map(|object| self.part.object(object, self.sink)));
        if source.find("videoFile").or_else(|| source.find("audioFile")).is_some() {
            let what = Omitted::Other("sound and film".to_owned());
            self.sink.omit_for(Cause::Unsupported, what, "what a slide plays is not read");
            marks.push(Text::added("[Sound or film, not read]"));
        }
        let description =
            identity.and_then(|it| it.attr("descr")).filter(|_| source.name() != "sp" || !marks.is_empty());
        let marks = Some(Text::joined(&marks, " ")).filter(|marks| !marks.is_blank());
        let mut paragraph = Paragraph::default();
        paragraph.push_mark(&pictures::described(marks, description.unwrap_or_default()), look);
        paragraph
    }

    fn connection(&self, connector: &Element) -> Option<String> {
        let name =
            |end: &str| self.names.as_ref()?.get(connector.find(end)?.attr("id")?).filter(|name| !name.is_empty());
        let has_arrow =
            |end: &str| connector.find(end).and_then(|it| it.attr("type")).is_some_and(|kind| kind != "none");
        let end = |shape, line| Some(End { words: name(shape)?, has_arrow: has_arrow(line) });
        Some(slides::connection(&end("stCxn", "headEnd")?, &end("endCxn", "tailEnd")?))
    }
}
