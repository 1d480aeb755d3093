//! Sluicegate's policy, session state and decisions, free of I/O.

pub mod yaml;
