//! Compiles one entry of `tools`. A fault's path starts inside the entry.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use serde_json::Value;
use sluicegate_api::ids::Digest;
use sluicegate_labels::{Confidentiality, Integrity, Label, Principals};

use super::compile::{self, Fault};
use super::file::{ArgumentFile, ConditionFile, FieldTrust, Owners, PolicyFile, RememberFile, ToolFile};
use super::tool::{Argument, Case, Condition, Origins, ReaderField, Remember, Rule, Selector, Tool};
use crate::paths::{PathError, PathTree, overlap, record_of};
use crate::values::{Pattern, ValueType};

const USER_TURN: &str = "user_turn";
const TRUSTED_LINKS: &str = "trusted_links";
/// What `from` can name besides the remembered sets.
const BUILT_IN_ORIGINS: [&str; 2] = [USER_TURN, TRUSTED_LINKS];

pub(super) fn tool(file: &PolicyFile, name: &str, entry: &ToolFile) -> Result<Tool, Fault> {
    if entry.when.is_some() {
        return Err(Fault::new(&["when"], "`when` belongs in a case", "move it into an item of `cases`"));
    }
    let base = entry.or(&file.tool_defaults);
    let mut arguments = None;
    for (path, written) in base.arguments.iter().flatten() {
        let argument = argument(file, path, written).map_err(|fault| fault.under(&["arguments", path]))?;
        PathTree::insert(&mut arguments, path, argument).map_err(path_fault("arguments", path))?;
    }
    let declared = || base.arguments.iter().flatten().map(|(_, argument)| argument);
    let has_conditions = declared().any(|argument| argument.when_untrusted.is_some());
    if has_conditions && base.accepts_untrusted == Some(true) {
        let message = "`accepts_untrusted` lets the tool run whatever its `when_untrusted` conditions say";
        return Err(Fault::new(&["accepts_untrusted"], message, "set `accepts_untrusted: false`"));
    }
    let mut cases = Vec::new();
    for (index, written) in entry.cases.iter().flatten().enumerate() {
        let counter = if written.max_calls.is_some() { case_counter(name, written) } else { name.to_owned() };
        let case = case(file, written, entry, &base, counter);
        cases.push(case.map_err(|fault| fault.under(&["cases", &index.to_string()]))?);
    }
    Ok(Tool {
        name: name.to_owned(),
        is_glob: name.contains(['*', '?']),
        accepts_secrets: base.accepts_secrets.unwrap_or(false),
        arguments,
        names_recipients: declared().any(|argument| argument.recipient),
        has_conditions,
        rule: rule(file, &base, entry.source_integrity, name.to_owned())?,
        cases,
    })
}

fn digest(parts: &impl Debug) -> Digest {
    blake3::hash(format!("{parts:?}").as_bytes()).into()
}

/// A case's calls are counted under what selects it, and not under its place, which a reload can change.
fn case_counter(tool: &str, case: &ToolFile) -> String {
    let listed = |values: &[Value]| values.iter().map(Value::to_string).collect::<BTreeSet<_>>();
    let when: BTreeMap<_, _> = case.when.iter().flatten().map(|(path, values)| (path, listed(values))).collect();
    format!("{tool}#{}", digest(&when))
}

fn path_fault<'a>(key: &'a str, path: &'a str) -> impl Fn(PathError) -> Fault + 'a {
    move |error| Fault::new(&[key, path], format!("`{path}` {error}"), "a path looks like `id` or `messages[].sender`")
}

fn case(file: &PolicyFile, case: &ToolFile, entry: &ToolFile, base: &ToolFile, counter: String) -> Result<Case, Fault> {
    // These shape the expansion, and the expanded arguments choose the case.
    if case.arguments.is_some() || case.accepts_secrets.is_some() || case.cases.is_some() {
        let message = "a case cannot set `arguments`, `accepts_secrets` or `cases`";
        return Err(Fault::new(&[], message, "set them on the tool"));
    }
    let mut when = Vec::new();
    for (path, values) in case.when.iter().flatten() {
        let declared = base.arguments.as_ref().and_then(|arguments| arguments.get(path));
        if base.arguments.iter().flatten().any(|(other, argument)| argument.content && overlap(path, other)) {
            let message = "an argument that chooses the rules carries authority, so it is no content";
            return Err(Fault::new(&["when", path], message, "remove its `content`"));
        }
        when.push(selector(file, path, declared.map(|argument| argument.value_type).unwrap_or_default(), values)?);
    }
    if when.is_empty() {
        return Err(Fault::new(&[], "a case needs `when`", "add, for example, `when: {repo: [acme/site]}`"));
    }
    let own_integrity = case.source_integrity.or(entry.source_integrity);
    Ok(Case { when, rule: rule(file, &case.or(base), own_integrity, counter)? })
}

fn selector(
    file: &PolicyFile,
    path: &str,
    value_type: ValueType,
    values: &[Value],
) -> Result<PathTree<Selector>, Fault> {
    let patterns = patterns(file, value_type, values).map_err(|fault| fault.under(&["when", path]))?;
    PathTree::single(path, Selector { path: path.to_owned(), value_type, patterns }).map_err(path_fault("when", path))
}

fn rule(file: &PolicyFile, keys: &ToolFile, own_integrity: Option<Integrity>, counter: String) -> Result<Rule, Fault> {
    let label = result_label(file, keys, own_integrity)?;
    let levels = [keys.confidentiality, keys.max_allowed_confidentiality, Some(label.confidentiality())];
    let has_owners = match &keys.principals {
        Some(Owners::Listed(principals)) => !principals.is_empty(),
        other => other.is_some(),
    };
    if levels.contains(&Some(Confidentiality::UserIdentity)) && !has_owners {
        let message = "a tool that returns or receives `user_identity` data needs `principals`";
        return Err(Fault::new(&[], message, "add `principals: session`, or list them"));
    }
    // Left to a default, the axis that its author did not think of would be lowered too.
    if keys.sanitizer == Some(true) && (keys.source_integrity.is_none() || keys.confidentiality.is_none()) {
        let message = "a sanitiser's results have its own label on both axes, whatever went in";
        return Err(Fault::new(&["sanitizer"], message, "state both `source_integrity` and `confidentiality`"));
    }
    let mut fields = None;
    for (path, trust) in keys.fields.iter().flatten() {
        PathTree::insert(&mut fields, path, *trust).map_err(path_fault("fields", path))?;
    }
    let mut reader_fields = None;
    for written in keys.reader_fields.iter().flatten() {
        let (path, field) = match written.strip_suffix('}').and_then(|open| open.split_once('{')) {
            Some((path, "")) => (path, ReaderField::Keys),
            Some((path, key)) => (path, ReaderField::Entries(key.to_owned())),
            None => (written.trim_end_matches("[]"), ReaderField::Values),
        };
        let path = if path.is_empty() && !written.is_empty() { "$" } else { path };
        PathTree::insert(&mut reader_fields, path, field).map_err(path_fault("reader_fields", written))?;
    }
    let default_recipients =
        keys.default_recipients.as_ref().map(|names| compile::readers(file, names.iter().map(String::as_str)));
    let fields_in_order: BTreeMap<_, _> = keys.fields.iter().flatten().collect();
    let sanitizer = keys.sanitizer.unwrap_or(false);
    let always_hide = keys.always_hide.unwrap_or(false);
    Ok(Rule {
        labelling: digest(&(
            &label,
            &keys.principals,
            fields_in_order,
            &keys.reader_fields,
            &keys.remember,
            sanitizer,
            always_hide,
        )),
        lists_readers: keys.readers.is_some(),
        default_recipients: default_recipients.transpose().map_err(|fault| fault.under(&["default_recipients"]))?,
        mode: keys.mode.or(file.mode).unwrap_or_default(),
        label,
        accepts_untrusted: keys.accepts_untrusted.unwrap_or(false),
        cap: keys.max_allowed_confidentiality,
        owners: keys.principals.clone().unwrap_or(Owners::Listed(Principals::new())),
        requires: keys.requires.clone().unwrap_or_default(),
        require_approval: keys.require_approval.unwrap_or(false),
        fields,
        reader_fields,
        remember: (keys.remember.iter().flatten())
            .map(|(set, written)| remember(file, keys, set, written).map_err(|fault| fault.under(&["remember", set])))
            .collect::<Result<_, _>>()?,
        always_hide,
        sanitizer,
        after: keys.after.clone().unwrap_or_default(),
        max_calls: keys.max_calls.map(|limit| (limit, counter)),
    })
}

fn result_label(file: &PolicyFile, keys: &ToolFile, own_integrity: Option<Integrity>) -> Result<Label, Fault> {
    let integrity = match &keys.fields {
        None => keys.source_integrity.or(file.default_integrity).unwrap_or(Integrity::Untrusted),
        // A trusted result is shown whole, so no default may make one of a tool that names its trusted fields.
        Some(_) if own_integrity != Some(Integrity::Trusted) => Integrity::Untrusted,
        Some(fields) if fields.values().any(|trust| *trust == FieldTrust::Untrusted) => {
            let message = "a trusted result is shown whole, untrusted fields and all";
            return Err(Fault::new(&["source_integrity"], message, "remove `source_integrity`"));
        }
        Some(_) => Integrity::Trusted,
    };
    let label = Label::new(integrity, keys.confidentiality.or(file.default_confidentiality).unwrap_or_default());
    // A case may be public while its tool is not, so only a level left unsaid is taken for a slip.
    if label.is_public() && keys.confidentiality.is_none() && (keys.readers.is_some() || keys.reader_fields.is_some()) {
        let message = "the results are public, so everyone may read them";
        return Err(Fault::new(&["readers"], message, "add `confidentiality: private`"));
    }
    let readers = compile::readers(file, keys.readers.iter().flatten().map(String::as_str));
    Ok(label.read_by(readers.map_err(|fault| fault.under(&["readers"]))?))
}

fn remember(file: &PolicyFile, keys: &ToolFile, set: &str, written: &RememberFile) -> Result<Remember, Fault> {
    if BUILT_IN_ORIGINS.contains(&set) {
        return Err(Fault::new(&[], format!("`{set}` is no set"), "choose another name"));
    }
    let (path, tests) = match written {
        RememberFile::Field(path) => (path, Vec::new()),
        RememberFile::Links(links) => (&links.links_in, links.when.iter().collect()),
    };
    let vouching = if tests.is_empty() { vec![path] } else { tests.iter().map(|(path, _)| *path).collect() };
    let mut is_generated = true;
    for other in vouching {
        let trust = keys.fields.as_ref().and_then(|fields| fields.get(other)).copied();
        if trust.is_none_or(|trust| trust == FieldTrust::Untrusted) {
            let suggestion = format!("list `{other}` under `fields`, as `trusted` or `generated`");
            return Err(Fault::new(&[], "only a trusted field can vouch for a value", suggestion));
        }
        if record_of(other) != record_of(path) {
            let message = format!("`{other}` and `{path}` are not fields of one record");
            return Err(Fault::new(&["when"], message, "give both the same path up to the last `[]`"));
        }
        is_generated &= trust == Some(FieldTrust::Generated);
    }
    let when = tests.into_iter().map(|(path, values)| selector(file, path, ValueType::Exact, values));
    Ok(Remember {
        set: set.to_owned(),
        field: PathTree::single(path, ()).map_err(path_fault("links_in", path))?,
        takes_links: matches!(written, RememberFile::Links(_)),
        when: when.collect::<Result<_, _>>()?,
        is_generated,
    })
}

fn argument(file: &PolicyFile, path: &str, written: &ArgumentFile) -> Result<Argument, Fault> {
    if written.content && written.recipient {
        return Err(Fault::new(&[], "a recipient carries authority, so it is no content", "remove `content`"));
    }
    if written.content && written.when_untrusted.as_ref().is_some_and(|condition| condition.budget.is_some()) {
        let message = "as content, this amount could come from a stranger and never meet its budget";
        return Err(Fault::new(&[], message, "remove `content`"));
    }
    let condition =
        written.when_untrusted.as_ref().map(|condition| self::condition(file, written.value_type, condition));
    Ok(Argument {
        path: path.to_owned(),
        value_type: written.value_type,
        content: written.content,
        recipient: written.recipient,
        optional: written.optional,
        when_untrusted: condition.transpose().map_err(|fault| fault.under(&["when_untrusted"]))?,
    })
}

fn condition(file: &PolicyFile, value_type: ValueType, written: &ConditionFile) -> Result<Condition, Fault> {
    let has_origins = !written.one_of.is_empty() || !written.from.is_empty() || written.no_new_links;
    if written.any == (has_origins || written.budget.is_some()) {
        let suggestion = "write `any: true` alone, or some of `one_of`, `from`, `no_new_links` and `budget`";
        return Err(Fault::new(&[], "this condition does not say which values pass", suggestion));
    }
    if let Some(budget) = &written.budget {
        if !file.budgets.contains_key(budget) {
            return Err(Fault::undefined(&["budget"], "budget", budget, file.budgets.keys().map(String::as_str)));
        }
        if !matches!(value_type, ValueType::Number | ValueType::Money) || written.no_new_links {
            return Err(Fault::new(
                &["budget"],
                "only a number can be taken from a budget",
                "set `type: number` or `type: money`",
            ));
        }
    }
    let sets: Vec<String> =
        written.from.iter().filter(|name| !BUILT_IN_ORIGINS.contains(&name.as_str())).cloned().collect();
    if let Some(unknown) = sets.iter().find(|name| !set_names(file).any(|known| known == *name)) {
        return Err(Fault::undefined(&["from"], "remembered set", unknown, set_names(file).chain(BUILT_IN_ORIGINS)));
    }
    let listed_type = if written.no_new_links { ValueType::Url } else { value_type };
    let trusted_links = written.from.iter().any(|name| name == TRUSTED_LINKS);
    if trusted_links && listed_type != ValueType::Url {
        return Err(Fault::new(
            &["from"],
            "`trusted_links` holds only URLs",
            "set `type: url`, or add `no_new_links: true`",
        ));
    }
    let origins = Origins {
        one_of: patterns(file, listed_type, &written.one_of).map_err(|fault| fault.under(&["one_of"]))?,
        user_turn: written.no_new_links || written.from.iter().any(|name| name == USER_TURN),
        trusted_links,
        sets,
    };
    Ok(Condition {
        origins: has_origins.then_some(origins),
        on_links: written.no_new_links,
        budget: written.budget.clone(),
    })
}

fn set_names(file: &PolicyFile) -> impl Iterator<Item = &str> {
    let entries = file.tools.values().chain([&file.tool_defaults]);
    let rules = entries.flat_map(|entry| entry.cases.iter().flatten().chain([entry]));
    rules.flat_map(|keys| keys.remember.iter().flatten()).map(|(set, _)| set.as_str())
}

fn patterns(file: &PolicyFile, value_type: ValueType, written: &[Value]) -> Result<Vec<Pattern>, Fault> {
    let mut values = Vec::new();
    for value in written {
        match compile::group(file, value.as_str().unwrap_or_default())? {
            Some(members) => values.extend(members.iter().map(|member| Value::from(member.as_str()))),
            None => values.push(value.clone()),
        }
    }
    let fault =
        |value| Fault::new(&[], format!("{value} does not fit the argument's type"), "check the argument's `type`");
    values.iter().map(|value| Pattern::parse(value_type, value).ok_or_else(|| fault(value))).collect()
}
