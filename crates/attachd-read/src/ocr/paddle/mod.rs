//! PP-OCR: one network finds the lines of text, and another reads each. It knows Latin, Chinese and Japanese.

mod detection;
mod recognition;

use std::sync::OnceLock;

use attachd_core::{Error, Result};
use image::GrayImage;
use rayon::prelude::*;
use rten::{Model, ModelOptions};
use rten_tensor::{NdTensor, Tensor};

use self::recognition::Recogniser;
use super::{Engine, Legibility, Line, Reading, page::Page, weights};
use crate::layout::{Area, Direction};

/// An area runs up or down the page if it is this many times as high as it is wide.
const TALL: f32 = 1.8;
/// Which way up a page is, is judged by the starts of so many of its longest lines.
const PROBES: usize = 3;
const PROBE_HEIGHTS: f32 = 8.0;

#[derive(Clone)]
pub(super) struct Paddle;

struct Networks {
    detector: Model,
    recogniser: Recogniser,
}

impl Paddle {
    pub(super) fn find() -> Option<Self> {
        weights::are_installed().then_some(Self)
    }
}

impl Engine for Paddle {
    fn read(&self, page: &Page) -> Result<Reading> {
        static NETWORKS: OnceLock<Result<Networks>> = OnceLock::new();
        let networks = NETWORKS.get_or_init(Networks::load).as_ref().map_err(Error::clone)?;
        // Within the library's own pool, lines are read side by side and no thread waits for another.
        rten::thread_pool().run(|| networks.read(page))
    }
}

impl Networks {
    fn load() -> Result<Self> {
        let load = |file: weights::File| {
            let mut options = ModelOptions::with_ops(operators());
            options.prepack_weights(true).load_file(weights::folder().join(file.name)).map_err(Error::internal)
        };
        Ok(Self { detector: load(weights::DETECTOR)?, recogniser: Recogniser::new(load(weights::RECOGNISER)?)? })
    }

    fn read(&self, page: &Page) -> Result<Reading> {
        let found = detection::lines(&self.detector, page)?;
        let main = self.main_direction(page, &found)?;
        let areas: Vec<Area> = found.into_iter().flat_map(|area| detection::cut_at_rules(area, main, page)).collect();
        let lines = areas.par_iter().with_max_len(1).map(|&area| self.read_line(page, area, main));
        let mut lines: Vec<Line> = lines.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        lines.sort_by(|a, b| main.area(a.area()).y.middle().total_cmp(&main.area(b.area()).y.middle()));
        Ok(Reading { lines, unread: None })
    }

    /// The way that most of the text runs.
    fn main_direction(&self, page: &Page, areas: &[Area]) -> Result<Direction> {
        let excess_width: f32 = areas.iter().map(|area| area.x.length() - area.y.length()).sum();
        let usual = if excess_width >= 0.0 { Direction::Right } else { Direction::Down };
        let mut longest: Vec<Area> = areas.iter().map(|&area| usual.area(area)).collect();
        longest.sort_by(|a, b| b.x.length().total_cmp(&a.x.length()));
        let sureness = |direction: Direction| -> Result<f32> {
            let each = longest.iter().take(PROBES).map(|&Area { mut x, y }| {
                x.end = x.end.min(x.start + PROBE_HEIGHTS * y.length());
                Ok(sure_letters(self.recogniser.read(page, usual.on_page(Area { x, y }), direction)?.as_ref()))
            });
            each.sum()
        };
        Ok(if sureness(usual.opposite())? > sureness(usual)? { usual.opposite() } else { usual })
    }

    /// One that stands across the main direction may be a turned label, which runs either way, or a narrow sign.
    fn read_line(&self, page: &Page, area: Area, main: Direction) -> Result<Option<Line>> {
        let line = self.recogniser.read(page, area, main)?;
        let own = main.area(area);
        let is_sound =
            |line: &Line| line.legibility == Legibility::Sound && own.y.length() < 2.0 * TALL * own.x.length();
        if own.y.length() < TALL * own.x.length() || line.as_ref().is_some_and(is_sound) {
            return Ok(line);
        }
        let turned =
            [main.across(), main.across().opposite()].map(|direction| self.recogniser.read(page, area, direction));
        let all = turned.into_iter().chain([Ok(line)]).collect::<Result<Vec<_>>>()?;
        Ok(all.into_iter().max_by(|a, b| sure_letters(a.as_ref()).total_cmp(&sure_letters(b.as_ref()))).flatten())
    }
}

/// Only these are built into the program.
fn operators() -> rten::OpRegistry {
    rten::op_registry!(
        Add,
        AveragePool,
        BatchNormalization,
        Concat,
        Conv,
        ConvTranspose,
        Div,
        Erf,
        GlobalAveragePool,
        HardSigmoid,
        Identity,
        MatMul,
        MaxPool,
        Mul,
        Pow,
        ReduceMean,
        Relu,
        Reshape,
        Resize,
        Shape,
        Sigmoid,
        Slice,
        Softmax,
        Sqrt,
        Squeeze,
        Sub,
        Transpose,
        Unsqueeze
    )
}

/// The letters of a line, each counted by how sure the network is of its word.
fn sure_letters(line: Option<&Line>) -> f32 {
    let words = line.into_iter().flat_map(|line| &line.words);
    words.map(|word| word.text.chars().count() as f32 * word.confidence.powi(2)).sum()
}

/// Runs a network on a picture, which both take in three colours from -1 to 1.
fn run(network: &Model, picture: &GrayImage) -> Result<Tensor<f32>> {
    const COLOURS: usize = 3;
    let half = f32::from(u8::MAX) / 2.0;
    let values: Vec<f32> = picture.iter().map(|&value| f32::from(value) / half - 1.0).collect();
    let shape = [1, COLOURS, picture.height() as usize, picture.width() as usize];
    let output = network.run_one(NdTensor::from_data(shape, values.repeat(COLOURS)).into(), None);
    output.map_err(Error::internal)?.try_into().map_err(Error::internal)
}
