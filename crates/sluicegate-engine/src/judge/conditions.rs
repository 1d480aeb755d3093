//! Tests a call's expanded arguments against their `when_untrusted` and `always` conditions.

use std::collections::BTreeSet;

use rust_decimal::Decimal;
use serde_json::Value;
use sluicegate_api::event::LinkOrigin;
use sluicegate_api::json;
use sluicegate_policy::paths::{is_absent, is_misfit, one_or_many, record_of};
use sluicegate_policy::prose::Prose;
use sluicegate_policy::values::{self, Location, Typed, ValueType};
use sluicegate_policy::{Argument, Condition, Origins, Policy, Tool};

use super::budgets::{self, Spending};
use crate::session::{Halt, LoadedSession, Step};

/// Each is compared with every kept user turn, so more than this fail their condition.
const MAX_VALUES: usize = 256;

/// The declared arguments that are set. `None` if one that is not optional is missing, or an undeclared one is
/// there: that could be a further recipient, or change what the others mean.
pub(super) fn declared<'t, 'v>(tool: &'t Tool, arguments: &'v Value) -> Option<Vec<(&'t Argument, &'v Value)>> {
    let mut pairs = Vec::new();
    let whole = tool.arguments.as_ref()?.pair(arguments, &mut pairs);
    let complete = pairs.iter().all(|(argument, value)| argument.optional || !is_absent(value));
    pairs.retain(|(_, value)| !is_absent(value));
    (whole && complete).then_some(pairs)
}

/// Whether an amount that is drawn once from a budget might be paid several times over. The policy does not say which
/// argument names the payee, so every one must have a single value for each amount.
fn multiplies_an_amount(pairs: &[(&Argument, &Value)], condition: fn(&Argument) -> Option<&Condition>) -> bool {
    let draws = |argument: &Argument| condition(argument).is_some_and(|test| test.budget.is_some());
    let amounts: BTreeSet<_> = pairs.iter().filter(|(one, _)| draws(one)).map(|(one, _)| &one.path).collect();
    let mut seen = BTreeSet::new();
    !amounts.is_empty()
        && pairs.iter().filter(|(argument, _)| !draws(argument)).any(|(argument, value)| {
            let has_own_amount = amounts.iter().all(|amount| amount.starts_with(record_of(&argument.path)));
            holds_several(value) || !(has_own_amount || seen.insert(&argument.path))
        })
}

pub(super) fn is_between(value: &Typed, min: Option<Decimal>, max: Option<Decimal>) -> bool {
    match value {
        Typed::Number(number) => min.is_none_or(|min| *number >= min) && max.is_none_or(|max| *number <= max),
        _ => min.is_none() && max.is_none(),
    }
}

fn holds_several(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.len() > 1 || items.iter().any(holds_several),
        Value::Object(entries) => entries.len() > 1 || entries.values().any(holds_several),
        _ => false,
    }
}

/// What the call would spend, if every argument satisfies its `when_untrusted`.
pub(super) fn vouch(step: &Step<'_>, tool: &Tool, arguments: &Value) -> Result<Option<Spending>, Halt> {
    let Some(pairs) = declared(tool, arguments) else { return Ok(None) };
    let mut tester = Tester::new(step)?;
    let holds = pairs.iter().all(|(argument, value)| {
        argument.when_untrusted.as_ref().is_some_and(|condition| tester.holds(argument, condition, value))
    });
    let holds = holds && !multiplies_an_amount(&pairs, |argument| argument.when_untrusted.as_ref());
    Ok((holds && budgets::have_room(step, &tester.spending)?).then_some(tester.spending))
}

/// Whether every argument satisfies its `always`, and what the call spends if it runs, as it may with an approval.
pub(super) fn limits(step: &Step<'_>, tool: &Tool, arguments: &Value) -> Result<(bool, Spending), Halt> {
    let (mut pairs, mut tester) = (Vec::new(), Tester::new(step)?);
    let tree = tool.arguments.as_ref().inspect(|tree| _ = tree.pair(arguments, &mut pairs));
    pairs.retain(|(argument, value)| !(argument.optional && is_absent(value)));
    let limited = pairs.iter().filter_map(|(argument, value)| Some((argument, argument.always.as_ref()?, value)));
    // Every one is tested, so that every amount is counted.
    let failures = limited
        .filter(|(argument, always, value)| {
            is_absent(value) || is_misfit(value) || !tester.holds(argument, always, value)
        })
        .count();
    let mut unlisted = arguments
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| tree.and_then(|tree| tree.under_key(key)).is_none());
    // An argument that the policy does not list might be a further recipient, or a list of payees.
    let limits_people = tool.declared_arguments().iter().any(|one| one.always.is_some() && one.names_people());
    let may_add_people =
        unlisted.any(|(_, value)| limits_people || (!tester.spending.is_empty() && one_or_many(value).len() > 1));
    let holds = failures == 0 && !may_add_people && !multiplies_an_amount(&pairs, |argument| argument.always.as_ref());
    Ok((budgets::have_room(step, &tester.spending)? && holds, tester.spending))
}

/// Tests values against conditions, and adds up what they spend.
pub(super) struct Tester<'a> {
    policy: &'a Policy,
    root: &'a LoadedSession,
    turns: Vec<Prose<'a>>,
    tested: usize,
    spending: Spending,
}

impl<'a> Tester<'a> {
    pub(super) fn new(step: &'a Step<'_>) -> Result<Self, Halt> {
        let turns = step.recall(step.root().session.turns.iter().copied())?;
        let turns = turns.iter().filter_map(|(_, turn)| turn.content.as_str()).map(Prose::new).collect();
        Ok(Self { policy: step.env.policy, root: step.root(), turns, tested: 0, spending: Spending::new() })
    }

    fn holds(&mut self, argument: &Argument, condition: &Condition, value: &Value) -> bool {
        match &condition.origins {
            Some(origins) if condition.on_links => !json::any_text(value, &mut |text| self.has_new_link(text, origins)),
            None if !condition.is_numeric() && argument.value_type == ValueType::Exact => true,
            // A list where one value belongs could spell anything out of values that pass.
            _ if value.is_array() && !argument.names_people() => false,
            origins => one_or_many(value).iter().all(|written| {
                argument.value_type.read(written).is_some_and(|item| {
                    condition.budget.as_ref().is_none_or(|budget| self.spend(budget, &item))
                        && is_between(&item, condition.min, condition.max)
                        && origins.as_ref().is_none_or(|origins| self.comes_from(&item, written, origins))
                })
            }),
        }
    }

    pub(super) fn has_new_link(&mut self, text: &str, origins: &Origins) -> bool {
        !sluicegate_filters::find_links(text).into_iter().all(|link| {
            // A chat client that ends a link early would find a second one in its tail.
            let url = Location::parse(link).filter(|url| !url.holds_another());
            url.is_some_and(|url| {
                (self.policy.allows_link_host(&url.host) && !url.wraps_another())
                    || self.comes_from(&Typed::Url(url), &link.into(), origins)
            })
        })
    }

    fn comes_from(&mut self, value: &Typed, written: &Value, origins: &Origins) -> bool {
        self.tested += 1;
        // A link that was remembered without a scheme may be given the secure one.
        let bare =
            written.as_str().filter(|_| matches!(value, Typed::Url(_))).and_then(|url| url.strip_prefix("https://"));
        let is_remembered = |set: &String| {
            let mut forms = [written, &bare.into()].map(values::remembered_form).into_iter().flatten();
            forms.any(|form| self.root.session.usage.remembers(set, self.root.digest_text(&form)))
        };
        let is_trusted_link = |link| self.root.link_origin(link) == LinkOrigin::Trusted;
        self.tested <= MAX_VALUES
            && (origins.one_of.iter().any(|pattern| pattern.matches(value))
                || origins.sets.iter().any(is_remembered)
                || (origins.trusted_links && written.as_str().is_some_and(is_trusted_link))
                || (origins.user_turn && self.turns.iter().any(|turn| turn.names(value))))
    }

    /// A negative amount would refill the budget.
    fn spend(&mut self, budget: &str, value: &Typed) -> bool {
        let Typed::Number(amount) = value else { return false };
        let total = self.spending.entry(budget.to_owned()).or_default();
        let sum = total.checked_add(*amount).filter(|_| *amount >= Decimal::ZERO);
        sum.map(|sum| *total = sum).is_some()
    }
}
