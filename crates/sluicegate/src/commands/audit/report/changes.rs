//! What another policy would have made of the recorded calls.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};
use sluicegate_api::ViolationType;
use sluicegate_api::event::Check;
use sluicegate_client::terminal_safe;
use sluicegate_engine::analysis::Outcome;
use sluicegate_engine::analysis::rejudge::{Grants, NOT_REJUDGED, Rejudged, Unknown, Written};

use crate::commands::output::{counted, table};

#[derive(Default)]
pub struct Changes {
    unchanged: usize,
    changed: BTreeMap<Change, usize>,
    undetermined: BTreeMap<Doubt, usize>,
    /// The tools whose results the new policy labels otherwise.
    relabelled: BTreeSet<String>,
    hides_otherwise: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Change {
    tool: String,
    was: Outcome,
    would_be: Outcome,
    violations: Vec<ViolationType>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Doubt {
    tool: String,
    was: Outcome,
    depends_on: BTreeSet<Unknown>,
}

#[derive(Serialize)]
struct Row<'a, T> {
    #[serde(flatten)]
    what: &'a T,
    calls: usize,
}

impl Changes {
    pub fn add(&mut self, check: &Check, old: &Written, new: &Written, grants: &Grants) {
        let (tool, was) = (check.tool.to_string(), old.recorded(check));
        if new.relabels(old, check) {
            self.relabelled.insert(tool.clone());
        }
        self.hides_otherwise |= old.policy.auto_hide_untrusted != new.policy.auto_hide_untrusted;
        let count = match new.rejudge(old, check, grants) {
            Rejudged::Known(would_be, _) if would_be == was => &mut self.unchanged,
            Rejudged::Known(would_be, violations) => {
                self.changed.entry(Change { tool, was, would_be, violations }).or_default()
            }
            Rejudged::Unknown(depends_on) => self.undetermined.entry(Doubt { tool, was, depends_on }).or_default(),
        };
        *count += 1;
    }

    pub fn to_json(&self) -> Value {
        json!({
            "unchanged": self.unchanged,
            "changed": commonest_first(&self.changed),
            "undetermined": commonest_first(&self.undetermined),
            "not_rejudged": NOT_REJUDGED,
            "relabelled_tools": self.relabelled,
            "hiding_differs": self.hides_otherwise,
        })
    }
}

fn commonest_first<T>(counts: &BTreeMap<T, usize>) -> Vec<Row<'_, T>> {
    let mut rows: Vec<_> = counts.iter().map(|(what, calls)| Row { what, calls: *calls }).collect();
    rows.sort_by_key(|row| Reverse(row.calls));
    rows
}

fn words(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (changed, undetermined): (usize, usize) = (self.changed.values().sum(), self.undetermined.values().sum());
        let total = counted(self.unchanged + changed + undetermined, "call");
        writeln!(f, "{total}: {} unchanged, {changed} would change, {undetermined} cannot be told.", self.unchanged)?;
        if changed > 0 {
            let rows = commonest_first(&self.changed).into_iter().map(|Row { what, calls }| {
                [
                    what.tool.clone(),
                    what.was.to_string(),
                    what.would_be.to_string(),
                    calls.to_string(),
                    words(&what.violations),
                ]
            });
            write!(f, "\n{}", table(["TOOL", "WAS", "WOULD BE", "CALLS", "VIOLATIONS"], rows))?;
        }
        if undetermined > 0 {
            let rows = commonest_first(&self.undetermined).into_iter().map(|Row { what, calls }| {
                [what.tool.clone(), what.was.to_string(), calls.to_string(), words(&what.depends_on)]
            });
            writeln!(f, "\nThese turn on arguments or erased owners, which the audit does not hold:")?;
            f.write_str(&table(["TOOL", "WAS", "CALLS", "DEPENDS ON"], rows))?;
        }
        writeln!(f, "\nEach call was judged on its recorded labels, as though every earlier call had gone as it did.")?;
        if !self.relabelled.is_empty() {
            let tools = terminal_safe(&words(&self.relabelled));
            writeln!(
                f,
                "The new policy labels these tools' results otherwise, so later calls could differ too: {tools}."
            )?;
        }
        if self.hides_otherwise {
            writeln!(f, "It sets auto_hide_untrusted otherwise, which changes how often a context turns untrusted.")?;
        }
        writeln!(f, "Not judged again, for want of content or history: {}.", words(NOT_REJUDGED))
    }
}
