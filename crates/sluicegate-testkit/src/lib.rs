//! Throwaway servers and databases for Sluicegate's tests.
