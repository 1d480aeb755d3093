//! The tallies that a session shares with its children.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use sluicegate_api::event::Charge;
use sluicegate_api::ids::Digest;
use sluicegate_api::is_default;

use super::Links;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub(crate) calls: BTreeMap<String, u64>,
    pub(crate) succeeded: BTreeSet<String>,
    pub(crate) spent: BTreeMap<String, Decimal>,
    pub(crate) revealed_bits: u32,
    remembered: BTreeMap<String, VecDeque<Digest>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) links: Links,
}

impl Usage {
    /// A set keeps its latest values, so an old one stops vouching.
    pub(crate) const MAX_REMEMBERED: usize = 256;

    pub(crate) fn remembers(&self, set: &str, value: Digest) -> bool {
        self.remembered.get(set).is_some_and(|values| values.contains(&value))
    }

    pub(super) fn add(&mut self, charge: &Charge) {
        if let Some(counter) = &charge.counted {
            *self.calls.entry(counter.clone()).or_default() += 1;
        }
        if let Some(count) = charge.uncounted.as_ref().and_then(|counter| self.calls.get_mut(counter)) {
            *count = count.saturating_sub(1);
        }
        self.succeeded.extend(charge.succeeded_case.clone());
        for budget in &charge.budgets {
            // An event of storage format 1 has no amounts. It is replayed only if the snapshot that had them was removed.
            let amount = charge.amounts.get(budget).copied().unwrap_or(Decimal::MAX);
            let spent = self.spent.entry(budget.clone()).or_default();
            *spent = spent.saturating_add(amount);
        }
        self.succeeded.extend(charge.succeeded.iter().map(ToString::to_string));
        self.revealed_bits = self.revealed_bits.saturating_add(charge.revealed_bits);
        self.links.add(charge);
        for (set, new) in &charge.remembered {
            let values = self.remembered.entry(set.clone()).or_default();
            values.retain(|value| !new.contains(value));
            values.extend(new);
            values.drain(..values.len().saturating_sub(Self::MAX_REMEMBERED));
        }
    }
}
