//! Between bytes and a [`ByteStream`].

use attachd_core::{ByteStream, Result};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};

use crate::Allowance;

/// Stored data is held as it is read, as it is parsed, and as it is sent.
pub const COPIES: u64 = 3;

/// A stream of these bytes.
pub fn once(bytes: impl Into<Bytes>) -> ByteStream {
    stream::iter([Ok(bytes.into())]).boxed()
}

/// All of a stream, in memory. Within a request it draws on that request's memory. Elsewhere the caller bounds it.
pub async fn collect(mut body: ByteStream) -> Result<Bytes> {
    let (mut chunks, mut bytes) = (Vec::new(), 0);
    while let Some(chunk) = body.try_next().await? {
        bytes += chunk.len() as u64;
        make_room_for(bytes).await?;
        chunks.push(chunk);
    }
    Ok(if chunks.len() == 1 { chunks.remove(0) } else { chunks.concat().into() })
}

/// Draws on the request's memory before bytes are read, so that only those who can hold them read them.
pub async fn make_room_for(bytes: u64) -> Result<()> {
    match Allowance::current() {
        Some(memory) => memory.raise_to((COPIES * bytes).min(memory.most())).await,
        None => Ok(()),
    }
}
