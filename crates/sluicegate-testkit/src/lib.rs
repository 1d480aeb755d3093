//! Throwaway servers and databases for Sluicegate's tests.

pub mod postgres;
pub mod server;
