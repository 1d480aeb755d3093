//! What an approver is shown of a call.

use serde_json::Value;
use sluicegate_api::{Offer, UntrustedPart, Violation};
use sluicegate_labels::Label;

use super::call::Assessment;
use super::expand::{Secrets, expand};
use super::{Permit, to};
use crate::content::seal;
use crate::session::{Halt, Step, StoredDetail};

pub struct ApprovalDetail {
    /// Expanded, with credentials masked.
    pub arguments: Value,
    pub untrusted_parts: Vec<UntrustedPart>,
    pub violations: Vec<Violation>,
    pub context: Label,
    pub offer: Offer,
}

/// What to store with a new approval. It stands in for the permit when an approver later reads it.
pub(crate) fn keep(
    step: &Step<'_>,
    call: &Assessment<'_, '_>,
    offer: Offer,
    _: &Permit<to::Approver>,
) -> Result<StoredDetail, Halt> {
    // Masked before the expansion, so that the offsets of its untrusted parts hold.
    let mut written = call.sent.clone();
    seal::mask(step, &mut written);
    expand(step, &written, Secrets::Mask)?.value.ok_or_else(too_large)?;
    Ok(StoredDetail {
        written,
        untrusted_parts: None,
        violations: call.explain(),
        context: call.context.label.clone(),
        offer,
    })
}

pub(crate) fn release(step: &Step<'_>, stored: &StoredDetail) -> Result<ApprovalDetail, Halt> {
    let (violations, context, offer) = (stored.violations.clone(), stored.context.clone(), stored.offer.clone());
    if let Some(untrusted_parts) = stored.untrusted_parts.clone() {
        return Ok(ApprovalDetail { arguments: stored.written.clone(), untrusted_parts, violations, context, offer });
    }
    let expansion = expand(step, &stored.written, Secrets::Mask)?;
    let mut arguments = expansion.value.ok_or_else(too_large)?.into_owned();
    let mut untrusted_parts = expansion.untrusted_parts;
    if seal::mask(step, &mut arguments) {
        untrusted_parts.iter_mut().for_each(|part| (part.start, part.end) = (None, None));
    }
    Ok(ApprovalDetail { arguments, untrusted_parts, violations, context, offer })
}

fn too_large() -> Halt {
    Halt::invalid("arguments: too large to show to an approver")
}
