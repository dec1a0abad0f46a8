//! Long text, worked on as it streams past: no file is ever held whole unless it goes to the model whole.

mod paging;
mod passages;
mod scan;
mod search;
mod survey;
mod tokens;

pub(crate) use self::{paging::page_through, scan::Scan};
pub use self::{
    paging::{Ending, Position, Stretch},
    passages::Passage,
    scan::{Found, Match},
    survey::Survey,
    tokens::{clip, estimate},
};
