//! `/inspect`.

use sluicegate_api::event::{Body, Charge};
use sluicegate_api::{Cause, InspectReply, InspectRequest};
use sluicegate_labels::Confidentiality;

use crate::content::seal;
use crate::judge::reading::{self, Reading};
use crate::session::{Halt, Step};

/// The model's reason is cut here, rather than refused: a long one is no fault of the host's.
const MAX_REASON_BYTES: usize = 4096;

pub fn inspect(step: &mut Step<'_>, request: &InspectRequest) -> Result<InspectReply, Halt> {
    step.begin()?;
    let names = std::slice::from_ref(&request.variable_id);
    let Reading { permit, outcome, mut access, content } =
        reading::assess(step, names, None, Confidentiality::UserIdentity)?;
    let inspected = access.variables.first().and_then(|id| step.env.recalled.variables.get(id)?.as_ref());
    access.tool = inspected.and_then(|variable| variable.meta.origin.tool.clone());
    access.reason = seal::masked_note(step, request.reason.as_deref());
    if let Some(reason) = &mut access.reason {
        reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
    }
    let (label, origin) = (access.label.clone(), Cause::inspection(step.own.next_seq(), access.tool.as_ref()));
    step.charge(true, Charge::default());
    step.emit(Body::Inspect(access));
    let mut content = permit.and_then(|permit| content.release(&permit).as_array_mut()?.pop());
    if let Some(content) = &mut content {
        // A value may have been sealed since this was stored, or be whole only now that its parts are joined.
        let sealing = seal::seal_alone(step, content, &label, origin);
        seal::record_sealing(step, sealing);
    }
    Ok(InspectReply { outcome, label: content.is_some().then_some(label), content, context: step.session().context() })
}
