//! A client of Sluicegate's HTTP API.
