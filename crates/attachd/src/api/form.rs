//! A multipart form with one file in it, which is streamed and never held whole.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use attachd_core::{Error, FileName, Result};
use attachd_documents::too_large;
use attachd_store::Spool;
use axum::{
    body::Body,
    extract::{FromRequest, Multipart, Request, multipart::Field},
};
use futures::{SinkExt, StreamExt, TryStreamExt, channel::mpsc};

use super::body;
use crate::account::Account;

const MAX_FIELDS: usize = 32;
const MAX_FIELD_BYTES: usize = 1024;
/// The boundaries, headers and other fields around the file.
const OVERHEAD_BYTES: u64 = 64 << 10;
/// The parser holds all that comes until it finds a boundary, or the end of a field's headers.
const MAX_UNPARSED_BYTES: usize = 1 << 20;

/// Counts what has gone into the parser since it last gave any of a file.
#[derive(Clone, Default)]
struct Unparsed(Arc<AtomicUsize>);

impl Unparsed {
    fn bounded(self, form: Body) -> Body {
        Body::from_stream(body::stream(form).map(move |chunk| {
            let chunk = chunk?;
            if self.0.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_UNPARSED_BYTES {
                return Err(Error::invalid("The form has over 1 MiB that is in no file. Check its boundary."));
            }
            Ok(chunk)
        }))
    }

    fn reset(&self) {
        self.0.store(0, Ordering::Relaxed);
    }
}

pub(super) struct Form {
    pub(super) file: FormFile,
    pub(super) fields: HashMap<String, String>,
}

pub(super) struct FormFile {
    pub(super) spool: Spool,
    pub(super) name: FileName,
    pub(super) label: Option<String>,
}

/// The fields may come before the file or after it.
pub(super) async fn read(account: &Account, request: Request, file_field: &str, most: u64) -> Result<Form> {
    if body::announced_length(request.headers()) > most + OVERHEAD_BYTES {
        return Err(too_large("file", most));
    }
    let unparsed = Unparsed::default();
    let request = request.map(|form| unparsed.clone().bounded(form));
    let mut form = Multipart::from_request(request, &()).await.map_err(|wrong| Error::invalid(wrong.body_text()))?;
    let mut file = None;
    let mut fields = HashMap::new();
    for _ in 0..MAX_FIELDS {
        let Some(field) = form.next_field().await.map_err(|error| body::broken(&error))? else {
            let file = file.ok_or_else(|| Error::invalid(format!("The form has no field `{file_field}`.")))?;
            return Ok(Form { file, fields });
        };
        let key = field.name().unwrap_or_default().to_owned();
        if key != file_field {
            fields.insert(key, read_text(field, MAX_FIELD_BYTES).await?);
        } else if file.is_none() {
            file = Some(read_file(account, field, &unparsed, most).await?);
        } else {
            // A second file is refused at its first byte.
            read_text(field, 0).await?;
        }
    }
    Err(Error::invalid(format!("The form may have at most {MAX_FIELDS} fields.")))
}

async fn read_text(mut field: Field<'_>, most: usize) -> Result<String> {
    let mut value = Vec::new();
    while let Some(chunk) = field.chunk().await.map_err(|error| body::broken(&error))? {
        value.extend(chunk);
        if value.len() > most {
            let message = format!("The form may have one file, and other fields of at most {MAX_FIELD_BYTES} bytes.");
            return Err(Error::invalid(message));
        }
    }
    Ok(String::from_utf8_lossy(&value).into_owned())
}

async fn read_file(account: &Account, field: Field<'_>, unparsed: &Unparsed, most: u64) -> Result<FormFile> {
    // Browsers and HTTP clients escape a quote in the name this way.
    let name = field.file_name().unwrap_or_default().replace("%22", "\"").parse()?;
    let label = field.content_type().map(str::to_owned);
    // A field borrows its form, and a spool wants a stream of its own.
    let (mut sender, chunks) = mpsc::channel(1);
    let mut field = field.inspect(|_| unparsed.reset()).map_err(|error| body::broken(&error)).map(Ok);
    let feed = async move { sender.send_all(&mut field).await };
    let (_, spool) = tokio::join!(feed, account.documents.spool(chunks.boxed(), "file", most));
    Ok(FormFile { spool: spool?, name, label })
}
