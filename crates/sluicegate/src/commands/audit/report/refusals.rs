//! What was refused, or would have been but for a dry run, by tool and cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};
use sluicegate_api::event::Check;
use sluicegate_api::{Cause, ViolationType};
use sluicegate_engine::analysis::Outcome;

use crate::commands::output::{counted, table};

#[derive(Default)]
pub struct Refusals {
    total: Counts,
    rows: BTreeMap<Reason, Counts>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Reason {
    tool: String,
    violation: ViolationType,
    caused_by: BTreeSet<String>,
}

#[derive(Default, Serialize)]
struct Counts {
    calls: usize,
    waived: usize,
    asked: usize,
    refused: usize,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    reason: &'a Reason,
    #[serde(flatten)]
    counts: &'a Counts,
}

impl Counts {
    fn add(&mut self, outcome: Outcome) {
        self.calls += 1;
        match outcome {
            Outcome::Allowed => {}
            Outcome::Waived => self.waived += 1,
            Outcome::Asked => self.asked += 1,
            Outcome::Refused => self.refused += 1,
        }
    }
}

impl Refusals {
    pub fn add(&mut self, check: &Check, outcome: Outcome) {
        self.total.add(outcome);
        for finding in &check.violations {
            let caused_by = finding.caused_by.iter().filter_map(name_of).collect();
            let reason = Reason { tool: check.tool.to_string(), violation: finding.kind, caused_by };
            self.rows.entry(reason).or_default().add(outcome);
        }
    }

    pub fn to_json(&self) -> Value {
        json!({"total": self.total, "rows": self.commonest_first()})
    }

    fn commonest_first(&self) -> Vec<Row<'_>> {
        let mut rows: Vec<_> = self.rows.iter().map(|(reason, counts)| Row { reason, counts }).collect();
        rows.sort_by_key(|row| Reverse(row.counts.calls));
        rows
    }
}

fn name_of(cause: &Cause) -> Option<String> {
    let channel = || Some(format!("({})", json!(cause.channel).as_str()?));
    cause.tool.as_ref().map(ToString::to_string).or_else(channel)
}

impl fmt::Display for Refusals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts { calls, waived, asked, refused } = self.total;
        let (total, allowed) = (counted(calls, "call"), calls - waived - asked - refused);
        writeln!(
            f,
            "{total}: {allowed} allowed, {waived} waived by dry_run, {asked} left to a person, {refused} refused."
        )?;
        if self.rows.is_empty() {
            return Ok(());
        }
        let rows = self.commonest_first().into_iter().map(|Row { reason, counts }| {
            let causes = Vec::from_iter(reason.caused_by.iter().map(String::as_str)).join(", ");
            let [waived, asked, refused] = [counts.waived, counts.asked, counts.refused].map(|count| count.to_string());
            [reason.tool.clone(), reason.violation.to_string(), waived, asked, refused, causes]
        });
        write!(f, "\n{}", table(["TOOL", "VIOLATION", "WAIVED", "ASKED", "REFUSED", "CAUSED BY"], rows))?;
        writeln!(f, "\nA call has a row for each of its violations. Enforcement would have stopped the waived ones.")
    }
}
