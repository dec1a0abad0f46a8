//! What happens to a file, by whichever door it came: admit, store, read.

mod flights;
mod images;
mod intake;
mod reading;
mod spaces;
mod turn_files;
mod uploads;

/// The largest file that any door or command takes.
pub(crate) const MAX_FILE_BYTES: u64 = 512 << 20;

pub(crate) use self::{
    flights::Flights,
    intake::{Incoming, Received, too_large},
};
