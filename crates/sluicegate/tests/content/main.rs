//! What happens to content, over HTTP: sealing, quarantine, the output filter, the envelope and their metrics.

// A reply that lacks a field should fail its test.
#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

mod canary;
mod envelope;
mod fixture;
mod fuzz;
mod metrics;
mod precision;
mod provider;
mod quarantine;
mod sealing;
mod streaming;
