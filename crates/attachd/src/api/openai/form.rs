//! A multipart form with one file in it, which is streamed and never held whole.

use std::collections::HashMap;

use attachd_core::{Error, FileName, Result};
use attachd_store::Spool;
use axum::{extract::Multipart, http::HeaderMap};
use futures::{SinkExt, StreamExt, TryStreamExt, channel::mpsc};

use crate::{account::Account, api::body, pipeline::Incoming};

const MAX_FIELDS: usize = 32;
const MAX_FIELD_BYTES: usize = 1024;
/// The boundaries, headers and other fields around the file.
pub(super) const OVERHEAD_BYTES: u64 = 64 << 10;

pub(super) struct Form {
    pub(super) spool: Spool,
    pub(super) name: FileName,
    pub(super) label: Option<String>,
    pub(super) fields: HashMap<String, String>,
}

/// The fields may come before the file or after it.
pub(super) async fn read(
    account: &Account,
    headers: &HeaderMap,
    mut form: Multipart,
    file_field: &str,
    most: u64,
) -> Result<Form> {
    body::check_length(headers, "file", most + OVERHEAD_BYTES).map_err(|_| crate::pipeline::too_large("file", most))?;
    let (mut file, mut fields) = (None, HashMap::new());
    for _ in 0..MAX_FIELDS {
        let Some(mut field) = form.next_field().await.map_err(|error| body::broken(&error))? else {
            let (spool, name, label) =
                file.ok_or_else(|| Error::invalid(format!("The form has no field `{file_field}`.")))?;
            return Ok(Form { spool, name, label, fields });
        };
        let key = field.name().unwrap_or_default().to_owned();
        if key != file_field || file.is_some() {
            let mut value = Vec::new();
            while let Some(chunk) = field.chunk().await.map_err(|error| body::broken(&error))? {
                value.extend(chunk);
                if value.len() > MAX_FIELD_BYTES || key == file_field {
                    return Err(Error::invalid(format!(
                        "The form may have one file, and other fields of at most {MAX_FIELD_BYTES} bytes."
                    )));
                }
            }
            fields.insert(key, String::from_utf8_lossy(&value).into_owned());
            continue;
        }
        // Browsers and HTTP clients escape a quote in the name this way.
        let (name, label) = (
            field.file_name().unwrap_or_default().replace("%22", "\"").parse()?,
            field.content_type().map(str::to_owned),
        );
        // A field borrows its form, and a spool wants a stream of its own.
        let (mut sender, chunks) = mpsc::channel(1);
        let feed = async move { sender.send_all(&mut field.map_err(|error| body::broken(&error)).map(Ok)).await };
        let (_, spool) = tokio::join!(feed, account.local()?.spool(Incoming::limit(chunks.boxed(), "file", most)));
        file = Some((spool?, name, label));
    }
    Err(Error::invalid(format!("The form may have at most {MAX_FIELDS} fields.")))
}
