//! Sluicegate's MCP proxy.
