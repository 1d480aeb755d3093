//! `sluicegate schema`.

use std::process::ExitCode;

use sluicegate_policy::json_schema;

pub fn run() -> anyhow::Result<ExitCode> {
    super::output::print(json_schema())?;
    Ok(ExitCode::SUCCESS)
}
