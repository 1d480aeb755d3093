//! What has been drawn from a budget that outlasts a session, or that refills.

use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

/// Amounts that are drawn within one part of a period are kept as one, so a ledger stays small.
const PARTS_OF_A_PERIOD: i32 = 48;

/// A budget, and one of those who have a limit of their own under it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct LedgerId {
    pub(crate) budget: String,
    pub(crate) holder: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ledger(Vec<Draws>);

#[derive(Clone, Serialize, Deserialize)]
struct Draws {
    first: Timestamp,
    last: Timestamp,
    sum: Decimal,
}

impl Ledger {
    /// The period slides, so no two periods' limits can be spent back to back.
    fn counting(&self, now: Timestamp, period: Option<SignedDuration>) -> impl Iterator<Item = &Draws> {
        self.0.iter().filter(move |draws| period.is_none_or(|period| now.duration_since(draws.last) < period))
    }

    pub(crate) fn spent(&self, now: Timestamp, period: Option<SignedDuration>) -> Decimal {
        self.counting(now, period).fold(Decimal::ZERO, |all, draws| all.saturating_add(draws.sum))
    }

    pub(crate) fn with(&self, amount: Decimal, now: Timestamp, period: Option<SignedDuration>) -> Self {
        let mut kept: Vec<_> = self.counting(now, period).cloned().collect();
        let is_recent = |draws: &&mut Draws| {
            period.is_none_or(|period| now.duration_since(draws.first) < period / PARTS_OF_A_PERIOD)
        };
        match kept.last_mut().filter(is_recent) {
            Some(draws) => (draws.last, draws.sum) = (draws.last.max(now), draws.sum.saturating_add(amount)),
            None => kept.push(Draws { first: now, last: now, sum: amount }),
        }
        Self(kept)
    }
}
