//! PowerPoint's presentations. See ECMA-376, part 1, 19.

mod artwork;
mod shapes;
mod template;

use std::collections::{HashMap, HashSet};

use attachd_core::{Cause, Omitted, Result, Sink, document::Text};

use self::{shapes::Reader, template::Template};
use super::{
    drawing::{Part, text},
    package::{Links, Package},
    slides::{Frame, Slide},
};
use crate::formats::{
    flow::{self, Block, Comment, Look},
    xml::Element,
};

pub(super) fn read(package: &Package<'_>, sink: &mut Sink<'_>) -> Result<Vec<Slide>> {
    let path = package.main("ppt/presentation.xml");
    let root = package.part(&path)?;
    let links = package.links(&path);
    let size = |name: &str| root.at("sldSz")?.number(name);
    let mut deck = Deck {
        package,
        frame: size("cx").zip(size("cy")).map(|(width, height)| Frame { width, height, ..Frame::default() }),
        authors: ["commentAuthors", "authors"].map(|kind| package.linked_part(&links, kind, sink)),
        templates: HashMap::new(),
        shown_templates: HashSet::new(),
    };
    let mut slides = Vec::new();
    for entry in root.at("sldIdLst").into_iter().flat_map(Element::elements) {
        let path = links.named_by(entry, "id").map_or("", |link| link.target.as_str());
        slides.push(deck.slide(path, sink).unwrap_or_else(|error| {
            sink.omit_for(Cause::Damaged, Omitted::page(slides.len() + 1), &error.to_string());
            Slide { notes: vec![Block::of_mark(&Text::added("[This slide could not be read.]"))], ..Slide::default() }
        }));
    }
    Ok(slides)
}

struct Deck<'a> {
    package: &'a Package<'a>,
    frame: Option<Frame>,
    /// Those of the older and of the newer comments.
    authors: [Element; 2],
    /// Layouts and masters, by their paths.
    templates: HashMap<String, Template>,
    /// Those whose own text has been read. It is given on the first slide that shows it.
    shown_templates: HashSet<String>,
}

impl Deck<'_> {
    fn slide(&mut self, path: &str, sink: &mut Sink<'_>) -> Result<Slide> {
        let root = self.package.part(path)?;
        let links = self.package.links(path);
        let layout = self.load(links.of_kind("slideLayout").next());
        let master = self.templates[&layout].links.of_kind("slideMaster").next().map(str::to_owned);
        let master = self.load(master.as_deref());
        let templates = [&self.templates[&layout], &self.templates[&master]];

        let part = Part { package: self.package, links: &links };
        let mut slide = Reader::new(part, &templates, self.frame, sink).slide(&root);
        let mut shows_template = root.flag("showMasterSp") != Some(false);
        for (path, template) in [layout, master].into_iter().zip(templates) {
            if shows_template && self.shown_templates.insert(path) {
                slide.shapes.extend(template.fixed_text());
            }
            shows_template &= template.root.flag("showMasterSp") != Some(false);
        }
        slide.is_hidden = root.flag("show") == Some(false);
        slide.notes = self.notes(&links, sink);
        slide.comments = links.of_kind("comments").flat_map(|path| self.comments(path, sink)).collect();
        Ok(slide)
    }

    fn load(&mut self, path: Option<&str>) -> String {
        let path = path.unwrap_or_default();
        self.templates.entry(path.to_owned()).or_insert_with(|| Template::read(self.package, path));
        path.to_owned()
    }

    fn notes(&self, links: &Links, sink: &mut Sink<'_>) -> Vec<Block> {
        let Some(path) = links.of_kind("notesSlide").next() else { return Vec::new() };
        let (page, links) = (self.package.lesser_part(path, sink), self.package.links(path));
        let is_margin = |shape: &&Element| {
            matches!(template::placeholder(shape).and_then(|it| it.attr("type")), Some("sldNum" | "hdr" | "ftr" | "dt"))
        };
        let bodies = page.within("sp").filter(|shape| !is_margin(shape)).filter_map(|shape| shape.at("txBody"));
        bodies.flat_map(|body| text::plain_body(body, &links, &Look::default())).collect()
    }

    fn comments(&self, path: &str, sink: &mut Sink<'_>) -> Vec<Comment> {
        let part = self.package.lesser_part(path, sink);
        let comment = |source: &Element| {
            let mut authors = self.authors.iter().flat_map(Element::elements);
            let author = authors.find(|it| it.attr("id") == source.attr("authorId")).and_then(|it| it.attr("name"));
            let body = source.at("txBody").map(|body| text::plain_body(body, &Links::default(), &Look::default()));
            let text = body.map(|body| flow::flat(&body)).or_else(|| Some(source.at("text")?.text().into()));
            Comment {
                author: author.unwrap_or_default().to_owned(),
                text: text.unwrap_or_default(),
                ..Comment::default()
            }
        };
        part.within("cm").flat_map(|first| [first].into_iter().chain(first.within("reply"))).map(comment).collect()
    }
}
