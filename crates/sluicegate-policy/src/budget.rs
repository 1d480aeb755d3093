//! One entry of a policy's `budgets`.

use jiff::SignedDuration;
use rust_decimal::Decimal;
use serde_json::Value;

use crate::compile::{Fault, duration};
use crate::file::{BudgetFile, Per};
use crate::values::decimal;

pub struct Budget {
    pub limit: Decimal,
    pub per: Per,
    /// How long an amount counts.
    pub every: Option<SignedDuration>,
}

impl Budget {
    pub(crate) fn compile(written: &Value) -> Result<Self, Fault> {
        let BudgetFile { limit, per, every } = match written {
            Value::Object(_) => serde_json::from_value(written.clone()).map_err(|error| {
                Fault::new(&[], error.to_string(), "write it like `{limit: 200, per: principal, every: 1d}`")
            })?,
            limit => BudgetFile { limit: limit.clone(), per: Per::Session, every: None },
        };
        let limit = limit.as_number().and_then(|number| decimal(number.as_str())).filter(Decimal::is_sign_positive);
        let limit = limit
            .ok_or_else(|| Fault::new(&[], "a budget is a number, zero or more", "write it like `100` or `49.50`"))?;
        Ok(Self { limit, per, every: every.map(|text| duration("every", &text)).transpose()? })
    }

    /// Whether what was spent is kept in a ledger of its own, and not as one sum in the session.
    pub fn has_ledger(&self) -> bool {
        self.per != Per::Session || self.every.is_some()
    }
}
