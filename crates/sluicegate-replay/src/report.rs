//! What a replay found, as data and as text for a terminal.

use std::fmt;

use serde::Serialize;
use serde_json::Value;
use sluicegate_api::Violation;
use sluicegate_client::terminal_safe;

/// A whole replay.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub passed: usize,
    pub failed: usize,
    pub files: Vec<FileReport>,
    pub uncovered: Vec<Uncovered>,
    /// Files in a directory that hold no scenarios.
    pub skipped: Vec<String>,
}

/// A policy's entries that no scenario calls.
#[derive(Debug, Serialize)]
pub struct Uncovered {
    pub policy: String,
    pub tools: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct FileReport {
    pub file: String,
    pub scenarios: Vec<ScenarioReport>,
}

#[derive(Debug, Serialize)]
pub struct ScenarioReport {
    pub name: String,
    pub session_id: String,
    pub seconds: f64,
    pub failure: Option<Failure>,
}

/// A scenario's first step that went otherwise than expected.
#[derive(Debug, Serialize)]
pub struct Failure {
    /// Counted from 1.
    pub step: usize,
    pub line: u64,
    pub action: String,
    pub mismatches: Vec<Mismatch>,
    /// As the service reported them, with their hints.
    pub violations: Vec<Violation>,
}

#[derive(Debug, Serialize)]
pub struct Mismatch {
    pub key: String,
    pub expected: Value,
    pub got: Value,
}

impl Report {
    pub fn add(&mut self, file: FileReport) {
        self.failed += file.failed();
        self.passed += file.scenarios.len() - file.failed();
        self.files.push(file);
    }
}

impl FileReport {
    pub fn failed(&self) -> usize {
        self.failures().count()
    }

    fn failures(&self) -> impl Iterator<Item = (&str, &Failure)> {
        self.scenarios.iter().filter_map(|scenario| Some((scenario.name.as_str(), scenario.failure.as_ref()?)))
    }
}

impl Failure {
    /// The step, then what was expected and what was got, each line safe for a terminal.
    pub(crate) fn lines(&self, file: &str) -> Vec<String> {
        let mut lines = vec![format!("step {} ({}) at {file}:{}", self.step, self.action, self.line)];
        for Mismatch { key, expected, got } in &self.mismatches {
            lines.extend([format!("  {key}"), format!("    expected {expected}"), format!("    got      {got}")]);
        }
        lines.extend(self.violations.iter().map(|violation| format!("  {}: {}", violation.kind, violation.hint)));
        lines.iter().map(|line| terminal_safe(line)).collect()
    }
}

impl fmt::Display for FileReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, total, failed) = (terminal_safe(&self.file), self.scenarios.len(), self.failed());
        writeln!(f, "{} {file}: {} of {total} passed", if failed == 0 { "ok  " } else { "FAIL" }, total - failed)?;
        for (name, failure) in self.failures() {
            writeln!(f, "\n     {}", terminal_safe(name))?;
            failure.lines(&self.file).iter().try_for_each(|line| writeln!(f, "     {line}"))?;
        }
        if failed > 0 { writeln!(f) } else { Ok(()) }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| file.fmt(f))?;
        for file in &self.skipped {
            writeln!(f, "skip {}: no scenarios in it", terminal_safe(file))?;
        }
        for Uncovered { policy, tools } in &self.uncovered {
            writeln!(
                f,
                "{}",
                terminal_safe(&format!("No scenario calls these tools of {policy}: {}", tools.join(", ")))
            )?;
        }
        writeln!(f, "{} passed, {} failed", self.passed, self.failed)
    }
}
