//! Text in fonts that a file does not embed, and for which the renderer has no substitute: CJK and symbols.
//!
//! It is painted over the finished page, in whichever of the system's fonts has each character.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use ab_glyph_rasterizer::{Point, Rasterizer, point};
use fontdb::Database;
use image::RgbaImage;
use pdfboss_core::{Dict, Document, Matrix, Object, Page};
use pdfboss_text::{ReadingOrder, TextSpan, extract_spans};
use ttf_parser::{Face, OutlineBuilder};

/// How far forms within forms are searched for fonts.
const MAX_DEPTH: usize = 3;
const MAX_GLYPH_PIXELS: f32 = 2000.0;

static SYSTEM_FONTS: LazyLock<Database> = LazyLock::new(|| {
    let mut fonts = Database::new();
    fonts.load_system_fonts();
    fonts
});

/// False if the system has no font for some of that text.
pub(super) fn paint(document: &Document, page: &Page, scale: f32, pixels: &mut RgbaImage) -> bool {
    let mut missing = HashSet::new();
    find_missing(document, &page.resources, 0, &mut missing);
    if missing.is_empty() {
        return true;
    }
    let to_pixels = page_to_pixels(page, scale);
    let mut glyphs = Glyphs::default();
    let mut is_complete = true;
    for span in extract_spans(document, page, ReadingOrder::Content).unwrap_or_default() {
        if missing.contains(&span.font_name) && !span.invisible && span.size * scale < MAX_GLYPH_PIXELS {
            is_complete &= paint_span(&span, &mut glyphs, to_pixels, pixels);
        }
    }
    is_complete
}

fn find_missing(document: &Document, resources: &Dict, depth: usize, missing: &mut HashSet<String>) {
    let entry = |dict: &Dict, key: &str| document.resolve(dict.get(key)?).ok();
    let each = |key: &str| -> Vec<Object> {
        let listed = entry(resources, key);
        let values = listed.iter().filter_map(Object::as_dict).flat_map(Dict::iter);
        values.filter_map(|(_, value)| document.resolve(value).ok()).collect()
    };
    for font in each("Font").iter().filter_map(Object::as_dict) {
        let Some(name) = entry(font, "BaseFont").and_then(|name| Some(name.as_name()?.0.clone())) else { continue };
        let descendant = entry(font, "DescendantFonts").and_then(|all| document.resolve(all.as_array()?.first()?).ok());
        let descriptor = entry(descendant.as_ref().and_then(Object::as_dict).unwrap_or(font), "FontDescriptor");
        let mut keys = descriptor.iter().filter_map(Object::as_dict).flat_map(Dict::iter);
        let is_embedded = keys.any(|(key, _)| key.0.starts_with("FontFile"));
        let has_substitute = descendant.is_none() && !name.contains("Symbol") && !name.contains("Dingbats");
        if !is_embedded && !has_substitute {
            missing.insert(name);
        }
    }
    if depth < MAX_DEPTH {
        for form in each("XObject").iter().filter_map(Object::as_stream) {
            if let Some(Object::Dict(inner)) =
                entry(&form.dict, "Resources").filter(|it| it.as_dict() != Some(resources))
            {
                find_missing(document, &inner, depth + 1, missing);
            }
        }
    }
}

fn page_to_pixels(page: &Page, scale: f32) -> Matrix {
    let area = page.crop_box;
    let [a, b, c, d, e, f] = match page.rotate.rem_euclid(360) {
        90 => [0.0, 1.0, 1.0, 0.0, -area.y0, -area.x0],
        180 => [-1.0, 0.0, 0.0, 1.0, area.x1, -area.y0],
        270 => [0.0, -1.0, -1.0, 0.0, area.y1, area.x1],
        _ => [1.0, 0.0, 0.0, -1.0, -area.x0, area.y1],
    }
    .map(|value| value * scale);
    Matrix { a, b, c, d, e, f }
}

/// The glyphs share the run's own length, in proportion to their widths.
fn paint_span(span: &TextSpan, glyphs: &mut Glyphs, to_pixels: Matrix, pixels: &mut RgbaImage) -> bool {
    let all: Vec<Option<Glyph>> = span.text.chars().map(|c| glyphs.get(c)).collect();
    let advance = |glyph: &Option<Glyph>| glyph.as_ref().filter(|_| !span.vertical).map_or(1.0, |it| it.advance);
    let total: f32 = all.iter().map(advance).sum();
    let (across, up) = (span.end_x - span.x, span.end_y - span.y);
    let angle = if span.vertical { 0.0 } else { up.atan2(across) };
    let (sin, cos) = angle.sin_cos();
    // A column hangs from its glyphs' top middles.
    let (left, down) = if span.vertical { (0.5 * span.size, 0.88 * span.size) } else { (0.0, 0.0) };
    let (red, green, blue) = span.color.unwrap_or_default();
    let mut done = 0.0;
    for glyph in &all {
        let share = done / total;
        done += advance(glyph);
        let [a, b, c, d] = [cos, sin, -sin, cos].map(|value| value * span.size);
        let to_page = Matrix { a, b, c, d, e: span.x + share * across - left, f: span.y + share * up - down };
        if let Some(glyph) = glyph {
            glyph.paint(to_page.concat(to_pixels), [red, green, blue], pixels);
        }
    }
    all.iter().all(Option::is_some)
}

/// The outlines that have been looked for.
#[derive(Default)]
struct Glyphs {
    by_character: HashMap<char, Option<Glyph>>,
    /// The font that had the last one, which is tried first.
    last_font: Option<fontdb::ID>,
}

impl Glyphs {
    fn get(&mut self, c: char) -> Option<Glyph> {
        let Self { by_character, last_font } = self;
        let search = || {
            let plain = SYSTEM_FONTS.faces().filter(|face| face.style == fontdb::Style::Normal && face.weight.0 <= 500);
            let mut fonts = last_font.iter().copied().chain(plain.map(|face| face.id));
            let outline = |id| SYSTEM_FONTS.with_face_data(id, |data, index| Glyph::of(data, index, c)).flatten();
            let (id, glyph) = fonts.find_map(|id| Some((id, outline(id)?)))?;
            *last_font = Some(id);
            Some(glyph)
        };
        if c == '\u{fffd}' { None } else { by_character.entry(c).or_insert_with(search).clone() }
    }
}

/// In units of the font's size.
#[derive(Clone, Default)]
struct Glyph {
    curves: Vec<[Point; 4]>,
    advance: f32,
    start: Point,
    pen: Point,
}

impl Glyph {
    fn of(data: &[u8], index: u32, c: char) -> Option<Self> {
        let face = Face::parse(data, index).ok()?;
        let id = face.glyph_index(c)?;
        let mut glyph = Self::default();
        if face.outline_glyph(id, &mut glyph).is_none() && !c.is_whitespace() {
            return None;
        }
        let units = f32::from(face.units_per_em());
        glyph.advance = f32::from(face.glyph_hor_advance(id)?) / units;
        for at in glyph.curves.iter_mut().flatten() {
            *at = point(at.x / units, at.y / units);
        }
        Some(glyph)
    }

    fn paint(&self, to_pixels: Matrix, colour: [f32; 3], pixels: &mut RgbaImage) {
        let place = |at: Point| to_pixels.apply(pdfboss_core::Point { x: at.x, y: at.y });
        let curves: Vec<_> = self.curves.iter().map(|curve| curve.map(place)).collect();
        let least =
            |of: fn(&pdfboss_core::Point) -> f32| curves.iter().flatten().map(of).fold(f32::MAX, f32::min).floor();
        let (left, top) = (least(|at| at.x), least(|at| at.y));
        let (width, height) = (-least(|at| -at.x) - left + 1.0, -least(|at| -at.y) - top + 1.0);
        if !(1.0..MAX_GLYPH_PIXELS).contains(&width) || !(1.0..MAX_GLYPH_PIXELS).contains(&height) {
            return;
        }
        let mut raster = Rasterizer::new(width as usize, height as usize);
        for curve in curves {
            let [from, first, second, to] = curve.map(|at| point(at.x - left, at.y - top));
            raster.draw_cubic(from, first, second, to);
        }
        raster.for_each_pixel_2d(|x, y, cover| {
            let (x, y) = (left + x as f32, top + y as f32);
            if let Some(pixel) = pixels.get_pixel_mut_checked(x as u32, y as u32).filter(|_| x >= 0.0 && y >= 0.0) {
                for (value, ink) in pixel.0.iter_mut().zip(colour) {
                    *value = (f32::from(*value) + (255.0 * ink - f32::from(*value)) * cover.min(1.0)) as u8;
                }
            }
        });
    }
}

impl OutlineBuilder for Glyph {
    fn move_to(&mut self, x: f32, y: f32) {
        self.start = point(x, y);
        self.pen = self.start;
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.curve_to(self.pen.x, self.pen.y, x, y, x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let towards = |end: f32, control: f32| (end + 2.0 * control) / 3.0;
        self.curve_to(towards(self.pen.x, x1), towards(self.pen.y, y1), towards(x, x1), towards(y, y1), x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.curves.push([self.pen, point(x1, y1), point(x2, y2), point(x, y)]);
        self.pen = point(x, y);
    }

    fn close(&mut self) {
        self.line_to(self.start.x, self.start.y);
    }
}
