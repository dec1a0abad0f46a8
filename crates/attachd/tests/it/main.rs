//! Every test here drives the built program, over HTTP or its command line.

mod chat;
mod cli;
mod harness;
mod providers;
mod workers;
