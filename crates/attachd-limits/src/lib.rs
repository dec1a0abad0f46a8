//! Internal to attachd, with no stable API: what is scarce in a server, and how it is shared out among users.

mod cores;
mod memory;
mod shares;
mod streams;

pub use self::{
    cores::Cores,
    memory::{Allowance, MemoryBudget, Use},
    shares::{Share, Shares, Want},
    streams::{COPIES, collect, make_room_for, once},
};
