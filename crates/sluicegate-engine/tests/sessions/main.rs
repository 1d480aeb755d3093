//! Sessions run in memory, where a test can set the clock, swap the policy and rebuild the state.
#![allow(clippy::indexing_slicing, clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod calls;
mod host;
mod layers;
mod properties;
