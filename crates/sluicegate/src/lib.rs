//! The Sluicegate server and its command line.

pub mod commands;
mod secrets;
pub mod server;
