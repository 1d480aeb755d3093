//! The HTTP service around the engine and the store.

mod admission;
mod auth;
mod connection;
mod console;
mod extract;
mod heavy;
mod listen;
mod memory;
mod metrics;
mod openapi;
mod problem;
mod reply;
mod retention;
mod router;
mod routes;
mod service;
mod sessions;
mod size;
mod throwaway;
mod webhook;

pub use admission::Limits;
pub use auth::{Credential, Credentials, Role};
pub use listen::serve;
pub use retention::Retention;
pub use service::{Service, Settings};
pub use throwaway::Throwaway;
pub use webhook::Webhook;
