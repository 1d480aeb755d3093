//! A scenario file, read and checked before anything is sent.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use serde::Deserialize;
use serde_json::Value;
use sluicegate_policy::Policy;
use sluicegate_policy::yaml::{Document, FileError};

use crate::step::{Grants, Scope, Step, WrittenStep};

/// A policy's source, and the name that its errors go by.
#[derive(Clone)]
pub struct PolicyText {
    pub text: String,
    pub origin: String,
    /// It stands inside a scenario file, whose lines it keeps, though not its columns.
    inline: bool,
}

/// One policy reached by two paths is still one policy, unless it includes other files by each.
impl PartialEq for PolicyText {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.parse().map(|own| own.digest).ok() == other.parse().map(|own| own.digest).ok()
    }
}

impl PolicyText {
    pub fn load(path: &Path) -> Result<Self, FileError> {
        Ok(Self { text: read_text(path)?, origin: path.display().to_string(), inline: false })
    }

    pub fn parse(&self) -> Result<Policy, FileError> {
        Policy::parse(&self.text, &self.origin)
            .map_err(|error| FileError { column: error.column.filter(|_| !self.inline), ..error })
    }
}

/// A file of scenarios for one policy.
pub struct ScenarioFile {
    pub(crate) origin: String,
    pub(crate) scenarios: Vec<Scenario>,
    policy: Option<Result<PolicyText, FileError>>,
}

pub(crate) struct Scenario {
    pub name: String,
    pub line: u64,
    pub grants: Grants,
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenFile {
    #[serde(rename = "description")]
    _description: Option<String>,
    policy: Option<Value>,
    scenarios: Vec<WrittenScenario>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenScenario {
    name: String,
    #[serde(default)]
    session: Grants,
    steps: Vec<WrittenStep>,
}

impl ScenarioFile {
    pub fn load(path: &Path) -> Result<Self, FileError> {
        Self::parse(&read_text(path)?, path)
    }

    /// Reads `text` as though it were the file at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, FileError> {
        Self::read(&Document::parse(text, &path.display().to_string())?, path)
    }

    pub(crate) fn read(document: &Document, path: &Path) -> Result<Self, FileError> {
        if document.contains(&["tools"]) && !document.contains(&["scenarios"]) {
            let suggestion = "name a scenario file, and give a policy with `--policy`".to_owned();
            return Err(document.error_at(&["tools"], "this is a policy, not a scenario file", Some(suggestion)));
        }
        let written: WrittenFile = document.read()?;
        let origin = path.display().to_string();
        let policy = match written.policy {
            None => None,
            Some(Value::String(relative)) => Some(policy_beside(path, &relative, document)),
            Some(Value::Object(_)) => {
                document.excerpt(&["policy"]).map(|text| Ok(PolicyText { text, origin: origin.clone(), inline: true }))
            }
            Some(_) => return Err(document.error_at(&["policy"], "`policy` must be a policy, or a path to one", None)),
        };
        let scenarios = written.scenarios.into_iter().enumerate();
        let scenarios = scenarios.map(|(index, written)| written.check(document, &index.to_string()));
        Ok(Self { scenarios: scenarios.collect::<Result<_, _>>()?, origin, policy })
    }

    /// The file's path, as it was given.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn is_empty(&self) -> bool {
        self.scenarios.is_empty()
    }

    /// The policy that the file names, if any. A path that cannot be read is an error only here, since the caller may
    /// bring another policy.
    pub fn policy(&self) -> Result<Option<PolicyText>, FileError> {
        self.policy.clone().transpose()
    }

    /// Every tool that a step calls.
    pub fn tools(&self) -> BTreeSet<&str> {
        self.scenarios.iter().flat_map(|scenario| &scenario.steps).filter_map(Step::tool).collect()
    }
}

impl WrittenScenario {
    fn check(self, document: &Document, index: &str) -> Result<Scenario, FileError> {
        if self.steps.is_empty() {
            return Err(document.error_at(&["scenarios", index, "steps"], "this scenario has no steps", None));
        }
        let mut scope = Scope::default();
        let steps = self.steps.into_iter().enumerate();
        let steps = steps.map(|(number, step)| {
            step.check(document, &["scenarios", index, "steps", &number.to_string()], &mut scope)
        });
        Ok(Scenario {
            name: self.name,
            line: document.line(&["scenarios", index]),
            grants: self.session,
            steps: steps.collect::<Result<_, _>>()?,
        })
    }
}

fn policy_beside(scenario_file: &Path, relative: &str, document: &Document) -> Result<PolicyText, FileError> {
    PolicyText::load(&scenario_file.with_file_name("").join(relative)).map_err(|error| {
        let suggestion = error.suggestion.unwrap_or_else(|| "the path starts from this file's directory".to_owned());
        document.error_at(&["policy"], format!("{}: {}", error.origin, error.message), Some(suggestion))
    })
}

/// A UTF-8 file's text, or an error that names the file.
pub(crate) fn read_text(path: &Path) -> Result<String, FileError> {
    fs::read_to_string(path).map_err(|error| unreadable(path, &error))
}

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> FileError {
    let suggestion = (error.kind() == io::ErrorKind::InvalidData).then(|| "save it as UTF-8".to_owned());
    FileError::new(&path.display().to_string(), format!("cannot read it: {error}"), suggestion)
}
