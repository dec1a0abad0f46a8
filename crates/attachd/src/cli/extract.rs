//! `attachd extract`

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use attachd_core::{ByteStream, Document, Error, FileName, Ingester, Outline, Result};
use attachd_documents::{Extractor, Incoming, MAX_FILE_BYTES, Received, bounded};
use attachd_limits::{MemoryBudget, collect};
use attachd_read::{Fit, View};
use attachd_store::Spool;
use attachd_worker::{Extraction, Workers};
use bytes::Bytes;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use super::{print, progress};
use crate::Config;

/// Few enough for one job's time and memory.
const VIEWS_AT_ONCE: usize = 50;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The files to read
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What to write of each file
    #[arg(long, value_enum, default_value_t = Format::Markdown)]
    format: Format,
    /// Write STEM.txt or STEM.json for each file here. Files that share a stem keep their extension: a.docx.txt
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Also write the pictures that a model would be sent here, as STEM.page-3.png or STEM.picture-1.jpg
    #[arg(long, value_name = "DIR")]
    pictures: Option<PathBuf>,
    /// With --pictures, draw every page of a PDF, and not only those that show more than their text
    #[arg(long, requires = "pictures")]
    every_page: bool,
    /// In place of a PDF's text, print the rule that decided each block, and draw the blocks as STEM.page-3.svg
    #[arg(long, conflicts_with_all = ["format", "pictures"])]
    explain: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Its text
    Markdown,
    /// Its pages, its blocks with their places, and its omissions
    Json,
}

/// What came of one file.
struct Read {
    file: Received,
    text: Result<Bytes>,
    outline: Outline,
}

pub(super) async fn open(path: &Path) -> Result<Incoming> {
    let file = tokio::fs::File::open(path).await?;
    let body: ByteStream =
        ReaderStream::with_capacity(file.take(MAX_FILE_BYTES + 1), 256 << 10).map_err(Error::from).boxed();
    let name: FileName = path.file_name().unwrap_or_default().to_string_lossy().parse()?;
    Ok(Incoming { name, label: None, body })
}

pub(super) async fn run(args: Args, config: Config, ingesters: Vec<Arc<dyn Ingester>>) -> Result<bool> {
    let at_once = config.ingest.workers / 2;
    let memory = MemoryBudget::new(config.limits.memory_mb);
    let extractor = Extractor::new(Workers::new(config.ingest, ingesters)?, Arc::new(()), memory);
    for dir in args.out_dir.iter().chain(&args.pictures) {
        std::fs::create_dir_all(dir).map_err(|error| Error::invalid(format!("{}: {error}", dir.display())))?;
    }
    // An output may replace neither an input nor another output.
    let mut taken: HashSet<PathBuf> = args.files.iter().flat_map(|path| path.canonicalize()).collect();
    let bar = progress::bar("Reading", Some(args.files.len() as u64));
    let mut texts = stream::iter(&args.files)
        .map(|path| read(&extractor, path, args.format).map(move |read| (path, read)))
        .buffered(at_once.max(1));
    let ending = if args.format == Format::Json { ".json" } else { ".txt" };
    // JSON documents that follow each other need nothing between them.
    let has_headings = args.files.len() > 1 && args.format == Format::Markdown;
    let mut all_read = true;
    while let Some((path, read)) = texts.next().await {
        let written = async {
            let Read { file, text, outline } = read?;
            if args.explain {
                let dir = args.out_dir.as_deref().unwrap_or(Path::new("."));
                return explain(&extractor, &file, &free_name(&dir.canonicalize()?, path, "", &mut taken)).await;
            }
            for omission in &outline.omissions {
                bar.suspend(|| eprintln!("{}: not read: {omission}", path.display()));
            }
            if let Some(dir) = &args.pictures {
                let views = views_of(&extractor, &file, &outline, args.every_page).await?;
                let stem = free_name(&dir.canonicalize()?, path, "", &mut taken);
                all_read &= write_pictures(&extractor, &file, &views, &stem).await?;
            }
            match &args.out_dir {
                Some(dir) => Ok(std::fs::write(free_name(&dir.canonicalize()?, path, ending, &mut taken), text?)?),
                None => bar.suspend(|| show(&text?, Some(path).filter(|_| has_headings))),
            }
        };
        let written: Result<()> = written.await;
        if let Err(error) = written {
            all_read = false;
            bar.suspend(|| eprintln!("{}: {error}", path.display()));
        }
        bar.inc(1);
    }
    Ok(all_read)
}

async fn read(extractor: &Extractor, path: &Path, format: Format) -> Result<Read> {
    let Incoming { name, label, body } = open(path).await?;
    let bytes = collect(bounded(body, "file", MAX_FILE_BYTES)).await?;
    let file = extractor.identify(Spool::in_memory(bytes), name, label).await?;
    Ok(match extractor.extract(&file, &|_| {}).await {
        Ok(extraction) => Read { outline: extraction.outline.clone(), text: written(extraction, format).await, file },
        Err(error) => Read { file, text: Err(error), outline: Outline::default() },
    })
}

async fn explain(extractor: &Extractor, file: &Received, stem: &Path) -> Result<()> {
    for (page, number) in extractor.explain(file, Fit::USUAL).await?.into_iter().zip(1..) {
        print(format!("Page {number} of {}\n{}\n\n", file.name, page.lines.join("\n")))?;
        if let Some(picture) = page.picture {
            std::fs::write(format!("{}.page-{number}.svg", stem.display()), picture)?;
        }
    }
    Ok(())
}

async fn written(Extraction { text, map, outline, .. }: Extraction, format: Format) -> Result<Bytes> {
    let text = collect(text).await?;
    // The worker is free only once all of its answer is taken.
    let map = collect(map).await?;
    if format == Format::Markdown {
        return Ok(text);
    }
    let markdown = String::from_utf8(text.into()).map_err(Error::internal)?;
    let mut json = Vec::new();
    Document::from_parts(markdown, map.into(), outline)?.write_json(&mut json)?;
    Ok(json.into())
}

async fn views_of(extractor: &Extractor, file: &Received, outline: &Outline, every_page: bool) -> Result<Vec<View>> {
    if extractor.is_picture(&file.blob.mime_type) {
        return Ok(vec![View::Whole]);
    }
    let visuals = extractor.visuals(file, outline).await?;
    Ok(match visuals.page_count {
        Some(count) if every_page => (1..=count).map(View::Page).collect(),
        _ => visuals.all.iter().map(|visual| visual.view).collect(),
    })
}

/// Writes files whose names begin with `stem`. False if some view could not be drawn.
async fn write_pictures(extractor: &Extractor, file: &Received, views: &[View], stem: &Path) -> Result<bool> {
    let mut all_drawn = true;
    for views in views.chunks(VIEWS_AT_ONCE) {
        for (view, drawn) in views.iter().zip(extractor.draw(file, views.to_vec(), Fit::USUAL).await?) {
            let what = format!("{}-{}", if let View::Page(_) = view { "page" } else { "picture" }, view.number());
            let tiles = drawn.map(|drawn| drawn.tiles).unwrap_or_else(|error| {
                eprintln!("{}, {what}: {error}", file.name);
                all_drawn = false;
                Vec::new()
            });
            for (tile, number) in tiles.iter().zip(1..) {
                let part = if tiles.len() > 1 { format!(".tile-{number}") } else { String::new() };
                let extension = if tile.mime_type.as_str() == "image/png" { "png" } else { "jpg" };
                let mut path = stem.as_os_str().to_owned();
                path.push(format!(".{what}{part}.{extension}"));
                std::fs::write(path, &tile.bytes)?;
            }
        }
    }
    Ok(all_drawn)
}

fn show(text: &[u8], heading: Option<&PathBuf>) -> Result<()> {
    heading.map_or(Ok(()), |path| print(format!("==> {} <==\n", path.display())))?;
    print(text)?;
    print(if text.ends_with(b"\n") { "" } else { "\n" })
}

fn free_name(dir: &Path, input: &Path, ending: &str, taken: &mut HashSet<PathBuf>) -> PathBuf {
    let [stem, name] = [input.file_stem(), input.file_name()].map(|name| name.unwrap_or_default().to_string_lossy());
    let names = [format!("{stem}{ending}"), format!("{name}{ending}")]
        .into_iter()
        .chain((1..).map(|number| format!("{name}_{number}{ending}")));
    names.map(|name| dir.join(name)).find(|path| taken.insert(path.clone())).unwrap_or_default()
}
