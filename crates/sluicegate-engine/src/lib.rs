//! Sluicegate's decisions: (policy, state, request) to (reply, events).
//!
//! The engine has no I/O, clock or randomness of its own. The caller builds a [`Step`], runs one of the
//! [`ops`] on it, and commits the [`Changes`] before it sends the reply. Where an operation needs stored
//! content it halts with a [`Need`], before it has changed anything, and is run again with that content.
//!
//! Each folder uses only those before it: `session`, `content`, `judge`, `ops`, `analysis`.

pub mod analysis;
mod content;
mod judge;
pub mod ops;
pub mod session;

pub use judge::detail::ApprovalDetail;
pub use judge::{MAX_EXPANDED_BYTES, MAX_REFERENCES};
pub use session::{Changes, Env, Halt, LoadedSession, Need, OwnSecrets, Recalled, Refusal, Step};
