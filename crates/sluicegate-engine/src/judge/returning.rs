//! Judges the one value that a child session gives to its parent.

use std::borrow::Cow;

use serde_json::Value;
use sluicegate_labels::Label;

use super::expand::{Secrets, expand};
use super::{Permit, to};
use crate::session::{Halt, Step};

pub(crate) struct Returning<'v> {
    /// Of the value, and of all that the child read.
    pub(crate) label: Label,
    value: Cow<'v, Value>,
}

impl Returning<'_> {
    pub(crate) fn release(self, _: &Permit<to::Parent>) -> Value {
        self.value.into_owned()
    }
}

pub(crate) fn assess<'v>(step: &Step<'_>, written: &'v Value) -> Result<(Returning<'v>, Permit<to::Parent>), Halt> {
    let expansion = expand(step, written, Secrets::Keep)?;
    let value = expansion.value.filter(|_| !expansion.unknown_reference);
    let value = value.ok_or_else(|| Halt::invalid("content: a reference is unknown, or expands to too much"))?;
    if step.parent.is_none() {
        return Err(Halt::conflict("id: this session has no parent"));
    }
    Ok((Returning { label: step.session().context().join(&expansion.label.label), value }, Permit::granted()))
}
