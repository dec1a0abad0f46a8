//! Every test here drives the built program, over HTTP or its command line.

mod budget;
mod chat;
mod cli;
mod formats;
mod gateway;
mod harness;
mod images;
mod openai;
mod providers;
mod synapse;
mod tools;
mod workers;
