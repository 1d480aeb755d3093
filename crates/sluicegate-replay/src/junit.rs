//! A report as JUnit XML: a suite for each file, and a case for each scenario.

use sluicegate_client::terminal_safe;

use crate::{FileReport, Report, ScenarioReport};

impl Report {
    pub fn to_junit(&self) -> String {
        let suites: String = self.files.iter().map(suite).collect();
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <testsuites name=\"sluicegate replay\" tests=\"{}\" failures=\"{}\">\n{suites}</testsuites>\n",
            self.passed + self.failed,
            self.failed
        )
    }
}

fn suite(report: &FileReport) -> String {
    let cases: String = report.scenarios.iter().map(|scenario| case(&report.file, scenario)).collect();
    format!(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" time=\"{:.3}\">\n{cases}  </testsuite>\n",
        escape(&report.file),
        report.scenarios.len(),
        report.failed(),
        report.scenarios.iter().map(|scenario| scenario.seconds).fold(0.0, |sum, seconds| sum + seconds),
    )
}

fn case(file: &str, scenario: &ScenarioReport) -> String {
    let (class, name) = (escape(file), escape(&scenario.name));
    let start = format!("    <testcase classname=\"{class}\" name=\"{name}\" time=\"{:.3}\"", scenario.seconds);
    let Some(failure) = &scenario.failure else { return format!("{start}/>\n") };
    let lines: Vec<_> = failure.lines(file).iter().map(|line| escape(line)).collect();
    let message = lines.first().map_or("", String::as_str);
    format!("{start}>\n      <failure message=\"{message}\">{}</failure>\n    </testcase>\n", lines.join("\n"))
}

/// XML has no way to write most control characters, so they are spelled out as they are for a terminal.
fn escape(text: &str) -> String {
    terminal_safe(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
