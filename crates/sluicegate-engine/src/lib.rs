//! Sluicegate's decisions: (policy, state, request) to (reply, events).
//!
//! The engine has no I/O, clock or randomness of its own. The caller builds a [`Step`], runs one of the
//! [`ops`] on it, and commits the [`Changes`] before it sends the reply. Where an operation needs stored
//! content it halts with a [`Need`], before it has changed anything, and is run again with that content.

pub mod analysis;
pub mod api;
mod approvals;
mod conditions;
pub mod event;
pub mod expand;
mod fields;
pub mod ids;
mod intake;
pub mod json;
pub mod judge;
mod messages;
pub mod ops;
pub mod paths;
pub mod pins;
pub mod policy;
mod seal;
pub mod state;
mod step;
pub mod trace;
pub mod values;
pub mod variable;
pub mod violation;
pub mod yaml;

pub use policy::Policy;
pub use seal::OwnSecrets;
pub use step::{Changes, Env, Halt, Live, Need, Recalled, Refusal, Step};
