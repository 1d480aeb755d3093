//! Secrets that are split between the parts of a result, whether those come in one request or in several.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use sluicegate_api::ids::{CallId, VariableId};
use sluicegate_filters::{Secret, splice};
use sluicegate_labels::Label;

use super::{Detector, Sealing, sealed_piece, sealed_variable};
use crate::session::{Halt, Kind, Step};

/// A text among those that a source gave one after another.
pub(crate) struct Part<'p> {
    pub(crate) text: &'p mut String,
    pub(crate) label: &'p Label,
}

/// The end of the call's last part, if a secret may have begun in it.
pub(crate) fn unfinished_part(step: &Step<'_>, call: &CallId) -> Result<Option<(String, Label)>, Halt> {
    let kept = step.session().unfinished.iter().find(|(id, _)| id == call).map(|(_, variable)| *variable);
    let variable = step.recall(kept)?.pop().map(|(_, variable)| variable);
    Ok(variable.and_then(|it| Some((it.content.as_str()?.to_owned(), step.env.recalled.label(it).clone()))))
}

/// Seals the pieces of each secret that runs from one part into the next. If more can follow, the end of the last part
/// is kept when it may be the start of a secret, and its variable is returned.
pub(crate) fn seal_across(
    step: &mut Step<'_>,
    parts: &mut [Part<'_>],
    may_go_on: bool,
    sealing: &mut Sealing,
) -> Option<VariableId> {
    let joined = (parts.len() > 1).then(|| parts.iter().map(|part| part.text.as_str()).collect::<String>());
    let (last, text) = parts.last().map(|last| (last, joined.as_deref().unwrap_or(last.text)))?;
    let unfinished = Detector::of(step).scanner().filter(|_| may_go_on).and_then(|scanner| scanner.unfinished(text));
    let kept = unfinished.map(|end| sealing.store(step, Kind::Internal, last.label.clone(), end.into()));
    if let Some(joined) = joined {
        seal_joined(step, parts, &joined, sealing);
    }
    kept
}

fn seal_joined(step: &mut Step<'_>, parts: &mut [Part<'_>], joined: &str, sealing: &mut Sealing) {
    let places = parts.iter().scan(0, |end, part| {
        *end += part.text.len();
        Some(*end - part.text.len()..*end)
    });
    let places: Vec<Range<usize>> = places.collect();
    let (mut pieces, mut wholes) = (vec![Vec::new(); parts.len()], Vec::new());
    for secret in Detector::of(step).find(joined) {
        let Range { start, end } = secret.span;
        let touched = places.partition_point(|it| it.end <= start)..places.partition_point(|it| it.start < end);
        let Some(sharing @ [first, second, ..]) = parts.get(touched.clone()) else { continue };
        if !joined[start..end].contains('\n') && are_separate(Detector::of(step), first.text, second.text) {
            continue;
        }
        for (place, pieces) in
            places.iter().skip(touched.start).zip(pieces.iter_mut().skip(touched.start)).take(touched.len())
        {
            let span = start.max(place.start) - place.start..end.min(place.end) - place.start;
            pieces.extend((!span.is_empty()).then(|| Secret { credential: span.clone(), span }));
        }
        if !step.env.own_secrets.is_in(&joined[start..end]) {
            let label = sharing.iter().fold(Label::BOTTOM, |label, part| label.join(part.label));
            wholes.push((secret, label));
        }
    }
    let is_cut = |(_, pieces): &(_, Vec<Secret>)| !pieces.is_empty();
    for (part, mut secrets) in parts.iter_mut().zip(pieces).filter(is_cut) {
        secrets.append(&mut Detector::of(step).find(part.text));
        let references = Secret::merge(secrets)
            .into_iter()
            .map(|it| (it.span.clone(), sealed_piece(step, part.text, &it, part.label, sealing).reference()));
        *part.text = splice(part.text, references);
    }
    for (secret, label) in wholes {
        sealed_variable(step, joined, &secret, &label, sealing);
        step.own.vault.refresh_matcher();
    }
}

/// Whether one part ends with a whole secret, and the next starts with a word, a setting or a secret of its own.
fn are_separate(detector: Detector<'_>, first: &str, second: &str) -> bool {
    static FRESH_START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:[A-Z]?[a-z]{3,}(?:$|[\s.,:=])|[A-Z][A-Z_]{2,}[=:][^=\s]|[{\[]\W)")
            .expect("the pattern is valid")
    });
    detector.find(first).last().is_some_and(|secret| secret.span.end == first.len())
        && (FRESH_START.is_match(second) || detector.shapes(second).first().is_some_and(|it| it.span.start == 0))
}
