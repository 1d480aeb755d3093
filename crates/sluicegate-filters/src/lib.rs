//! Sluicegate's text filters: secrets, links and markup.
