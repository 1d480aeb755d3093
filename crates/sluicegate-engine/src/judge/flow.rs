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
    /// Whether that is text which a hijacked model wrote, and so may hold the prompt.
    pub holds_models_text: bool,
    /// Whether every argument satisfies its `when_untrusted`.
    pub vouched: bool,
    /// Everyone whom the call addresses, or `None` if that cannot be told.
    pub recipients: Option<&'a [Reader]>,
    pub prompt: PromptReach,
}

/// To whom the arguments could take the prompt, were a hijacked model to write it there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PromptReach {
    /// There is no prompt, or the arguments have no room for it.
    Nobody,
    /// People whom the user, a trusted source or the policy named.
    KnownPeople,
    Anyone,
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
        self.rule.cap.unwrap_or(if may_take_private || self.rule.internal {
            Confidentiality::Private
        } else {
            Confidentiality::Public
        })
    }

    fn tolerates_untrusted(&self) -> bool {
        self.rule.accepts_untrusted || self.vouched
    }

    /// The violation by which the prompt is kept from an attacker. A call that may not run anyway needs none.
    pub fn prompt_leak(&self) -> Option<ViolationType> {
        let is_at_risk = self.policy.guards_prompt && self.is_influenced() && self.tolerates_untrusted();
        match self.prompt {
            _ if !is_at_risk => None,
            PromptReach::KnownPeople if self.rule.cap == Some(Confidentiality::Public) => {
                Some(ViolationType::MaxAllowedConfidentiality)
            }
            PromptReach::Anyone if self.cap() == Confidentiality::Public => {
                Some(ViolationType::MaxAllowedConfidentiality)
            }
            PromptReach::Anyone if self.tool.names_recipients => Some(ViolationType::RecipientNotReader),
            _ => None,
        }
    }

    /// Whether someone whom the call addresses may not read what it holds, or what the tool itself may send.
    fn addresses_a_stranger(&self, effective: &Label) -> bool {
        let is_checked =
            self.tool.names_recipients && (self.policy.check_readers == CheckReaders::Always || self.is_influenced());
        let may_all_read = |label: &Label| {
            label.is_public() || self.recipients.is_some_and(|all| all.iter().all(|one| label.is_readable_by(one)))
        };
        is_checked && !(may_all_read(effective) && (!self.rule.lists_readers || may_all_read(&self.rule.label)))
    }

    pub fn violations(&self) -> Vec<ViolationType> {
        use ViolationType::*;
        let (effective, cap, leak) = (self.effective(), self.cap(), self.prompt_leak());
        let owners_fit = effective.is_owned_within(self.rule.principals(self.session_principals));
        holding([
            (UntrustedContext, !self.context.is_trusted() && !self.tolerates_untrusted()),
            (UntrustedArguments, self.untrusted_authority && !self.tolerates_untrusted()),
            (MaxAllowedConfidentiality, effective.confidentiality() > cap || leak == Some(MaxAllowedConfidentiality)),
            (PrincipalMismatch, cap == Confidentiality::UserIdentity && !owners_fit),
            (RecipientNotReader, self.addresses_a_stranger(&effective) || leak == Some(RecipientNotReader)),
        ])
        .collect()
    }
}
