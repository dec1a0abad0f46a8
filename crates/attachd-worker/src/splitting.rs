//! One answer of a worker as two streams.

use attachd_core::{ByteStream, Error};
use futures::{FutureExt, StreamExt, TryStreamExt, channel::oneshot, stream};

/// The first `length` bytes, and the rest. The rest begins only when the first has been read to its end.
pub(crate) fn split_at(body: ByteStream, length: u64) -> (ByteStream, ByteStream) {
    let (sender, receiver) = oneshot::channel::<ByteStream>();
    let first = stream::try_unfold((body, length, sender), |(mut body, left, sender)| async move {
        if left == 0 {
            // A worker whose answer is not taken whole would be ended.
            if let Err(mut unwanted) = sender.send(body) {
                while unwanted.try_next().await?.is_some() {}
            }
            return Ok(None);
        }
        let mut chunk = body.try_next().await?.ok_or_else(cut_short)?;
        if chunk.len() as u64 > left {
            body = stream::iter([Ok(chunk.split_off(left as usize))]).chain(body).boxed();
        }
        let left = left - chunk.len() as u64;
        Ok(Some((chunk, (body, left, sender))))
    });
    (first.boxed(), receiver.map(|rest| rest.map_err(|_| cut_short())).into_stream().try_flatten().boxed())
}

fn cut_short() -> Error {
    Error::internal("A worker's answer was cut short.")
}
