//! Objects in an S3 bucket.

use std::{
    io,
    ops::Range,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use attachd_core::{ByteStream, Error, ErrorKind, Result};
use attachd_limits::collect;
use attachd_outbound::{Again, retrying};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use object_store::{
    ClientConfigKey, GetOptions, ObjectStore, ObjectStoreExt, PutPayload, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey},
    client::{HttpError, HttpErrorKind},
    multipart::MultipartStore,
    path::Path,
};
use tokio::io::AsyncReadExt;
use tokio_util::io::StreamReader;

use super::{Objects, Stamp};
use crate::spool::Content;

/// The smallest part that S3 takes.
const PART_BYTES: usize = 5 << 20;
const PARTS_AT_ONCE: usize = 2;
const RETRIES: u32 = 2;
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct S3 {
    bucket: AmazonS3,
    prefix: String,
}

impl S3 {
    pub(super) fn open(url: &str) -> Result<Self> {
        let place = url.strip_prefix("s3://").ok_or_else(|| Error::invalid("storage.blobs must be an s3:// URL."))?;
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        // An http:// endpoint is the operator's own choice, so it needs no second variable.
        let bucket = AmazonS3Builder::from_env()
            .with_bucket_name(bucket)
            .with_allow_http(true)
            // The default deadline is on the whole transfer, which a slow download outlasts.
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "24h")
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::ReadTimeout), "30s")
            .with_retry(RetryConfig { max_retries: 3, retry_timeout: PATIENCE, ..RetryConfig::default() })
            .build()
            .map_err(|error| Error::invalid(format!("storage.blobs: {error}")))?;
        Ok(Self { bucket, prefix: prefix.to_owned() })
    }

    fn path(&self, key: &str) -> Path {
        Path::from(format!("{}/{key}", self.prefix))
    }

    async fn put_one(&self, path: Path, content: Content) -> Result<()> {
        let (bucket, path, body) = (&self.bucket, &path, content.stream()?);
        if content.size() <= PART_BYTES as u64 {
            let bytes = collect(body).await?;
            return persisting(|| bucket.put(path, bytes.clone().into())).await.map(drop);
        }
        let id = &bucket.create_multipart(path).await.map_err(failure)?;
        let parts = stream::try_unfold(StreamReader::new(body.map_err(io::Error::other)), |mut body| async move {
            let mut part = Vec::with_capacity(PART_BYTES);
            (&mut body).take(PART_BYTES as u64).read_to_end(&mut part).await?;
            Ok::<_, Error>((!part.is_empty()).then(|| (PutPayload::from(part), body)))
        });
        let send = |(index, part): (usize, Result<PutPayload>)| async move {
            let part = part?;
            persisting(|| bucket.put_part(path, id, index, part.clone())).await
        };
        match parts.enumerate().map(send).buffered(PARTS_AT_ONCE).boxed().try_collect().await {
            Ok(parts) => bucket.complete_multipart(path, id, parts).await.map(drop).map_err(failure),
            Err(error) => {
                let _ = bucket.abort_multipart(path, id).await;
                Err(error)
            }
        }
    }

    async fn delete_paths(&self, paths: stream::BoxStream<'static, object_store::Result<Path>>) -> Result<()> {
        let mut deleted = self.bucket.delete_stream(paths);
        while let Some(result) = deleted.next().await {
            match result {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(failure(error)),
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Objects for S3 {
    async fn put(&self, dir: &str, objects: Vec<(String, Content)>) -> Result<()> {
        let puts =
            objects.into_iter().map(|(name, content)| self.put_one(self.path(&format!("{dir}/{name}")), content));
        try_join_all(puts).await.map(drop)
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<ByteStream> {
        if range.is_empty() {
            return Ok(stream::empty().boxed());
        }
        let options = GetOptions { range: Some(range.into()), ..GetOptions::default() };
        let object = self.bucket.get_opts(&self.path(key), options).await.map_err(read_failure)?;
        Ok(object.into_stream().map_err(failure).boxed())
    }

    async fn stamp(&self, key: &str) -> Result<Stamp> {
        let object = self.bucket.head(&self.path(key)).await.map_err(read_failure)?;
        Ok(Stamp { size: object.size, modified: object.last_modified.into() })
    }

    fn checks_itself(&self) -> bool {
        true
    }

    async fn delete(&self, keys: Vec<String>) -> Result<()> {
        let paths: Vec<_> = keys.iter().map(|key| Ok(self.path(key))).collect();
        self.delete_paths(stream::iter(paths).boxed()).await
    }

    async fn delete_dir(&self, dir: &str) -> Result<()> {
        let paths = self.bucket.list(Some(&self.path(dir))).map_ok(|object| object.location).boxed();
        self.delete_paths(paths).await
    }

    async fn dirs(&self, dir: &str) -> Result<Vec<String>> {
        let listed = self.bucket.list_with_delimiter(Some(&self.path(dir))).await.map_err(failure)?;
        Ok(listed.common_prefixes.iter().filter_map(|path| path.filename().map(str::to_owned)).collect())
    }

    async fn ping(&self) -> Result<()> {
        self.dirs("ping").await.map(drop)
    }
}

fn read_failure(error: object_store::Error) -> Error {
    if matches!(error, object_store::Error::NotFound { .. }) { Error::not_found("blob") } else { failure(error) }
}

/// Sends a body again where the client does not: after `RequestTimeout`, and when its window for retries, which
/// counts from the request's start, had closed before the failure. A bucket that is silent is not waited for twice.
async fn persisting<T, F: Future<Output = object_store::Result<T>>>(send: impl Fn() -> F) -> Result<T> {
    let timed = || async {
        let began = Instant::now();
        send().await.map_err(|error| (error, began.elapsed()))
    };
    let again = |(error, took): &(object_store::Error, Duration)| match error {
        _ if code_of(error).as_deref() == Some("RequestTimeout") => Again::Soon,
        object_store::Error::Generic { .. } if *took > PATIENCE && !is_silence(error) => Again::Soon,
        _ => Again::No,
    };
    retrying(RETRIES, timed, again).await.map_err(|(error, _)| failure(error))
}

fn is_silence(error: &(dyn std::error::Error + 'static)) -> bool {
    let mut causes = std::iter::successors(Some(error), |error| error.source());
    let kind = causes.find_map(|cause| cause.downcast_ref::<HttpError>()).map(HttpError::kind);
    matches!(kind, Some(HttpErrorKind::Timeout | HttpErrorKind::Connect))
}

/// Such as `AccessDenied`.
fn code_of(error: &object_store::Error) -> Option<String> {
    Some(error.to_string().split_once("<Code>")?.1.chars().take_while(char::is_ascii_alphanumeric).take(64).collect())
}

fn failure(error: object_store::Error) -> Error {
    // S3's own error bodies can quote the request's signature, so only the first line and the code are kept.
    let text = error.to_string();
    tracing::warn!(error = text.split(['<', '\n']).next(), code = code_of(&error), "S3 refused or is out of reach");
    Error::new(ErrorKind::Unavailable, "The server's file storage is out of reach.").with_retry_after(PATIENCE)
}
