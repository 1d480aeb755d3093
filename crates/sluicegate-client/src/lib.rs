//! A client of Sluicegate's HTTP API, over plain JSON values.

mod client;
mod error;
mod http;
mod terminal;

pub use client::{AuditPages, Client, segment};
pub use error::Error;
pub use http::{http_builder, http_builder_for};
pub use terminal::{terminal_safe, terminal_safe_json};
