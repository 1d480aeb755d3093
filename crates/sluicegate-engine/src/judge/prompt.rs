//! How far a call's arguments could carry the prompt.

use serde_json::Value;
use sluicegate_policy::Argument;

use super::conditions::declared;
use super::{Flow, PromptReach};

pub(super) fn reach(flow: &Flow<'_>, arguments: &Value) -> PromptReach {
    // The model writes the name of a tool that a glob admits.
    let is_empty = !flow.tool.is_glob && arguments.as_object().is_some_and(|named| named.is_empty());
    let listed = &flow.policy.listed_readers;
    let reach = match declared(flow.tool, arguments).filter(|_| flow.vouched) {
        Some(set) => {
            let has_long_number =
                set.iter().any(|(argument, value)| !argument.is_chosen_from_a_list() && is_long_number(value));
            of_conditions(set.iter().map(|(argument, _)| *argument), has_long_number)
        }
        None if is_empty => PromptReach::Nobody,
        None => PromptReach::Anyone,
    };
    // A record can name its own readers, so only those whom the policy lists are known.
    let are_listed = flow.recipients.is_some_and(|all| all.iter().all(|one| listed.includes(one)));
    if reach == PromptReach::Anyone && are_listed { PromptReach::KnownPeople } else { reach }
}

/// Bounds on a number do not bound its decimals, which can spell a card's number.
pub(super) fn is_long_number(value: &Value) -> bool {
    const MAX_CHARACTERS: usize = 9;
    value.as_number().is_some_and(|number| number.as_str().len() > MAX_CHARACTERS)
}

/// For a call that sets these arguments, and meets their conditions.
pub(crate) fn of_conditions<'a>(set: impl Iterator<Item = &'a Argument> + Clone, has_long_number: bool) -> PromptReach {
    let mut people = set.clone().filter(|argument| argument.names_people()).peekable();
    if !has_long_number && !set.clone().any(Argument::admits_text) {
        PromptReach::Nobody
    } else if people.peek().is_some() && people.all(Argument::is_chosen_from_a_list) {
        PromptReach::KnownPeople
    } else {
        PromptReach::Anyone
    }
}
