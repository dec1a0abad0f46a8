//! Long text, worked on as it streams past: no file is ever held whole unless it goes to the model whole.

mod passages;
mod search;
mod survey;
mod tokens;

pub(crate) use self::{
    passages::{Passage, walk},
    search::Search,
    survey::Survey,
    tokens::{clip, estimate},
};
