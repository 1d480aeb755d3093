//! The rules about labels: what may flow into a tool.

use sluicegate_api::ViolationType;
use sluicegate_labels::{Confidentiality, Label, Principals, Reader};
use sluicegate_policy::{CheckReaders, Policy, Rule, Tool, mcp_server};

use super::holding;

/// A call, reduced to what its labels are judged by.
#[derive(Clone, Copy)]
pub(crate) struct Flow<'a> {
    pub policy: &'a Policy,
    /// The name under which the tool is called.
    pub name: &'a str,
    pub tool: &'a Tool,
    pub rule: &'a Rule,
    pub session_principals: &'a Principals,
    /// The label of everything that the model has read.
    pub context: &'a Label,
    /// The label of the variables that went into the arguments.
    pub arguments: &'a Label,
    /// Whether something untrusted went into an argument that is not content.
    pub untrusted_authority: bool,
    /// Whether every argument satisfies its `when_untrusted`.
    pub vouched: bool,
    /// Everyone whom the call addresses, or `None` if that cannot be told.
    pub recipients: Option<&'a [Reader]>,
}

impl Flow<'_> {
    /// The label of all that the call may hold.
    pub fn effective(&self) -> Label {
        self.context.join(self.arguments)
    }

    /// Whether an attacker may have chosen what the call does.
    pub fn is_influenced(&self) -> bool {
        !self.context.is_trusted() || self.untrusted_authority
    }

    /// The most that may flow into the tool.
    pub fn cap(&self) -> Confidentiality {
        let trusted = self.context.is_trusted() && self.arguments.is_trusted();
        // With named recipients, the readers decide where private data may go.
        let may_take_private = mcp_server(self.name).is_none() && (trusted || self.tool.names_recipients);
        self.rule.cap.unwrap_or(if may_take_private { Confidentiality::Private } else { Confidentiality::Public })
    }

    pub fn violations(&self) -> Vec<ViolationType> {
        let (effective, cap) = (self.effective(), self.cap());
        let tolerates_untrusted = self.rule.accepts_untrusted || self.vouched;
        let owners_fit = effective.is_owned_within(self.rule.principals(self.session_principals));
        let checks_readers = self.tool.names_recipients
            && !effective.is_public()
            && (self.policy.check_readers == CheckReaders::Always || self.is_influenced());
        let all_may_read = || self.recipients.is_some_and(|all| all.iter().all(|one| effective.is_readable_by(one)));
        holding([
            (ViolationType::UntrustedContext, !self.context.is_trusted() && !tolerates_untrusted),
            (ViolationType::UntrustedArguments, self.untrusted_authority && !tolerates_untrusted),
            (ViolationType::MaxAllowedConfidentiality, effective.confidentiality() > cap),
            (ViolationType::PrincipalMismatch, cap == Confidentiality::UserIdentity && !owners_fit),
            (ViolationType::RecipientNotReader, checks_readers && !all_may_read()),
        ])
        .collect()
    }
}
