//! Work that goes on between requests.

pub(crate) mod retention;
pub(crate) mod webhook;
