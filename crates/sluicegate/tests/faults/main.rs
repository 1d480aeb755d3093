//! What the service must survive. Each test is quick, unless `SLUICEGATE_TEST_FULL=1` asks for its full size.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic, reason = "helpers of tests fail as tests do")]

mod batches;
mod clients;
#[cfg(target_os = "linux")]
mod disk;
mod kills;
mod managed_postgres;
#[cfg(target_os = "linux")]
mod memory;
mod outages;
mod overload;
mod reloads;
mod restores;
mod rotation;
mod shutdown;
mod support;
mod tls;
