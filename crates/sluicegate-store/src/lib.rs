//! Sluicegate's event store, on Postgres or SQLite.
