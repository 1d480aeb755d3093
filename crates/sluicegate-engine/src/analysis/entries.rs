//! A policy's entries, as the sources that content comes from and the sinks that it can go to.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::Serialize;
use sluicegate_labels::{Label, Principals};
use sluicegate_policy::file::Owners;
use sluicegate_policy::{Policy, Rule, Tool};

/// A glob whose rules never apply, since an earlier one takes all its tools.
#[derive(Debug, Serialize)]
pub struct Shadowed {
    pub tool: String,
    pub by: String,
}

/// A tool under one of its rules: a case's, or its own.
pub(super) struct Sink<'a> {
    pub(super) name: String,
    pub(super) policy: &'a Policy,
    pub(super) tool: &'a Tool,
    pub(super) rule: &'a Rule,
}

/// Where content can come from: a tool, a retrieval source or the user.
pub(super) struct DataSource {
    pub(super) name: String,
    pub(super) label: Label,
    pub(super) owners_are_the_sessions: bool,
    /// Whether a result can name readers that the policy does not.
    pub(super) has_reader_fields: bool,
    pub(super) arrival: Arrival,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Arrival {
    Shown,
    /// Its confidentiality joins the context at once, and its integrity when it is inspected.
    Hidden,
    /// Nothing joins the context until it is inspected.
    AlwaysHidden,
}

/// The sources, sorted into kinds that every tool treats alike. A policy has many tools but few kinds, so judging each
/// tool against one source of each kind keeps the analysis linear.
pub(super) struct Kinds<'a> {
    /// Each source, with the index of its kind.
    pub(super) sources: Vec<(&'a DataSource, usize)>,
    pub(super) examples: Vec<&'a DataSource>,
    /// The names of the sources, for each choice of kinds that has been asked for.
    names: HashMap<Vec<bool>, Arc<[String]>>,
}

impl<'a> Kinds<'a> {
    pub(super) fn of(sources: &'a [DataSource]) -> Self {
        let (mut traits, mut kinds) =
            (IndexSet::new(), Self { sources: Vec::new(), examples: Vec::new(), names: HashMap::new() });
        for source in sources {
            let DataSource { label, owners_are_the_sessions, has_reader_fields, arrival, .. } = source;
            let has_readers = *has_reader_fields || !label.readers().is_empty();
            let levels = (label.integrity(), label.confidentiality());
            let (kind, is_new) =
                traits.insert_full((levels, label.principals(), owners_are_the_sessions, has_readers, arrival));
            kinds.examples.extend(is_new.then_some(source));
            kinds.sources.push((source, kind));
        }
        kinds
    }

    pub(super) fn names_where(&mut self, test: impl Fn(&DataSource) -> bool) -> Arc<[String]> {
        let chosen = self.examples.iter().map(|example| test(example)).collect();
        Arc::clone(self.names.entry(chosen).or_insert_with_key(|chosen| {
            let sources = self.sources.iter().filter(|(_, kind)| chosen.get(*kind) == Some(&true));
            names(sources.map(|(source, _)| *source)).into()
        }))
    }
}

/// A glob that matches another's text matches all its names too, unless a `?` stood in for a `*`.
pub(super) fn shadowed(policy: &Policy, tool: &Tool) -> Option<Shadowed> {
    let by = &policy.tool(&tool.name)?.name;
    (*by != tool.name && tool.name != "*" && !by.contains('?'))
        .then(|| Shadowed { tool: tool.name.clone(), by: by.clone() })
}

pub(super) fn sinks(policy: &Policy) -> Vec<Sink<'_>> {
    let tools = policy.tools.values().filter(|tool| shadowed(policy, tool).is_none());
    let rules = tools.flat_map(|tool| tool.rules().enumerate().map(move |rule| (tool, rule)));
    rules
        .filter(|(_, (_, rule))| !rule.deny && !matches!(rule.max_calls, Some((0, _))))
        .map(|(tool, (index, rule))| {
            let name = match tool.cases.len() {
                0 => tool.name.clone(),
                cases if index == cases => format!("{} (no case)", tool.name),
                _ => format!("{} (case {})", tool.name, index + 1),
            };
            Sink { name, policy, tool, rule }
        })
        .collect()
}

pub(super) fn sources(policy: &Policy) -> Vec<DataSource> {
    let arrival = if policy.auto_hide_untrusted { Arrival::Hidden } else { Arrival::Shown };
    let channel = |name: String, label: &Label, arrival| DataSource {
        name,
        label: label.clone(),
        owners_are_the_sessions: false,
        has_reader_fields: false,
        arrival,
    };
    let results = sinks(policy).into_iter().map(|Sink { name, rule, .. }| DataSource {
        owners_are_the_sessions: matches!(rule.owners, Owners::Keyword(_)),
        has_reader_fields: rule.reader_fields.is_some(),
        ..channel(
            name,
            &rule.result_label(&Principals::new()),
            if rule.always_hide { Arrival::AlwaysHidden } else { arrival },
        )
    });
    let retrieved = policy.sources.iter().map(|(name, label)| channel(format!("source {name}"), label, arrival));
    // Content with no entry is worth a mention only where it is private.
    let undeclared = policy.unsourced_label();
    let undeclared = (!undeclared.is_public()).then(|| channel("undeclared content".into(), &undeclared, arrival));
    results
        .chain(retrieved)
        .chain(undeclared)
        .chain([channel("user turns".into(), &policy.user_label, Arrival::Shown)])
        .collect()
}

pub(super) fn names<'a>(sources: impl Iterator<Item = &'a DataSource>) -> Vec<String> {
    sources.map(|source| source.name.clone()).collect()
}
