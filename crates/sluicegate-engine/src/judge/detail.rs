//! What an approver is shown of a call.

use sluicegate_api::ApprovalDetail;

use super::call::Assessment;
use super::expand::{Secrets, expand};
use super::{Permit, to};
use crate::content::seal;
use crate::session::{Halt, Step};

pub(crate) fn release(
    step: &Step<'_>,
    call: &Assessment<'_, '_>,
    _: &Permit<to::Approver>,
) -> Result<ApprovalDetail, Halt> {
    // Masked before the expansion, so that the offsets of its untrusted parts hold.
    let mut written = call.sent.clone();
    seal::mask(step, &mut written);
    let expansion = expand(step, &written, Secrets::Mask)?;
    let too_large = || Halt::invalid("arguments: too large to show to an approver");
    let mut arguments = expansion.value.ok_or_else(too_large)?.into_owned();
    let mut untrusted_parts = expansion.untrusted_parts;
    if seal::mask(step, &mut arguments) {
        untrusted_parts.iter_mut().for_each(|part| (part.start, part.end) = (None, None));
    }
    Ok(ApprovalDetail { arguments, untrusted_parts, violations: call.explain(), context: call.context.label.clone() })
}
