//! What holds for every format.

use std::time::Duration;

use attachd_core::{Error, Result};

/// The most text that one file may give.
pub(crate) const MAX_TEXT_BYTES: u64 = 256 << 20;
/// After a program has failed, for a cause that may pass, a file is not tried again for this long.
pub(crate) const RETRY_TIME: Duration = Duration::from_secs(60);

pub(crate) fn check_length(text_bytes: usize) -> Result<()> {
    if text_bytes as u64 > MAX_TEXT_BYTES {
        return Err(Error::unreadable(format!("The file's text is over the limit of {} MiB.", MAX_TEXT_BYTES >> 20)));
    }
    Ok(())
}
