//! Sluicegate's command line.

pub mod commands;
mod secrets;
mod throwaway;
