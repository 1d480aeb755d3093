//! `/check-output`.

use serde_json::Value;
use sluicegate_api::event::Body;
use sluicegate_api::{OutputReply, OutputRequest};

use crate::judge::answer;
use crate::session::{Halt, Step};

pub fn check_output(step: &mut Step<'_>, request: &OutputRequest) -> Result<OutputReply, Halt> {
    step.begin()?;
    let written = Value::from(request.text.as_str());
    let answer = answer::assess(step, &written)?;
    let display = answer.permit.as_ref().map_or_else(ToString::to_string, |permit| answer.release(step, permit));
    let reply = OutputReply { decision: answer.event.decision, display, violations: answer.violations };
    step.emit(Body::Output(answer.event));
    step.lock(answer.locks);
    Ok(reply)
}
