//! The migrations, embedded in the binary. The crate's `migrations` is a link to the repository's.

use crate::{Error, Result};

pub const POSTGRES: &[&str] = &[
    include_str!("../../migrations/postgres/0001_init.sql"),
    include_str!("../../migrations/postgres/0002_inline_snapshots.sql"),
    include_str!("../../migrations/postgres/0003_marks.sql"),
];
pub const SQLITE: &[&str] =
    &[include_str!("../../migrations/sqlite/0001_init.sql"), include_str!("../../migrations/sqlite/0002_marks.sql")];

pub const PREPARE: &str = "CREATE TABLE IF NOT EXISTS schema_versions (version BIGINT PRIMARY KEY)";
pub const APPLIED: &str = "SELECT count(*) FROM schema_versions";

/// The script that takes a store with `applied` migrations to the latest.
pub fn upgrade(migrations: &[&str], applied: i64) -> Result<String> {
    let pending = usize::try_from(applied).ok().and_then(|applied| migrations.get(applied..));
    let steps = pending.ok_or(Error::NewerSchema(applied))?.iter().zip(applied + 1..);
    Ok(steps.map(|(step, version)| format!("{step}\nINSERT INTO schema_versions VALUES ({version});\n")).collect())
}
