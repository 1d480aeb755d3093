//! `/sessions/{id}/forget`: the host has cut the model's history where it first became untrusted.

use serde_json::Value;
use sluicegate_api::event::Body;
use sluicegate_api::{Admitted, ApprovalStatus, ForgetRequest, LabelReply, Via};

use super::approvals;
use super::label::MAX_ITEMS;
use crate::content::{Delivery, LabelBytes, admit};
use crate::session::{Halt, Step};

pub fn forget(step: &mut Step<'_>, request: &ForgetRequest) -> Result<LabelReply, Halt> {
    if request.items.len() > MAX_ITEMS {
        return Err(Halt::invalid(format!("items: at most {MAX_ITEMS} in one request")));
    }
    step.begin()?;
    if step.session().note_pages > 0 {
        return Err(Halt::conflict("id: the gateway keeps this model's history, and cuts it with `fresh_turns`"));
    }
    let (label, mut bytes) = (step.session().context(), LabelBytes::default());
    request.items.iter().try_for_each(|_| bytes.add(&label, "items"))?;
    let items = cut(step, request.items.iter().map(|item| item.content.clone()));
    Ok(LabelReply { items, context: step.session().context() })
}

/// Lets the context fall, and hides each item under the label that it had.
pub(super) fn cut(step: &mut Step<'_>, items: impl Iterator<Item = Value>) -> Vec<Admitted> {
    let (session, label) = (step.session(), step.session().context());
    let context = session.after_a_cut.as_ref().unwrap_or(&session.read).label.clone();
    approvals::end_all(step, ApprovalStatus::Cancelled);
    step.emit(Body::Forgot { label: label.clone(), context });
    let mut delivery = Delivery::alike(Via::Forgotten, items, label, Some(true));
    delivery.is_inert = true;
    admit(step, vec![delivery])
}
