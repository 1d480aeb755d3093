//! The model gateway: guards an agent by standing between it and its model's provider.
//!
//! There are two histories. The client's has raw results, expanded arguments and displayed answers. The model's has
//! references, denials and inspections. `history` maps the first to the second, `exchange` runs one request, and
//! `dialects` read and write the providers' formats. Every decision is the engine's, reached through a [`Host`].

mod dialects;
mod exchange;
mod fault;
mod history;
mod host;
mod raw;
mod route;
mod upstream;

pub use fault::Fault;
pub use host::{Host, Screen};
pub use route::{Gateway, agent_token, refuse};
pub use upstream::Upstream;
