//! The tests drive the built program, over HTTP or its command line. `conformance` and `readings` call the
//! services themselves.

mod anthropic;
mod budget;
mod chat;
mod checks;
mod citations;
mod cli;
mod clients;
#[cfg(target_os = "linux")]
mod confinement;
mod conformance;
mod deletion;
mod documents;
mod embeddings;
mod evidence;
mod fairness;
mod formats;
mod gateway;
mod harness;
mod images;
mod isolation;
mod jwt;
mod keeping;
mod limits;
mod many;
mod mcp;
mod members;
mod memory;
mod mending;
mod openai;
mod operating;
mod pictures;
mod providers;
mod readings;
mod released_data;
mod responses;
mod sharing;
mod spaces;
mod speech;
mod synapse;
mod tools;
mod upstream;
mod usage;
mod viewers;
mod workers;
