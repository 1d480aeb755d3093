//! What a call's expanded arguments say: whom it addresses, and whether it may run although untrusted.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;
use serde_json::Value;
use sluicegate_api::event::LinkOrigin;
use sluicegate_api::json;
use sluicegate_labels::Reader;
use sluicegate_policy::paths::{is_absent, one_or_many, record_of};
use sluicegate_policy::prose::Prose;
use sluicegate_policy::values::{self, Location, Typed, ValueType};
use sluicegate_policy::{Argument, Condition, Origins, Policy, Rule, Tool};

use crate::session::{Halt, LoadedSession, Step};

/// Each is compared with every kept user turn, so more than this fail their condition.
const MAX_VALUES: usize = 256;

/// The amount drawn from each budget.
pub(crate) type Spending = BTreeMap<String, Decimal>;

/// The declared arguments that are set. `None` if one that is not optional is missing, or an undeclared one is
/// there: that could be a further recipient, or change what the others mean.
pub(super) fn declared<'t, 'v>(tool: &'t Tool, arguments: &'v Value) -> Option<Vec<(&'t Argument, &'v Value)>> {
    let mut pairs = Vec::new();
    let whole = tool.arguments.as_ref()?.pair(arguments, &mut pairs);
    let complete = pairs.iter().all(|(argument, value)| argument.optional || !is_absent(value));
    pairs.retain(|(_, value)| !is_absent(value));
    (whole && complete).then_some(pairs)
}

/// Everyone whom the call addresses, or `None` if that cannot be told.
pub(crate) fn recipients(policy: &Policy, tool: &Tool, rule: &Rule, arguments: &Value) -> Option<Vec<Reader>> {
    let mut recipients = Vec::new();
    for (argument, value) in declared(tool, arguments)?.into_iter().filter(|(argument, _)| argument.recipient) {
        for item in one_or_many(value) {
            match argument.value_type.read(item)? {
                Typed::Text(name) if argument.value_type == ValueType::Group => {
                    recipients.extend(policy.groups.get(&name)?.iter().cloned());
                }
                Typed::Text(name) => recipients.push(values::person(&name)?),
                Typed::Address(address) => recipients.push(address),
                Typed::Url(url) => recipients.push(url.host.into()),
                Typed::Number(_) | Typed::Boolean(_) => return None,
            }
        }
    }
    if recipients.is_empty() {
        // A tool that is given no recipient may have an audience of its own.
        return Some(rule.default_recipients.as_ref()?.iter().cloned().collect());
    }
    Some(recipients)
}

/// Whether an amount that is drawn once from a budget might be paid several times over. The policy does not say which
/// argument names the payee, so every one must have a single value for each amount.
fn multiplies_an_amount(pairs: &[(&Argument, &Value)]) -> bool {
    let draws = |argument: &Argument| argument.when_untrusted.as_ref().is_some_and(|test| test.budget.is_some());
    let amounts: BTreeSet<_> = pairs.iter().filter(|(one, _)| draws(one)).map(|(one, _)| &one.path).collect();
    let mut seen = BTreeSet::new();
    !amounts.is_empty()
        && pairs.iter().filter(|(argument, _)| !draws(argument)).any(|(argument, value)| {
            let has_own_amount = amounts.iter().all(|amount| amount.starts_with(record_of(&argument.path)));
            holds_several(value) || !(has_own_amount || seen.insert(&argument.path))
        })
}

fn holds_several(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.len() > 1 || items.iter().any(holds_several),
        Value::Object(entries) => entries.len() > 1 || entries.values().any(holds_several),
        _ => false,
    }
}

/// What the call would spend, if every argument satisfies its `when_untrusted`.
pub(crate) fn vouch(step: &Step<'_>, tool: &Tool, arguments: &Value) -> Result<Option<Spending>, Halt> {
    let Some(pairs) = declared(tool, arguments) else { return Ok(None) };
    let turns = step.recall(step.root().session.turns.iter().copied())?;
    let mut voucher = Voucher {
        policy: step.env.policy,
        root: step.root(),
        turns: turns.iter().filter_map(|(_, turn)| turn.content.as_str()).map(Prose::new).collect(),
        tested: 0,
        spending: Spending::new(),
    };
    let holds = pairs.iter().all(|(argument, value)| {
        argument.when_untrusted.as_ref().is_some_and(|condition| voucher.holds(argument, condition, value))
    });
    Ok((holds && !multiplies_an_amount(&pairs) && voucher.is_within_budgets()).then_some(voucher.spending))
}

struct Voucher<'a> {
    policy: &'a Policy,
    root: &'a LoadedSession,
    turns: Vec<Prose<'a>>,
    tested: usize,
    spending: Spending,
}

impl Voucher<'_> {
    fn holds(&mut self, argument: &Argument, condition: &Condition, value: &Value) -> bool {
        match &condition.origins {
            Some(origins) if condition.on_links => !json::any_text(value, &mut |text| self.has_new_link(text, origins)),
            None if condition.budget.is_none() && argument.value_type == ValueType::Exact => true,
            // A list where one value belongs could spell anything out of values that pass.
            _ if value.is_array() && !argument.names_people() => false,
            origins => one_or_many(value).iter().all(|written| {
                argument.value_type.read(written).is_some_and(|item| {
                    origins.as_ref().is_none_or(|origins| self.comes_from(&item, written, origins))
                        && condition.budget.as_ref().is_none_or(|budget| self.spend(budget, &item))
                })
            }),
        }
    }

    fn has_new_link(&mut self, text: &str, origins: &Origins) -> bool {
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

    fn is_within_budgets(&self) -> bool {
        self.spending.iter().all(|(budget, amount)| {
            let spent = self.root.session.usage.spent.get(budget).copied().unwrap_or_default();
            self.policy.budgets.get(budget).is_some_and(|limit| *amount <= *limit - spent)
        })
    }
}
