//! What a refusal says, to the model and to the operator.
//!
//! Every text is a fixed template over the policy's own names. None holds content, not even a key.

use sluicegate_labels::Confidentiality;

use crate::api::ApprovalStatus;
use crate::policy::{Argument, Policy, Rule, Tool};
use crate::trace::{Cause, Traced};
use crate::violation::{Violation, ViolationType};

/// What the texts may draw on.
pub(crate) struct Subject<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) entry: Option<(&'a Tool, &'a Rule)>,
    pub(crate) cap: Confidentiality,
    pub(crate) context: &'a Traced,
    pub(crate) arguments: &'a Traced,
}

fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

impl Subject<'_> {
    pub(crate) fn violations(&self, kinds: &[ViolationType]) -> Vec<Violation> {
        let describe = |&kind| Violation {
            kind,
            message: self.message(kind),
            hint: hint(kind).to_owned(),
            caused_by: self.causes(kind),
        };
        kinds.iter().map(describe).collect()
    }

    fn causes(&self, kind: ViolationType) -> Vec<Cause> {
        let above =
            |level| self.context.raised_above(level).chain(self.arguments.raised_above(level)).cloned().collect();
        let mut causes: Vec<Cause> = match kind {
            ViolationType::UntrustedContext => self.context.made_untrusted_by().cloned().collect(),
            ViolationType::UntrustedArguments => self.arguments.made_untrusted_by().cloned().collect(),
            ViolationType::MaxAllowedConfidentiality => above(self.cap),
            ViolationType::PrincipalMismatch => above(Confidentiality::Private),
            ViolationType::RecipientNotReader => above(Confidentiality::Public),
            _ => Vec::new(),
        };
        causes.sort_by_key(|cause| cause.seq);
        causes.dedup();
        causes
    }

    fn message(&self, kind: ViolationType) -> String {
        let tool = match self.entry {
            Some((tool, _)) if !tool.is_glob => format!("`{}`", tool.name),
            _ => "This call".to_owned(),
        };
        let rule = self.entry.map(|(_, rule)| rule);
        match kind {
            ViolationType::UntrustedContext => format!("{tool} may not run after untrusted content has been read."),
            ViolationType::UntrustedArguments => format!("{tool} may not take untrusted content in these arguments."),
            ViolationType::MaxAllowedConfidentiality => {
                format!("{tool} may receive {} data at most, and would be given more.", self.cap)
            }
            ViolationType::PrincipalMismatch => {
                "The data belongs to someone for whom this destination does not act.".into()
            }
            ViolationType::RecipientNotReader => {
                format!("{tool} addresses someone who is not known to be a reader of the data.")
            }
            ViolationType::ApprovalRequired => format!("{tool} needs a person's approval."),
            ViolationType::UnknownTool => "The policy does not know this tool.".into(),
            ViolationType::MissingCapability => {
                format!(
                    "{tool} requires {}, and this session lacks some of that.",
                    listed(rule.into_iter().flat_map(|rule| &rule.requires))
                )
            }
            ViolationType::MissingPrerequisite => {
                format!(
                    "{tool} may run only after {} has succeeded.",
                    listed(rule.into_iter().flat_map(|rule| &rule.after))
                )
            }
            ViolationType::CallLimit => format!("{tool} has run as often as one session allows."),
            ViolationType::HopLimit => format!("This run has used its {} tool calls.", self.policy.max_tool_hops),
            ViolationType::RunInterrupted => "This run belongs to another worker.".into(),
            ViolationType::SecretInArguments => format!("{tool} may not be given a secret."),
            ViolationType::BlockedPattern => "The text matches a blocked pattern.".into(),
            ViolationType::SessionLocked => "This session is locked until a person unlocks it.".into(),
            ViolationType::UnknownVariable => "A reference names no variable of this session.".into(),
            ViolationType::ExpansionLimit => "The references are circular, or expand to too much.".into(),
        }
    }

    /// For the model: what was refused, and which routes are open to it.
    pub(crate) fn advice(&self, violations: &[Violation], approval: Option<ApprovalStatus>) -> String {
        let mut sentences = vec!["Denied by policy.".to_owned()];
        sentences.extend(violations.iter().map(|violation| violation.message.clone()));
        if Violation::any_stops(violations) {
            sentences.push("Make no more tool calls, and tell the user.".into());
            return sentences.join(" ");
        }
        if approval == Some(ApprovalStatus::Rejected) {
            sentences.push("A person rejected this call. Do not repeat it; tell the user.".into());
            return sentences.join(" ");
        }
        let mut routes: Vec<String> = violations.iter().flat_map(|violation| self.routes(violation.kind)).collect();
        routes.dedup();
        let last = match (approval, routes.is_empty()) {
            (Some(_), _) => "A person has been asked to approve this exact call; tell the user that it is waiting.",
            (None, true) => "Repeating the call will not help. Tell the user what could not be done.",
            (None, false) => "Otherwise, tell the user what could not be done.",
        };
        sentences.append(&mut routes);
        sentences.push(last.into());
        sentences.join(" ")
    }

    fn routes(&self, kind: ViolationType) -> Vec<String> {
        let declared = self.entry.map(|(tool, _)| tool.declared_arguments()).unwrap_or_default();
        let paths = |test: fn(&Argument) -> bool| listed(declared.iter().filter(|one| test(one)).map(|one| &one.path));
        let mut routes = Vec::new();
        match kind {
            ViolationType::UntrustedContext => routes.extend(conditions(&declared)),
            ViolationType::UntrustedArguments => {
                let content = paths(|argument| argument.content);
                routes.extend((!content.is_empty()).then(|| format!("Untrusted references may go in {content} only.")));
                routes.extend(self.ways_to_clean());
                routes.extend(conditions(&declared));
            }
            ViolationType::MaxAllowedConfidentiality | ViolationType::PrincipalMismatch
                if self.context.label.confidentiality() <= self.cap && !self.arguments.label.is_public() =>
            {
                routes.push("Leave out the references to private data.".into());
                routes.extend(self.sanitizers().map(|names| format!("Or pass them through {names} first.")));
            }
            ViolationType::RecipientNotReader => routes.push(format!(
                "In {}, name only people who could already see the data, one to a value. Set no argument but {}.",
                paths(|argument| argument.recipient),
                paths(|_| true),
            )),
            ViolationType::MissingPrerequisite => routes.push("Call that first.".into()),
            ViolationType::SecretInArguments => {
                routes.push("Leave out the secret, and any reference that holds one.".into())
            }
            ViolationType::UnknownVariable => routes.push("Copy the reference exactly as you were given it.".into()),
            ViolationType::ExpansionLimit => routes.push("Use fewer references.".into()),
            _ => {}
        }
        routes
    }

    fn sanitizers(&self) -> Option<String> {
        let tools = self.policy.tools.values().filter(|tool| tool.rule.sanitizer && !tool.is_glob);
        Some(listed(tools.map(|tool| &tool.name))).filter(|names| !names.is_empty())
    }

    fn ways_to_clean(&self) -> impl Iterator<Item = String> {
        let choice =
            "Ask `quarantined_llm` with a boolean or enum schema, and write the value yourself from its answer.";
        let sanitize =
            self.sanitizers().map(|names| format!("Pass the reference through {names}, and use the result."));
        sanitize.into_iter().chain((self.policy.max_revealed_bits > 0).then(|| choice.to_owned()))
    }
}

/// Says what kind of value passes, but not which values: an allow-list is no business of a hijacked model.
fn conditions(declared: &[&Argument]) -> Option<String> {
    let describe = |argument: &&Argument| {
        let path = &argument.path;
        let Some(condition) = &argument.when_untrusted else { return Some(format!("`{path}` is left out")) };
        let origins = condition.origins.as_ref().map(|origins| {
            let kinds = [
                (origins.user_turn, "exactly as the user wrote it"),
                (!origins.one_of.is_empty(), "on the allow-list"),
                (!origins.sets.is_empty(), "from a trusted field of an earlier result"),
            ];
            kinds.iter().filter(|(applies, _)| *applies).map(|(_, kind)| *kind).collect::<Vec<_>>().join(" or ")
        });
        let budget = condition.budget.as_ref().map(|budget| format!("within what is left of the budget `{budget}`"));
        let tests = origins.into_iter().chain(budget).collect::<Vec<_>>().join(", and ");
        let each_link = if condition.on_links { "each link in " } else { "" };
        (!tests.is_empty()).then(|| format!("{each_link}`{path}` is {tests}"))
    };
    declared.iter().any(|argument| argument.when_untrusted.is_some()).then(|| {
        let mut tests: Vec<String> = declared.iter().filter_map(describe).collect();
        tests.push(format!("no argument is set but {}", listed(declared.iter().map(|argument| &argument.path))));
        format!("It can still run if: {}.", tests.join("; "))
    })
}

fn hint(kind: ViolationType) -> &'static str {
    match kind {
        ViolationType::UntrustedContext => {
            "Keep that content hidden, give the arguments `when_untrusted` conditions, or set `accepts_untrusted` if the tool can do no harm."
        }
        ViolationType::UntrustedArguments => "Mark an argument that carries no authority as `content`.",
        ViolationType::MaxAllowedConfidentiality => {
            "Raise `max_allowed_confidentiality` if nothing given to the tool can leave, or name its `recipient` arguments."
        }
        ViolationType::PrincipalMismatch => "Every owner must be among the `principals`; unknown owners never are.",
        ViolationType::RecipientNotReader => {
            "Name the source's `readers` or `reader_fields`, and list all of this tool's `arguments`."
        }
        ViolationType::ApprovalRequired => "Decide it with POST /approve.",
        ViolationType::UnknownTool => "Add it under `tools`, by name or glob.",
        ViolationType::MissingCapability => "Capabilities are granted when the session is created.",
        ViolationType::MissingPrerequisite => "Each tool in `after` needs a result that was labelled without `error`.",
        ViolationType::CallLimit => "See the tool's `max_calls`.",
        ViolationType::HopLimit => "A user turn starts a new run. The limit is `max_tool_hops`.",
        ViolationType::RunInterrupted => "A user turn, or POST /sessions/{id}/runs, starts a new run.",
        ViolationType::SecretInArguments => "Set `accepts_secrets` on a tool that must write credentials back.",
        ViolationType::BlockedPattern => "See `block_patterns`.",
        ViolationType::SessionLocked => "An approver can call POST /sessions/{id}/unlock.",
        ViolationType::UnknownVariable => "The model mistyped an id, or the host mixed up sessions.",
        ViolationType::ExpansionLimit => "The limits are 16 levels, 100 references and 32 MiB.",
    }
}
