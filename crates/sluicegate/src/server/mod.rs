//! The HTTP service around the engine and the store.

mod auth;
mod extract;
mod listen;
mod metrics;
mod openapi;
mod problem;
mod router;
mod routes;
mod service;
mod sessions;
mod throwaway;

pub use auth::{Credential, Credentials, Role};
pub use listen::serve;
pub use service::{Service, Settings};
pub use throwaway::Throwaway;
