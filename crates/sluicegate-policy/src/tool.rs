//! One entry of a policy's `tools`.

use std::collections::BTreeSet;

use serde_json::Value;
use sluicegate_api::ids::Name;
use sluicegate_labels::{Label, Principals};

use super::file::{FieldTrust, Mode, Owners};
use crate::paths::{PathTree, is_absent, one_or_many};
use crate::values::{Pattern, ValueType};

pub struct Tool {
    /// The entry's key: a name or a glob.
    pub name: String,
    pub is_glob: bool,
    pub accepts_secrets: bool,
    pub arguments: Option<PathTree<Argument>>,
    /// Whether some argument is a recipient.
    pub names_recipients: bool,
    /// Whether some argument has a `when_untrusted`.
    pub has_conditions: bool,
    /// The rules where no case matches.
    pub rule: Rule,
    pub cases: Vec<Case>,
}

/// What holds for a call, once its case is known.
pub struct Rule {
    pub mode: Mode,
    /// Of the results, with the policy's readers. [`Rule::result_label`] adds the owners.
    pub label: Label,
    pub accepts_untrusted: bool,
    /// The declared cap.
    pub cap: Option<sluicegate_labels::Confidentiality>,
    pub owners: Owners,
    pub requires: BTreeSet<String>,
    pub require_approval: bool,
    pub fields: Option<PathTree<FieldTrust>>,
    pub reader_fields: Option<PathTree<ReaderField>>,
    pub remember: Vec<Remember>,
    pub always_hide: bool,
    pub sanitizer: bool,
    pub after: BTreeSet<String>,
    /// The limit, and the name under which calls are counted against it.
    pub max_calls: Option<(u64, String)>,
}

pub struct Case {
    pub(super) when: Vec<PathTree<Selector>>,
    pub(super) rule: Rule,
}

/// One entry of a `when`.
pub struct Selector {
    pub path: String,
    pub(super) value_type: ValueType,
    pub(super) patterns: Vec<Pattern>,
}

pub enum ReaderField {
    /// A name, or a list of them.
    Values,
    Keys,
    /// Objects that each name one person, under this key.
    Entries(String),
}

/// One entry of `remember`.
pub struct Remember {
    pub set: String,
    pub field: PathTree<()>,
    /// Whether the links in the field are kept, and not its value.
    pub takes_links: bool,
    /// Tests of other fields of the same record.
    pub when: Vec<PathTree<Selector>>,
    /// Whether the fields that vouch are all `generated`.
    pub is_generated: bool,
}

pub struct Argument {
    pub path: String,
    pub value_type: ValueType,
    pub content: bool,
    pub recipient: bool,
    pub optional: bool,
    pub when_untrusted: Option<Condition>,
}

/// Every part that is set must hold. One that has none is `any`.
pub struct Condition {
    pub origins: Option<Origins>,
    pub on_links: bool,
    pub budget: Option<String>,
}

/// A value must come from one of these.
pub struct Origins {
    pub one_of: Vec<Pattern>,
    pub user_turn: bool,
    pub sets: Vec<String>,
}

impl Tool {
    /// The first case that the expanded arguments select.
    pub fn case_for(&self, arguments: &Value) -> Option<usize> {
        self.cases.iter().position(|case| case.matches(arguments))
    }

    pub fn rule_of(&self, case: Option<usize>) -> &Rule {
        case.and_then(|index| self.cases.get(index)).map_or(&self.rule, |case| &case.rule)
    }

    /// Each case's rules in order, then those that hold otherwise.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.cases.iter().map(|case| &case.rule).chain([&self.rule])
    }

    /// The paths of the arguments that choose a case, each once.
    pub fn selecting_arguments(&self) -> BTreeSet<&String> {
        let selectors = self.cases.iter().flat_map(|case| &case.when).flat_map(PathTree::leaves);
        selectors.map(|selector| &selector.path).collect()
    }

    pub fn declared_arguments(&self) -> Vec<&Argument> {
        self.arguments.as_ref().map(PathTree::leaves).unwrap_or_default()
    }
}

impl Case {
    fn matches(&self, arguments: &Value) -> bool {
        let mut pairs = Vec::new();
        for selector in &self.when {
            selector.pair(arguments, &mut pairs);
        }
        pairs.into_iter().all(|(selector, value)| selector.passes(value))
    }
}

impl Selector {
    pub fn passes(&self, value: &Value) -> bool {
        let listed =
            |item| self.value_type.read(item).is_some_and(|item| self.patterns.iter().any(|one| one.matches(&item)));
        !is_absent(value) && one_or_many(value).iter().all(listed)
    }
}

impl Rule {
    pub fn is_granted_by(&self, capabilities: &BTreeSet<Name>) -> bool {
        self.requires.iter().all(|required| capabilities.iter().any(|held| held.as_str() == required))
    }

    pub fn principals<'a>(&'a self, of_session: &'a Principals) -> &'a Principals {
        match &self.owners {
            Owners::Keyword(_) => of_session,
            Owners::Listed(principals) => principals,
        }
    }

    /// The tool's own label, before anything that went in.
    pub fn result_label(&self, of_session: &Principals) -> Label {
        self.label.clone().owned_by(self.principals(of_session))
    }
}
