//! Replays Sluicegate scenario files over HTTP.
