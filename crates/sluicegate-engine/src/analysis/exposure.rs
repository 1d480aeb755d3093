//! What a policy leaves open to an attacker, and what it closes to honest work.

use std::sync::Arc;

use serde::Serialize;
use sluicegate_api::ViolationType;
use sluicegate_labels::{Integrity, Label, Principal, Principals, Reader};
use sluicegate_policy::{Mode, Policy};

use super::Outcome;
pub use super::entries::Shadowed;
use super::entries::{Arrival, DataSource, Kinds, Sink, names, shadowed, sinks, sources};
use crate::judge::{Flow, PromptReach, prompt};

/// The analysis of one policy. A tool with cases appears once for each, as `NAME (case 1)`.
#[derive(Debug, Serialize)]
pub struct Exposure {
    /// Where an attacker's text can enter, besides what a host labels untrusted itself.
    pub untrusted_sources: Vec<String>,
    pub private_sources: Vec<String>,
    pub drivable: Vec<Drivable>,
    pub sanitizers: Vec<Sanitizer>,
    pub lockouts: Vec<Lockout>,
    /// Servers whose word replaces their tools' labels, which the analysis therefore cannot know.
    pub trusted_servers: Vec<String>,
    pub shadowed: Vec<Shadowed>,
    /// Arguments, as `TOOL: PATH`, whose listed values have a `*` that their type takes for a plain character.
    pub literal_stars: Vec<String>,
    /// Whether a model can commit to any call before it reads, and leave an attacker the choice of making it.
    pub plans: bool,
}

/// A tool that runs in an untrusted context with no person asked.
#[derive(Debug, Serialize)]
pub struct Drivable {
    /// The entry's key in the policy.
    pub tool: String,
    pub name: String,
    pub because: Opening,
    /// Only sessions that hold these are affected.
    pub requires: Vec<String>,
    /// The private sources whose data an attacker can put into the call.
    pub reached_by: Arc<[String]>,
    /// Those whose data it can carry only to their own readers.
    pub reached_for_readers_by: Arc<[String]>,
    pub prompt: Prompt,
    /// The policy says that its arguments stay where no outsider can read them.
    pub internal: bool,
    /// The arguments that have an `always`.
    pub limited: Vec<String>,
}

/// Whether an attacker can put user, system and developer text into a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Prompt {
    /// The conditions leave no room for it.
    NoRoom,
    /// It goes only to people whom the user, a trusted source or the policy named.
    ToKnownPeople,
    /// The call is stopped, in any session that has a prompt.
    Stopped,
    /// It can, and the policy calls the prompt public.
    Public,
    Exposed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Opening {
    AcceptsUntrusted,
    /// Only with arguments that satisfy their `when_untrusted`.
    Conditions,
    DryRun,
}

/// A tool whose results drop the labels of what went in.
#[derive(Debug, Serialize)]
pub struct Sanitizer {
    pub name: String,
    pub returns: String,
    /// The sources that it accepts, and whose label is higher than its results'.
    pub lowers: Vec<String>,
}

/// The tools that stop working for the rest of a session once any of `sources` is read.
#[derive(Debug, Serialize)]
pub struct Lockout {
    pub sources: Vec<String>,
    /// The content arrives hidden, and this follows only if the model inspects it.
    pub only_if_inspected: bool,
    pub refused: Vec<String>,
    pub need_approval: Vec<String>,
}

impl Exposure {
    pub fn of(policy: &Policy) -> Self {
        let (sinks, sources) = (sinks(policy), sources(policy));
        let named = |wanted: fn(&Label) -> bool| names(sources.iter().filter(|source| wanted(&source.label)));
        let (untrusted_sources, private_sources) =
            (named(|label| !label.is_trusted()), named(|label| !label.is_public()));
        let mut kinds = Kinds::of(&sources);
        let mut drivable: Vec<_> = sinks.iter().filter_map(|sink| sink.drivable(&mut kinds)).collect();
        if policy.mode == Mode::DryRun && !policy.tools.contains_key("*") {
            drivable.push(Drivable {
                tool: "*".into(),
                name: "any tool with no entry".into(),
                because: Opening::DryRun,
                requires: Vec::new(),
                reached_by: private_sources.clone().into(),
                reached_for_readers_by: Arc::default(),
                prompt: if policy.guards_prompt { Prompt::Exposed } else { Prompt::Public },
                internal: false,
                limited: Vec::new(),
            });
        }
        Self {
            untrusted_sources,
            private_sources,
            drivable,
            sanitizers: sinks.iter().filter_map(|sink| sink.sanitizer(&sources)).collect(),
            lockouts: lockouts(&sinks, &kinds),
            literal_stars: (policy.tools.values())
                .flat_map(|tool| tool.literal_stars().into_iter().map(|path| format!("{}: {path}", tool.name)))
                .collect(),
            plans: policy.plans,
            trusted_servers: policy.trusted_servers.iter().cloned().collect(),
            shadowed: policy.tools.values().filter_map(|tool| shadowed(policy, tool)).collect(),
        }
    }

    /// The tools that an attacker can drive, and that private data or the prompt can reach.
    pub fn exposed(&self) -> impl Iterator<Item = &Drivable> {
        self.drivable
            .iter()
            .filter(|tool| !tool.internal && (!tool.reached_by.is_empty() || tool.prompt == Prompt::Exposed))
    }
}

/// The choices that a call's arguments leave open.
#[derive(Clone, Copy)]
struct Call<'a> {
    context: &'a Label,
    arguments: &'a Label,
    session_principals: &'a Principals,
    meets_conditions: bool,
    addresses_only_readers: bool,
    prompt: PromptReach,
}

impl Sink<'_> {
    fn judge(&self, call: Call<'_>) -> Outcome {
        let flow = Flow {
            policy: self.policy,
            name: &self.tool.name,
            tool: self.tool,
            rule: self.rule,
            session_principals: call.session_principals,
            context: call.context,
            arguments: call.arguments,
            untrusted_authority: !call.arguments.is_trusted() && !self.has_content_argument(),
            holds_models_text: false,
            vouched: call.meets_conditions && self.tool.has_conditions,
            // Nobody among these is not a reader.
            recipients: call.addresses_only_readers.then_some(&[] as &[Reader]),
            prompt: call.prompt,
        };
        let mut violations = flow.violations();
        violations.extend(self.rule.require_approval.then_some(ViolationType::ApprovalRequired));
        Outcome::of(self.rule.mode, &violations)
    }

    fn has_content_argument(&self) -> bool {
        self.tool.declared_arguments().iter().any(|argument| argument.content)
    }

    /// The outcome of the call most likely to run, with `carried` of the source's label in its context.
    fn best_in_context(&self, source: &DataSource, carried: impl Fn(Label) -> Label, to_anyone: bool) -> Outcome {
        let (label, session_principals) = self.likeliest_session(source);
        self.judge(Call {
            context: &carried(label),
            arguments: &Label::BOTTOM,
            session_principals: &session_principals,
            meets_conditions: true,
            addresses_only_readers: !to_anyone && self.can_address_readers_of(source),
            prompt: PromptReach::Nobody,
        })
    }

    /// The source's label and the session's principals, in the session where its data is most welcome here.
    fn likeliest_session(&self, source: &DataSource) -> (Label, Principals) {
        let someone = Principals::from([Principal { tenant_id: "any".into(), user_id: "one".into() }]);
        if source.owners_are_the_sessions {
            let session = self.rule.principals(&someone).clone();
            (source.label.clone().owned_by(&session), session)
        } else {
            (source.label.clone(), source.label.principals().clone())
        }
    }

    fn can_address_readers_of(&self, source: &DataSource) -> bool {
        let needs_a_recipient = self.rule.default_recipients.is_none()
            || self.tool.declared_arguments().iter().any(|one| one.recipient && !one.optional);
        !needs_a_recipient || source.has_reader_fields || !source.label.readers().is_empty()
    }

    fn in_clean_session(&self, context: &Label, meets_conditions: bool, prompt: PromptReach) -> Outcome {
        let (arguments, session_principals) = (&Label::BOTTOM, &Principals::new());
        self.judge(Call {
            context,
            arguments,
            session_principals,
            meets_conditions,
            addresses_only_readers: self.rule.lists_readers,
            prompt,
        })
    }

    fn drivable(&self, kinds: &mut Kinds<'_>) -> Option<Drivable> {
        let injected = |label: Label| label.with_integrity(Integrity::Untrusted);
        let because = match [false, true]
            .map(|meets| self.in_clean_session(&injected(Label::BOTTOM), meets, PromptReach::Nobody))
        {
            [Outcome::Allowed | Outcome::Waived, _] if self.rule.mode == Mode::DryRun => Opening::DryRun,
            [Outcome::Allowed, _] => Opening::AcceptsUntrusted,
            [_, Outcome::Allowed] => Opening::Conditions,
            _ => return None,
        };
        let reaches = |source: &DataSource, to_anyone| {
            !source.label.is_public() && self.best_in_context(source, injected, to_anyone).runs()
        };
        Some(Drivable {
            tool: self.tool.name.clone(),
            name: self.name.clone(),
            because,
            requires: self.rule.requires.iter().cloned().collect(),
            reached_by: kinds.names_where(|source| reaches(source, false) && reaches(source, true)),
            reached_for_readers_by: kinds.names_where(|source| reaches(source, false) && !reaches(source, true)),
            prompt: self.prompt(because),
            internal: self.rule.internal,
            limited: (self.tool.declared_arguments().into_iter())
                .filter(|one| one.always.is_some())
                .map(|one| one.path.clone())
                .collect(),
        })
    }

    fn prompt(&self, opening: Opening) -> Prompt {
        let reach = match opening {
            Opening::Conditions => prompt::of_conditions(self.tool.declared_arguments().into_iter(), false),
            Opening::AcceptsUntrusted | Opening::DryRun => PromptReach::Anyone,
        };
        let runs = self.in_clean_session(&Label::BOTTOM.with_integrity(Integrity::Untrusted), true, reach).runs();
        match reach {
            PromptReach::Nobody => Prompt::NoRoom,
            _ if !runs => Prompt::Stopped,
            PromptReach::KnownPeople => Prompt::ToKnownPeople,
            PromptReach::Anyone if self.policy.guards_prompt => Prompt::Exposed,
            PromptReach::Anyone => Prompt::Public,
        }
    }

    fn sanitizer(&self, sources: &[DataSource]) -> Option<Sanitizer> {
        let lowers = |source: &&DataSource| {
            let (label, session) = self.likeliest_session(source);
            let call = Call {
                context: &Label::BOTTOM,
                arguments: &label,
                session_principals: &session,
                meets_conditions: true,
                addresses_only_readers: self.can_address_readers_of(source),
                prompt: PromptReach::Nobody,
            };
            let name = source.name.strip_prefix("source ").or(source.name.split(" (").next()).unwrap_or_default();
            self.rule.sanitizes.as_ref().is_none_or(|named| named.contains(name))
                && !label.flows_to(&self.rule.result_label(&session))
                && self.judge(call).runs()
        };
        self.rule.sanitizer.then(|| Sanitizer {
            name: self.name.clone(),
            returns: self.rule.label.to_string(),
            lowers: names(sources.iter().filter(lowers)),
        })
    }
}

/// Sources with the same effect share an entry.
fn lockouts(sinks: &[Sink<'_>], kinds: &Kinds<'_>) -> Vec<Lockout> {
    let mut lockouts: Vec<Lockout> = Vec::new();
    let mut entry_of = |lockout: Lockout| {
        lockouts.iter().position(|known| known.effect() == lockout.effect()).unwrap_or_else(|| {
            lockouts.push(lockout);
            lockouts.len() - 1
        })
    };
    let entries: Vec<Vec<usize>> =
        kinds.examples.iter().map(|example| lockouts_of(sinks, example).map(&mut entry_of).collect()).collect();
    for (index, lockout) in lockouts.iter_mut().enumerate() {
        let sources =
            kinds.sources.iter().filter(|(_, kind)| entries.get(*kind).is_some_and(|own| own.contains(&index)));
        lockout.sources = names(sources.map(|(source, _)| *source));
    }
    lockouts
}

/// What reading the source closes, and what inspecting it closes beyond that.
fn lockouts_of(sinks: &[Sink<'_>], source: &DataSource) -> impl Iterator<Item = Lockout> {
    let on_arrival = |label: Label| match source.arrival {
        Arrival::Shown => label,
        Arrival::Hidden => label.secrecy(),
        Arrival::AlwaysHidden => Label::BOTTOM,
    };
    let mut stages = [false, true].map(|only_if_inspected| Lockout {
        sources: Vec::new(),
        only_if_inspected,
        refused: Vec::new(),
        need_approval: Vec::new(),
    });
    for sink in sinks {
        let mut before = sink.in_clean_session(&Label::BOTTOM, true, PromptReach::Nobody);
        let outcomes =
            [sink.best_in_context(source, on_arrival, false), sink.best_in_context(source, |label| label, false)];
        for (stage, after) in stages.iter_mut().zip(outcomes) {
            match after {
                Outcome::Asked if after > before => stage.need_approval.push(sink.name.clone()),
                Outcome::Refused if after > before => stage.refused.push(sink.name.clone()),
                _ => {}
            }
            before = after;
        }
    }
    stages.into_iter().filter(|stage| !stage.refused.is_empty() || !stage.need_approval.is_empty())
}

impl Lockout {
    fn effect(&self) -> (bool, &[String], &[String]) {
        (self.only_if_inspected, &self.refused, &self.need_approval)
    }
}
