//! `/check-output`: the final answer is a sink like any other.

use std::ops::Range;

use serde_json::Value;
use sluicegate_filters::{Strip, merge_ranges, strip_urls};
use sluicegate_labels::{Confidentiality, Label};

use crate::api::{OutputReply, OutputRequest};
use crate::event::{Body, Output};
use crate::expand::Secrets;
use crate::json;
use crate::judge::holding;
use crate::messages::Subject;
use crate::seal::{MASK, splice};
use crate::step::{Halt, Step};
use crate::violation::{Decision, Violation, ViolationType};

pub fn check_output(step: &mut Step<'_>, request: &OutputRequest) -> Result<OutputReply, Halt> {
    step.begin()?;
    let written = Value::from(request.text.as_str());
    let expansion = step.expand(&written, Secrets::Mask)?;
    let context = step.session().context_for(None);
    let label = context.label.join(&expansion.label.label);
    let answer = expansion.value.as_deref().unwrap_or(&written);
    let text = json::text(answer);

    let blocked = blocked_ranges(step, &text);
    let is_for_another = !label.is_owned_within(&step.session().principals);
    let kinds: Vec<_> = holding([
        (ViolationType::PrincipalMismatch, is_for_another),
        (ViolationType::BlockedPattern, !blocked.is_empty()),
        (ViolationType::ExpansionLimit, expansion.value.is_none()),
    ])
    .collect();
    let locks = !blocked.is_empty() && step.wrote_blocked(&written);
    let display = if is_for_another {
        "The answer was withheld: it draws on data that belongs to someone else.".to_owned()
    } else if expansion.value.is_none() {
        "The answer was withheld: its references are circular, or expand to too much.".to_owned()
    } else {
        safe_to_show(step, &text, blocked, &label)
    };

    let (policy, cap) = (step.env.policy, Confidentiality::UserIdentity);
    let violations =
        Subject { policy, entry: None, cap, context: &context, arguments: &expansion.label, may_reveal: false }
            .violations(&kinds);
    let decision = if kinds.is_empty() { Decision::Allow } else { Decision::Deny };
    let digest = step.own.digest(answer);
    step.emit(Body::Output(Output { decision, violations: Violation::findings(&violations), label, digest }));
    if locks {
        step.lock();
    }
    Ok(OutputReply { decision, display, violations })
}

/// URLs go last, since a mask's brackets could complete an image's syntax.
fn safe_to_show(step: &Step<'_>, text: &str, blocked: Vec<Range<usize>>, label: &Label) -> String {
    let without_secrets = step.masked(text);
    // Masking a secret moves the matches after it.
    let (text, blocked) = without_secrets.as_deref().map_or((text, blocked), |text| (text, blocked_ranges(step, text)));
    let masked = splice(text, blocked.into_iter().map(|range| (range, MASK)));
    if label.is_trusted() {
        return masked;
    }
    let strip = if label.is_public() { Strip::Images } else { Strip::ImagesAndLinks };
    strip_urls(&masked, strip, &|host| step.env.policy.allows_link_host(host)).into_owned()
}

/// Sorted, with overlapping matches made one.
fn blocked_ranges(step: &Step<'_>, text: &str) -> Vec<Range<usize>> {
    let patterns = step.env.policy.block_patterns.iter();
    merge_ranges(patterns.flat_map(|regex| regex.find_iter(text)).map(|found| found.range()).collect())
}
