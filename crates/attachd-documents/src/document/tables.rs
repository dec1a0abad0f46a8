//! A document's tables: described where they are too long to show, and as CSV for code.

use std::{ops::Range, sync::Arc};

use attachd_core::{
    ByteStream, Error, Result, Sink,
    document::{
        Cell, Profile,
        map::{Entry, Table},
    },
};
use attachd_limits::{Cores, once};
use futures::{StreamExt, TryStreamExt, stream};

use super::{AttachedFile, MappedText, whole};

/// A table of fewer rows is read, and not computed on.
const LARGE_ROWS: usize = 200;
/// A text is mostly large tables if the rest is no more than this share of it, or these bytes.
const REST_SHARE: u64 = 5;
const MAX_REST_BYTES: u64 = 1 << 20;
const MAX_DESCRIBED: usize = 50;
const WINDOW_BYTES: u64 = 1 << 20;

impl AttachedFile {
    /// The text with a description in the place of each large table. Nothing, unless it is mostly such tables.
    pub async fn abridged(&self) -> Result<Option<String>> {
        let text = Arc::new(self.mapped_text().await?);
        let large: Vec<Table> = text.contents.tables.iter().filter(|it| it.rows > LARGE_ROWS).cloned().collect();
        let rest = text.contents.length - large.iter().map(|it| it.bytes.end - it.bytes.start).sum::<u64>();
        let is_mostly_tables = rest <= MAX_REST_BYTES.min(text.contents.length / REST_SHARE);
        if !is_mostly_tables || !(1..=MAX_DESCRIBED).contains(&large.len()) {
            return Ok(None);
        }
        let (kind, cores) = (format!("abridged 1 {}", text.blob().reference().cid), self.extractor().cores().clone());
        let make = async move {
            let (mut abridged, mut from) = (String::new(), 0);
            for table in large {
                abridged += &text.shown_between(from..table.bytes.start).await?;
                abridged += &described(&text, &cores, table.bytes.clone()).await?;
                from = table.bytes.end;
            }
            Ok(once(abridged + &text.shown_between(from..text.contents.length).await?))
        };
        Ok(Some(String::from_utf8_lossy(&whole(&*self.derive(kind, make).await?).await?).into_owned()))
    }

    /// Each of its tables as CSV, with its cells' exact values.
    pub async fn tables(&self) -> Result<impl Iterator<Item = ByteStream> + use<>> {
        let (text, cores) = (Arc::new(self.mapped_text().await?), self.extractor().cores().clone());
        // A description of a table, and its first rows, must not pass for the table.
        let is_described = self.workers().reader().only_describes(&self.blob.mime_type, self.blob.size);
        let tables = if is_described { Vec::new() } else { text.contents.tables.clone() }.into_iter();
        Ok(tables.map(move |table| rows(text.clone(), cores.clone(), table.bytes, csv).map_ok(Into::into).boxed()))
    }
}

/// What `take` makes of the rows of the table that has these bytes, a window at a time.
fn rows<T: Send + 'static>(
    text: Arc<MappedText>,
    cores: Cores,
    table: Range<u64>,
    take: fn(&mut dyn Iterator<Item = Vec<String>>) -> Result<T>,
) -> impl futures::Stream<Item = Result<T>> + Send {
    stream::try_unfold(table.start, move |from| {
        let (text, cores, rest) = (text.clone(), cores.clone(), from..table.end);
        async move {
            if rest.is_empty() {
                return Ok(None);
            }
            let window = text.contents.window(from..rest.end.min(from + WINDOW_BYTES));
            let (markdown, steps) = text.read_window(&window).await?;
            let next = window.text.end.max(from + 1);
            let work = move || {
                let is_own =
                    |entry: &Entry<'_>| entry.is_row() && entry.bytes.end > rest.start && entry.bytes.start < rest.end;
                let values = |entry: Entry<'_>| entry.row().cells.iter().map(Cell::exact).map(Into::into).collect();
                take(&mut window.entries(&text.contents, &markdown, &steps).filter(is_own).map(values))
            };
            Ok(Some((cores.run(work).await??, next)))
        }
    })
}

fn csv(rows: &mut dyn Iterator<Item = Vec<String>>) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row).map_err(Error::internal)?;
    }
    writer.into_inner().map_err(Error::internal)
}

async fn described(text: &Arc<MappedText>, cores: &Cores, table: Range<u64>) -> Result<String> {
    let mut windows = rows(text.clone(), cores.clone(), table, |rows| Ok(rows.collect::<Vec<_>>())).boxed();
    let mut profile: Option<Profile> = None;
    while let Some(rows) = windows.try_next().await? {
        let add = move || {
            for row in rows {
                let values = row.iter().map(String::as_str);
                match &mut profile {
                    Some(profile) => profile.add(values),
                    None => profile = Some(Profile::new(values)),
                }
            }
            profile
        };
        profile = cores.run(add).await?;
    }
    let mut sink = Sink::new(&|_| {});
    profile.into_iter().flat_map(Profile::blocks).for_each(|block| sink.block(&block));
    Ok(sink.finish().0)
}
