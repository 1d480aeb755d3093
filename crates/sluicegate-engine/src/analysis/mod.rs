//! Questions about a policy that need no session. Each is answered by putting flows before the judge.

pub mod exposure;
pub mod rejudge;

pub use crate::judge::Outcome;
