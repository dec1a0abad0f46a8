//! A CSV that is too large to keep as text. It is described as it streams by.

use std::io::Read;

use attachd_core::{Cause, Document, Error, MediaType, Omitted, Result, Sink, document::Profile};
use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Dialect, SAMPLE_BYTES, TYPES, declared_delimiter, sniff, table::filled_width};
use crate::{limits::MAX_TEXT_BYTES, text};

/// A table's bars may double its size.
const MOST_BYTES: u64 = MAX_TEXT_BYTES / 2;

pub(crate) fn is_large_table(mime_type: &MediaType, size: u64) -> bool {
    TYPES.contains(&mime_type.as_str()) && size > MOST_BYTES
}

/// A description of a CSV or a TSV of any size, in bounded memory.
pub fn read_large_table(mut file: impl Read) -> Result<Document> {
    let mut head = Vec::new();
    file.by_ref().take(SAMPLE_BYTES as u64).read_to_end(&mut head)?;
    let lines = &head[..head.iter().rposition(|&byte| byte == b'\n').unwrap_or(head.len())];
    let sample = text::read(lines)?;
    let declared = declared_delimiter(&sample).map(|(delimiter, _)| delimiter);
    let dialect = Dialect { delimiter: declared.unwrap_or_else(|| sniff(&sample)), quoting: true };
    let encoding = if lines.is_ascii() && !lines.contains(&0) { UTF_8 } else { text::encoding_of(lines) };
    let decoded = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_override(true).build(head.chain(file));
    let has_columns = sample.contains(char::from(dialect.delimiter));

    let (mut reader, mut record) = (dialect.reader(decoded), csv::StringRecord::new());
    let mut profile: Option<Profile> = None;
    while reader.read_record(&mut record).map_err(|_| Error::unreadable("The table is damaged."))? {
        match &mut profile {
            _ if record.iter().all(str::is_empty) => {}
            Some(profile) => profile.add(record.iter()),
            // What stands alone above the header is a title.
            None if has_columns && filled_width(&record.iter().collect::<Vec<_>>()) < 2 => {}
            None => profile = Some(Profile::new(record.iter().collect::<Vec<_>>().into_iter())),
        }
    }
    let mut sink = Sink::new(&|_| {});
    profile.ok_or_else(|| Error::unreadable("The file has no text."))?.blocks().iter().for_each(|it| sink.block(it));
    let reason =
        format!("a table of over {} MiB is only described, and its rows are for code to read", MOST_BYTES >> 20);
    sink.omit_for(Cause::Limit, Omitted::Other("the rows after the first few".to_owned()), &reason);
    Ok(sink.into_document())
}
