//! Black-box tests of the built `a2ad`. Those that need more than Rust are ignored by `cargo test`;
//! `cargo xtask test` installs what they need and runs them.

mod access;
mod acp;
mod client;
mod coding_agents;
mod command;
mod commands;
mod config;
mod console;
mod dsh_a2a;
mod durability;
mod faults;
mod limits;
mod operator;
mod push;
mod readme;
mod replicas;
mod resumption;
mod sdk;
mod stores;
mod support;
mod telemetry;
mod terminal;
mod toolnexus;
mod wire;
mod workspaces;
