//! Expands a call, labels it and finds its violations, without changing anything.

use serde_json::Value;
use sluicegate_labels::{Confidentiality, Integrity, Label};

use crate::conditions::{self, Spending};
use crate::expand::{Expansion, Secrets};
use crate::ids::ToolName;
use crate::json;
use crate::judge::{Flow, Permit, holding};
use crate::messages::Subject;
use crate::policy::{Mode, Policy, Rule, Tool};
use crate::step::{Halt, Step};
use crate::trace::Traced;
use crate::violation::ViolationType;

pub(super) struct Assessment<'a, 'v> {
    policy: &'a Policy,
    pub(super) entry: Option<(&'a Tool, &'a Rule)>,
    pub(super) case: Option<usize>,
    /// *C*.
    pub(super) context: Traced,
    pub(super) expansion: Expansion<'v>,
    cap: Confidentiality,
    may_reveal: bool,
    /// Whether the tool's name holds a secret, and so cannot be recorded.
    pub(super) has_secret_name: bool,
    pub(super) violations: Vec<ViolationType>,
    /// Whether the model itself wrote something that is blocked.
    pub(super) locks: bool,
    pub(super) spending: Spending,
}

impl Assessment<'_, '_> {
    pub(super) fn mode(&self) -> Mode {
        self.entry.map_or(self.policy.mode, |(_, rule)| rule.mode)
    }

    pub(super) fn subject(&self) -> Subject<'_> {
        let Self { policy, entry, cap, may_reveal, ref context, ref expansion, .. } = *self;
        Subject { policy, entry, cap, context, arguments: &expansion.label, may_reveal }
    }

    pub(super) fn release(self, _: &Permit) -> Option<Value> {
        self.expansion.value.map(std::borrow::Cow::into_owned)
    }
}

/// The label that a tool's own rules give its results.
pub(crate) fn own_label(step: &Step<'_>, rule: Option<&Rule>, open_world: bool) -> Label {
    let label = rule
        .map_or_else(|| step.env.policy.default_label.clone(), |rule| rule.result_label(&step.session().principals));
    if open_world { label.with_integrity(Integrity::Untrusted) } else { label }
}

impl<'a> Step<'a> {
    pub(super) fn assess<'v>(
        &self,
        name: &ToolName,
        sent: &'v Value,
        context: Traced,
    ) -> Result<Assessment<'a, 'v>, Halt> {
        let policy = self.env.policy;
        let tool = policy.tool(name.as_str());
        let accepts_secrets = tool.is_some_and(|tool| tool.accepts_secrets);
        let secrets = if accepts_secrets { Secrets::Release } else { Secrets::Keep };
        let expansion = self.expand_arguments(sent, secrets, tool.and_then(|tool| tool.arguments.as_ref()))?;
        let arguments = expansion.value.as_deref().unwrap_or(sent);
        let case = tool.and_then(|tool| tool.case_for(arguments));
        let entry = tool.map(|tool| (tool, tool.rule_of(case)));

        let (mut violations, mut cap, mut spending) = (vec![ViolationType::UnknownTool], Confidentiality::Public, None);
        if let Some((tool, rule)) = entry {
            let recipients = tool.names_recipients.then(|| conditions::recipients(policy, tool, arguments)).flatten();
            let mut flow = Flow {
                policy,
                name: name.as_str(),
                tool,
                rule,
                session_principals: &self.session().principals,
                context: &context.label,
                arguments: &expansion.label.label,
                untrusted_authority: expansion.untrusted_authority,
                vouched: false,
                recipients: recipients.as_deref(),
            };
            if tool.has_conditions && !rule.accepts_untrusted && flow.is_influenced() {
                spending = self.vouch(tool, arguments)?;
                flow.vouched = spending.is_some();
            }
            (violations, cap) = (flow.violations(), flow.cap());
            violations.extend(self.rule_violations(rule));
        }

        let holds_secret = if accepts_secrets {
            json::any_text(arguments, &mut |text| self.env.own_secrets.is_in(text))
        } else {
            expansion.holds_secret || self.value_holds_secret(arguments)
        };
        // The model chose any name that the policy does not spell out. Were such a call to run, its result would be
        // labelled, and its approver asked, under a masked name.
        let has_secret_name = tool.is_none_or(|tool| tool.is_glob) && self.holds_secret(name.as_str());
        let is_blocked = self.is_blocked(arguments);
        violations.extend(holding([
            (ViolationType::SecretInArguments, holds_secret || has_secret_name),
            (ViolationType::BlockedPattern, is_blocked),
            (ViolationType::UnknownVariable, expansion.unknown_reference),
            (ViolationType::ExpansionLimit, expansion.value.is_none()),
        ]));
        let (locks, spending) = (is_blocked && self.wrote_blocked(sent), spending.unwrap_or_default());
        let may_reveal = self.root().session.usage.revealed_bits < policy.max_revealed_bits && self.hides_untrusted();
        Ok(Assessment {
            policy,
            entry,
            case,
            context,
            expansion,
            cap,
            may_reveal,
            has_secret_name,
            violations,
            locks,
            spending,
        })
    }

    fn rule_violations(&self, rule: &Rule) -> impl Iterator<Item = ViolationType> + use<> {
        let usage = &self.root().session.usage;
        let is_used_up = |(limit, counter): &(u64, String)| usage.calls.get(counter).copied().unwrap_or(0) >= *limit;
        holding([
            (ViolationType::ApprovalRequired, rule.require_approval),
            (ViolationType::MissingCapability, !rule.is_granted_by(&self.session().capabilities)),
            (ViolationType::MissingPrerequisite, !rule.after.is_subset(&usage.succeeded)),
            (ViolationType::CallLimit, rule.max_calls.as_ref().is_some_and(is_used_up)),
        ])
    }

    /// What stands in the way of any step that costs a hop.
    pub(super) fn run_violations(&self, costs_hop: bool) -> impl Iterator<Item = ViolationType> + use<> {
        let root = &self.root().session;
        holding([
            (ViolationType::HopLimit, costs_hop && root.run.hops >= self.env.policy.max_tool_hops),
            (ViolationType::SessionLocked, root.locked),
        ])
    }

    pub(super) fn is_blocked(&self, value: &Value) -> bool {
        let patterns = &self.env.policy.block_patterns;
        !patterns.is_empty() && json::any_text(value, &mut |text| patterns.iter().any(|regex| regex.is_match(text)))
    }

    /// A match that a variable holds does not count, or a stranger could lock any session.
    pub(super) fn wrote_blocked(&self, written: &Value) -> bool {
        self.is_blocked(&self.without_references(written))
    }
}
