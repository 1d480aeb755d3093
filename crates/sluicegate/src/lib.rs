//! The Sluicegate server and its command line.

pub mod commands;
mod model;
mod secrets;
pub mod server;
