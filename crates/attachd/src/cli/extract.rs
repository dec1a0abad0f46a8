//! `attachd extract`

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use attachd_core::{ByteStream, Error, FileName, Ingester, Result};
use attachd_documents::{Incoming, MAX_FILE_BYTES, Reader, Spool, bounded, collect};
use attachd_ingest::Ingest;
use bytes::Bytes;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use super::{print, progress};
use crate::Config;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The files to read
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write STEM.txt for each file here. Files that share a stem keep their extension: a.docx.txt
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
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
    let reader = Reader::new(Ingest::new(config.ingest, ingesters)?, Arc::new(()));
    if let Some(dir) = &args.out_dir {
        std::fs::create_dir_all(dir).map_err(|error| Error::invalid(format!("{}: {error}", dir.display())))?;
    }
    // An output may replace neither an input nor another output.
    let mut taken: HashSet<PathBuf> = args.files.iter().flat_map(|path| path.canonicalize()).collect();
    let bar = progress::bar("Reading", Some(args.files.len() as u64));
    let mut texts = stream::iter(&args.files)
        .map(|path| text_of(&reader, path).map(move |text| (path, text)))
        .buffered(at_once.max(1));
    let mut all_read = true;
    while let Some((path, text)) = texts.next().await {
        let written = text.and_then(|text| match &args.out_dir {
            Some(dir) => Ok(std::fs::write(free_name(&dir.canonicalize()?, path, &mut taken), text)?),
            None => bar.suspend(|| show(&text, Some(path).filter(|_| args.files.len() > 1))),
        });
        if let Err(error) = written {
            all_read = false;
            bar.suspend(|| eprintln!("{}: {error}", path.display()));
        }
        bar.inc(1);
    }
    Ok(all_read)
}

async fn text_of(reader: &Reader, path: &Path) -> Result<Bytes> {
    let Incoming { name, label, body } = open(path).await?;
    let bytes = collect(bounded(body, "file", MAX_FILE_BYTES)).await?;
    let file = reader.identify(Spool::in_memory(bytes), name, label).await?;
    if file.blob.mime_type.is_image() {
        let message = "This is an image. A model is sent the picture itself, so there is no text to print.";
        return Err(Error::invalid(message));
    }
    collect(reader.extract(&file, &|_| {}).await?.text).await
}

fn show(text: &[u8], heading: Option<&PathBuf>) -> Result<()> {
    heading.map_or(Ok(()), |path| print(format!("==> {} <==\n", path.display())))?;
    print(text)?;
    print(if text.ends_with(b"\n") { "" } else { "\n" })
}

fn free_name(dir: &Path, input: &Path, taken: &mut HashSet<PathBuf>) -> PathBuf {
    let [stem, name] = [input.file_stem(), input.file_name()].map(|name| name.unwrap_or_default().to_string_lossy());
    let names = [format!("{stem}.txt"), format!("{name}.txt")]
        .into_iter()
        .chain((1..).map(|number| format!("{name}_{number}.txt")));
    names.map(|name| dir.join(name)).find(|path| taken.insert(path.clone())).unwrap_or_default()
}
