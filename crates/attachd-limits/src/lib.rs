//! Internal to attachd, with no stable API: what is scarce in a server, and how it is shared out among users.

mod cores;
mod memory;
mod shares;

pub use self::{
    cores::Cores,
    memory::{Allowance, MemoryBudget, Use},
    shares::{Share, Shares, Want},
};
