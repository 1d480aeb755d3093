//! `/quarantine`, in two steps, so that no lock is held while the model answers.

use serde_json::{Value, json};
use sluicegate_labels::{Integrity, Label};

use crate::api::{LabelReply, QuarantineReply, QuarantineRequest};
use crate::event::Body;
use crate::intake::Delivery;
use crate::json;
use crate::step::{Halt, Step};
use crate::trace::{Cause, Via};
use crate::violation::ViolationType;

/// All that goes to the quarantine model.
pub struct Errand {
    pub prompt: String,
    /// Each variable's text.
    pub inputs: Vec<String>,
    pub schema: Option<Value>,
}

/// What the second step needs from the first.
pub struct Ticket {
    label: Label,
    /// Every answer that the schema allows, if it lists them.
    choices: Vec<Value>,
}

/// Judges the request, and gives the errand if it is allowed.
pub fn begin_quarantine(
    step: &mut Step<'_>,
    request: &QuarantineRequest,
) -> Result<(QuarantineReply, Option<(Errand, Ticket)>), Halt> {
    step.begin()?;
    let mut reading = step.read(&request.variable_ids, Some(&request.prompt))?;
    let (context, cap) = (step.session().context(), step.env.policy.quarantine_cap);
    let label = context.join(&reading.label.label).with_integrity(Integrity::Untrusted);
    if label.confidentiality() > cap {
        reading.violations.insert(0, ViolationType::MaxAllowedConfidentiality);
    }
    let (permit, outcome, access) = step.judge_reading(&reading, cap);
    let origin = Cause::via(step.own.next_seq(), Via::Quarantine);
    step.emit(Body::Quarantine(access));
    let reply = QuarantineReply { outcome, items: Vec::new(), context };
    let Some(permit) = permit else { return Ok((reply, None)) };

    let count = reading.ids.len();
    let mut values = Value::Array(reading.release(&permit));
    let sealing = step.seal_alone(&mut values, &label, origin);
    step.record_sealing(sealing);
    let mut texts = values.as_array().into_iter().flatten().map(|value| json::text(value).into_owned());
    let inputs = texts.by_ref().take(count).collect();
    let mut schema = request.schema.clone();
    if let Some(schema) = &mut schema {
        step.mask(schema);
    }
    let ticket = Ticket { label, choices: schema.as_ref().map(choices).unwrap_or_default() };
    Ok((reply, Some((Errand { prompt: texts.next().unwrap_or_default(), inputs, schema }, ticket))))
}

fn choices(schema: &Value) -> Vec<Value> {
    match (schema.get("enum"), schema.get("type").and_then(Value::as_str)) {
        (Some(Value::Array(choices)), _) => choices.clone(),
        (None, Some("boolean")) => vec![true.into(), false.into()],
        _ => Vec::new(),
    }
}

/// Admits the answer. `None` is one that broke its schema: it is stored as an error, under the same kind
/// of reply, since a visible failure would read the hidden content out bit by bit.
pub fn finish_quarantine(step: &mut Step<'_>, ticket: &Ticket, answer: Option<&Value>) -> Result<LabelReply, Halt> {
    step.begin()?;
    let bits_left = step.env.policy.max_revealed_bits.saturating_sub(step.root().session.usage.revealed_bits);
    let bits = ticket.choices.len().max(2).next_power_of_two().ilog2();
    let reveals = !ticket.choices.is_empty() && bits <= bits_left && step.hides_untrusted();
    // The schema's own value, so that not even a spelling of the answer gets through.
    let choice = ticket.choices.iter().find(|choice| reveals && Some(*choice) == answer);
    let (content, label) = match (choice, answer) {
        (Some(choice), _) => (choice.clone(), ticket.label.secrecy()),
        (None, Some(answer)) => (answer.clone(), ticket.label.clone()),
        (None, None) => (json!({"error": "The quarantine model gave no usable answer."}), ticket.label.clone()),
    };
    let mut delivery = Delivery::single(Via::Quarantine, content, label, None);
    // That a choice did not appear is one more outcome than was paid for, so it can happen only once.
    delivery.charge.revealed_bits = match (reveals, choice) {
        (false, _) => 0,
        (true, Some(_)) => bits,
        (true, None) => bits_left,
    };
    Ok(LabelReply { items: step.admit(vec![delivery]), context: step.session().context() })
}
