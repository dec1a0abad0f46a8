//! What a page paints besides text: each image and path, with its place and its kind.

use pdfboss_core::{
    Dict, Document, Matrix, Object, Page, Point, Rect, Stream,
    content::{ContentOps, Op},
};

const MAX_DEPTH: usize = 8;
/// A page with this many is a drawing, whatever the rest are.
pub(super) const MAX_MARKS: usize = 20_000;
/// Forms that call forms could make a small file endless.
const MAX_OPERATORS: usize = 5_000_000;
const MAX_VEILS: usize = 1000;
const LEAST_OPACITY: f64 = 0.03;
/// A box thinner than this, in points, is a rule.
const RULE_WIDTH: f32 = 2.5;

#[derive(Debug, Clone, Copy)]
pub(super) struct Mark {
    pub(super) kind: Kind,
    pub(super) area: Rect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// Its length in the file tells it from others in the same place.
    Image { length: usize },
    /// Filled, in a colour that is not white.
    Box { colour: [u8; 3] },
    /// Filled in white, which shows only by what it covers.
    Blank,
    /// Level and upright lines, and the outlines of boxes.
    Rule,
    /// A path with curves or slanting lines.
    Shape { curves: usize, slants: usize },
    /// No mark of its own. The page has spot colours or outlined letters, so what passes for white there may show.
    OddInk,
}

pub(super) struct Painting {
    pub(super) marks: Vec<Mark>,
    pub(super) veils: Vec<Veil>,
}

/// Text that begins outside its clip, or is transparent.
pub(super) struct Veil {
    pub(super) at: Point,
    /// Nothing, if it is transparent.
    pub(super) clip: Option<Rect>,
}

pub(super) fn of_page(document: &Document, page: &Page) -> Painting {
    let mut walker = Walker { document, marks: Vec::new(), veils: Vec::new(), operators: 0, has_odd_ink: false };
    let state =
        State { matrix: Matrix::identity(), colour: [0; 3], clip: page.crop_box, is_clear: false, leading: 0.0 };
    walker.walk(&page.content(document).unwrap_or_default(), &page.resources, state, 0);
    let is_cut_short = walker.marks.len() >= MAX_MARKS;
    walker
        .marks
        .extend((walker.has_odd_ink || is_cut_short).then_some(Mark { kind: Kind::OddInk, area: page.crop_box }));
    Painting { marks: walker.marks, veils: walker.veils }
}

struct Walker<'a> {
    document: &'a Document,
    marks: Vec<Mark>,
    veils: Vec<Veil>,
    operators: usize,
    has_odd_ink: bool,
}

#[derive(Clone, Copy)]
struct State {
    matrix: Matrix,
    colour: [u8; 3],
    /// Around all that can show.
    clip: Rect,
    /// Its fills are transparent.
    is_clear: bool,
    leading: f32,
}

/// One connected part of a path.
#[derive(Clone, Copy)]
struct Figure {
    area: Rect,
    pen: Point,
    curves: usize,
    slants: usize,
}

impl Figure {
    fn at(pen: Point) -> Self {
        Self { area: Rect { x0: pen.x, y0: pen.y, x1: pen.x, y1: pen.y }, pen, curves: 0, slants: 0 }
    }

    fn reach(&mut self, to: Point) {
        self.area = self.area.union(Self::at(to).area);
        self.pen = to;
    }

    fn line(&mut self, to: Point) {
        // The mitred corners of a table's border slant too, but only by its width.
        self.slants += usize::from((to.x - self.pen.x).abs().min((to.y - self.pen.y).abs()) > 1.6);
        self.reach(to);
    }
}

impl Walker<'_> {
    fn walk(&mut self, content: &[u8], resources: &Dict, mut state: State, depth: usize) {
        let mut operators = ContentOps::new(content);
        let mut saved = Vec::new();
        let mut line = Matrix::identity();
        let mut path: Vec<Figure> = Vec::new();
        while let Ok(Some((operator, _))) = operators.next_op() {
            self.operators += 1;
            if self.marks.len() >= MAX_MARKS || self.operators > MAX_OPERATORS {
                return;
            }
            match operator {
                Op::Save => saved.push(state),
                Op::Restore => state = saved.pop().unwrap_or(state),
                Op::Concat(matrix) => state.matrix = matrix.concat(state.matrix),
                Op::SetFillGray(grey) => state.colour = colour(&[grey]),
                Op::SetFillRGB(red, green, blue) => state.colour = colour(&[red, green, blue]),
                Op::SetFillCMYK(cyan, magenta, yellow, black) => state.colour = colour(&[cyan, magenta, yellow, black]),
                Op::SetFillColor(values) | Op::SetFillColorN(values, _) => state.colour = colour(&values),
                Op::SetFillColorSpace(name) => self.has_odd_ink |= self.is_of_inks(&name.0, resources),
                Op::SetTextRender(1 | 2 | 5 | 6) => self.has_odd_ink = true,
                Op::SetExtGState(name) => state.is_clear = self.is_clear(&name.0, resources).unwrap_or(state.is_clear),
                Op::BeginText => line = Matrix::identity(),
                Op::SetTextMatrix(matrix) => line = matrix,
                Op::SetLeading(leading) => state.leading = leading,
                Op::TextMove(x, y) => line = moved(line, x, y),
                Op::TextMoveSetLeading(x, y) => (line, state.leading) = (moved(line, x, y), -y),
                Op::TextNextLine => line = moved(line, 0.0, -state.leading),
                Op::ShowText(_) | Op::ShowTextAdjusted(_) => self.show(line, state),
                Op::NextLineShowText(_) | Op::NextLineShowTextSpaced(..) => {
                    line = moved(line, 0.0, -state.leading);
                    self.show(line, state);
                }
                Op::ClipNonZero | Op::ClipEvenOdd => {
                    let around = path.iter().map(|figure| figure.area).reduce(Rect::union);
                    state.clip = around.map_or(state.clip, |area| clipped(state.clip, area));
                }
                Op::EndPath => path.clear(),
                Op::Stroke | Op::CloseStroke => self.paint(&mut path, state, None),
                Op::Fill | Op::FillEvenOdd if is_white(state.colour) => {
                    let boxes = path.drain(..).filter(|figure| figure.curves + figure.slants == 0);
                    boxes.for_each(|figure| self.add(Kind::Blank, figure.area, state));
                }
                Op::Fill
                | Op::FillEvenOdd
                | Op::FillStroke
                | Op::FillStrokeEvenOdd
                | Op::CloseFillStroke
                | Op::CloseFillStrokeEvenOdd => self.paint(&mut path, state, Some(state.colour)),
                // A gradient fills whatever the clip lets show.
                Op::Shading(_) => self.add(Kind::Box { colour: [128; 3] }, state.clip, state),
                Op::InlineImage(image) => self.add_image(image.data.len(), state),
                Op::XObject(name) => self.call(&name.0, resources, state, depth),
                other => extend(&mut path, &other, state.matrix),
            }
        }
    }

    fn show(&mut self, line: Matrix, state: State) {
        let at = state.matrix.apply(line.apply(Point { x: 0.0, y: 0.0 }));
        if (state.is_clear || !state.clip.contains(at)) && self.veils.len() < MAX_VEILS {
            self.veils.push(Veil { at, clip: (!state.is_clear).then_some(state.clip) });
        }
    }

    /// Nothing, if this graphics state does not say.
    fn is_clear(&self, name: &str, resources: &Dict) -> Option<bool> {
        let opacity = self.entry(self.resource(resources, "ExtGState", name)?.as_dict()?, "ca")?.as_f64()?;
        Some(opacity < LEAST_OPACITY)
    }

    fn paint(&mut self, path: &mut Vec<Figure>, state: State, fill: Option<[u8; 3]>) {
        for Figure { area, curves, slants, .. } in path.drain(..) {
            let is_thin = area.width().min(area.height()) < RULE_WIDTH;
            // Rounded corners leave a box a box.
            let is_rounded =
                slants == 0 && curves == 4 && area.width().max(area.height()) > 1.3 * area.width().min(area.height());
            let kind = match fill {
                _ if is_thin => Kind::Rule,
                _ if curves + slants > 0 && !is_rounded => Kind::Shape { curves, slants },
                Some(colour) if !is_white(colour) => Kind::Box { colour },
                _ => Kind::Rule,
            };
            self.add(kind, area, state);
        }
    }

    fn entry(&self, dict: &Dict, key: &str) -> Option<Object> {
        self.document.resolve(dict.get(key)?).ok()
    }

    fn resource(&self, resources: &Dict, kind: &str, name: &str) -> Option<Object> {
        self.entry(self.entry(resources, kind)?.as_dict()?, name)
    }

    /// Whether a colour space's numbers are amounts of ink, or places in a palette.
    fn is_of_inks(&self, space: &str, resources: &Dict) -> bool {
        let space = self.resource(resources, "ColorSpace", space);
        let family = space.as_ref().and_then(|space| space.as_array()?.first()?.as_name());
        family.is_some_and(|family| ["Separation", "DeviceN", "Indexed", "Lab"].contains(&family.0.as_str()))
    }

    fn call(&mut self, name: &str, resources: &Dict, state: State, depth: usize) {
        let Some(Object::Stream(stream)) = self.resource(resources, "XObject", name) else { return };
        if stream.dict.get_name("Subtype").is_some_and(|subtype| subtype.0 == "Image") {
            self.add_image(stream.data.len(), state);
        } else if depth < MAX_DEPTH {
            let own = self.entry(&stream.dict, "Resources");
            let matrix = form_matrix(&stream).concat(state.matrix);
            let clip = match numbers(&stream, "BBox")[..] {
                [x0, y0, x1, y1] => clipped(state.clip, Rect { x0, y0, x1, y1 }.transform(matrix)),
                _ => state.clip,
            };
            let state = State { matrix, clip, ..state };
            let content = self.document.stream_data(&stream).unwrap_or_default();
            self.walk(&content, own.as_ref().and_then(Object::as_dict).unwrap_or(resources), state, depth + 1);
        }
    }

    fn add_image(&mut self, length: usize, state: State) {
        self.add(Kind::Image { length }, Rect { x0: 0.0, y0: 0.0, x1: 1.0, y1: 1.0 }.transform(state.matrix), state);
    }

    fn add(&mut self, kind: Kind, area: Rect, state: State) {
        if let Some(area) = area.intersect(state.clip) {
            self.marks.push(Mark { kind, area });
        }
    }
}

fn extend(path: &mut Vec<Figure>, operator: &Op, matrix: Matrix) {
    let at = |x: f32, y: f32| matrix.apply(Point { x, y });
    match (operator, path.last_mut()) {
        (&Op::MoveTo(x, y), _) => path.push(Figure::at(at(x, y))),
        (&Op::Rect(x, y, width, height), _) => {
            let mut figure = Figure::at(at(x, y));
            for corner in [at(x + width, y), at(x + width, y + height), at(x, y + height)] {
                figure.line(corner);
            }
            path.push(figure);
        }
        (&Op::LineTo(x, y), Some(figure)) => figure.line(at(x, y)),
        (&(Op::CurveTo(.., x, y) | Op::CurveToV(.., x, y) | Op::CurveToY(.., x, y)), Some(figure)) => {
            figure.curves += 1;
            figure.reach(at(x, y));
        }
        _ => {}
    }
}

fn moved(line: Matrix, x: f32, y: f32) -> Matrix {
    Matrix { e: x, f: y, ..Matrix::identity() }.concat(line)
}

/// If nothing is left, it has no size.
fn clipped(clip: Rect, by: Rect) -> Rect {
    clip.intersect(by).unwrap_or(Rect { x1: clip.x0, y1: clip.y0, ..clip })
}

fn numbers(form: &Stream, key: &str) -> Vec<f32> {
    form.dict.get_array(key).unwrap_or_default().iter().filter_map(Object::as_f64).map(|it| it as f32).collect()
}

fn form_matrix(form: &Stream) -> Matrix {
    match numbers(form, "Matrix")[..] {
        [a, b, c, d, e, f] => Matrix { a, b, c, d, e, f },
        _ => Matrix::identity(),
    }
}

/// Near enough to tell colours apart, in whatever space they are given.
fn colour(values: &[f32]) -> [u8; 3] {
    let rgb = match *values {
        [grey] => [grey; 3],
        [red, green, blue] => [red, green, blue],
        [cyan, magenta, yellow, black] => [cyan, magenta, yellow].map(|ink| (1.0 - ink) * (1.0 - black)),
        _ => [0.5; 3],
    };
    rgb.map(|value| (value * 255.0) as u8)
}

fn is_white(colour: [u8; 3]) -> bool {
    colour.iter().all(|&value| value >= 252)
}
