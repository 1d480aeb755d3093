//! `/quarantine`, in two steps, so that no lock is held while the model answers.

use serde_json::{Value, json};
use sluicegate_api::event::{Body, Charge};
use sluicegate_api::{Cause, LabelReply, QuarantineReply, QuarantineRequest, Via, json};
use sluicegate_labels::{Integrity, Label};

use crate::content::{Delivery, admit, hides_untrusted, seal};
use crate::judge::reading::{self, Reading};
use crate::session::{Halt, Step};

/// All that goes to the quarantine model.
pub struct QuarantineTask {
    pub prompt: String,
    /// Each variable's text.
    pub inputs: Vec<String>,
    pub schema: Option<Value>,
}

/// What the second step needs from the first.
pub struct AwaitedAnswer {
    label: Label,
    /// Every answer that the schema allows, if it lists them.
    choices: Vec<Value>,
}

/// Judges the request, and gives the model's task if it is allowed.
pub fn begin_quarantine(
    step: &mut Step<'_>,
    request: &QuarantineRequest,
) -> Result<(QuarantineReply, Option<(QuarantineTask, AwaitedAnswer)>), Halt> {
    step.begin()?;
    let (context, cap) = (step.session().context(), step.env.policy.quarantine_cap);
    let Reading { permit, outcome, access, content } =
        reading::assess(step, &request.variable_ids, Some(&request.prompt), cap)?;
    let label = context.join(&access.label).with_integrity(Integrity::Untrusted);
    step.charge(true, Charge::default());
    let origin = Cause::via(step.own.next_seq(), Via::Quarantine);
    step.emit(Body::Quarantine(access));
    let reply = QuarantineReply { outcome, items: Vec::new(), context };
    let Some(permit) = permit else { return Ok((reply, None)) };

    let mut values = content.release(&permit);
    let sealing = seal::seal_alone(step, &mut values, &label, origin);
    seal::record_sealing(step, sealing);
    let mut texts = values.as_array().into_iter().flatten().map(|value| json::text(value).into_owned());
    let inputs = texts.by_ref().take(request.variable_ids.len()).collect();
    let mut schema = request.schema.clone();
    if let Some(schema) = &mut schema {
        seal::mask(step, schema);
    }
    let awaited = AwaitedAnswer { label, choices: schema.as_ref().map(choices).unwrap_or_default() };
    Ok((reply, Some((QuarantineTask { prompt: texts.next().unwrap_or_default(), inputs, schema }, awaited))))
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
pub fn finish_quarantine(
    step: &mut Step<'_>,
    awaited: &AwaitedAnswer,
    answer: Option<&Value>,
) -> Result<LabelReply, Halt> {
    step.begin()?;
    let bits_left = step.env.policy.max_revealed_bits.saturating_sub(step.root().session.usage.revealed_bits);
    let bits = awaited.choices.len().max(2).next_power_of_two().ilog2();
    let reveals = !awaited.choices.is_empty() && bits <= bits_left && hides_untrusted(step);
    // The schema's own value, so that not even a spelling of the answer gets through.
    let choice = awaited.choices.iter().find(|choice| reveals && Some(*choice) == answer);
    let (content, label) = match (choice, answer) {
        (Some(choice), _) => (choice.clone(), awaited.label.secrecy()),
        (None, Some(answer)) => (answer.clone(), awaited.label.clone()),
        (None, None) => (json!({"error": "The quarantine model gave no usable answer."}), awaited.label.clone()),
    };
    let mut delivery = Delivery::single(Via::Quarantine, content, label, None);
    // That a choice did not appear is one more outcome than was paid for, so it can happen only once.
    delivery.charge.revealed_bits = match (reveals, choice) {
        (false, _) => 0,
        (true, Some(_)) => bits,
        (true, None) => bits_left,
    };
    Ok(LabelReply { items: admit(step, vec![delivery]), context: step.session().context() })
}
