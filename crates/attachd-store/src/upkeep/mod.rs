//! Looking after the whole installation.

mod copy;
mod lease;
mod sweep;
mod verify;

pub use self::{
    copy::Copier,
    lease::Lease,
    sweep::{Sweep, Sweeper, Swept},
    verify::{Verified, verify},
};
