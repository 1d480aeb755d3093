//! `sluicegate replay`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, ensure};
use sluicegate_client::{Client, terminal_safe};
use sluicegate_policy::Policy;
use sluicegate_replay::{PolicyText, Report, ScenarioFile, Target, Uncovered, discover};

use super::connect::Connection;
use super::output::{exit_code, print, print_json};
use crate::secrets::DataDir;
use crate::throwaway::Throwaway;

#[derive(clap::Args)]
#[command(after_help = "A file that names no policy falls back on SLUICEGATE_POLICY, then on SLUICEGATE_URL.")]
pub struct Args {
    /// Scenario files, or directories to search for them
    #[arg(required = true, value_name = "FILE_OR_DIR")]
    paths: Vec<PathBuf>,
    /// Test this policy in place of each file's own
    #[arg(long, value_name = "FILE", conflicts_with = "url")]
    policy: Option<PathBuf>,
    /// Test a running service, under its own policy [default: a throwaway server]
    #[arg(long)]
    url: Option<String>,
    #[command(flatten)]
    data_dir: DataDir,
    /// Also write the results here, as JUnit XML
    #[arg(long, env = "SLUICEGATE_JUNIT", value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

/// What a file is played against.
#[derive(PartialEq)]
enum Testbed {
    Policy(PolicyText),
    Service(String),
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let found = discover(&args.paths)?;
    ensure!(!found.files.iter().all(ScenarioFile::is_empty), "found no scenarios to run");
    let mut groups: Vec<(Testbed, Vec<&ScenarioFile>)> = Vec::new();
    for file in &found.files {
        let testbed = args.testbed_of(file)?;
        match groups.iter_mut().find(|(known, _)| *known == testbed) {
            Some((_, files)) => files.push(file),
            None => groups.push((testbed, vec![file])),
        }
    }

    let skipped = found.skipped.iter().map(|path| path.display().to_string()).collect();
    let mut report = Report { skipped, ..Report::default() };
    for (testbed, files) in groups {
        match testbed {
            Testbed::Policy(policy) => on_throwaway(&policy, &files, &mut report).await?,
            Testbed::Service(url) => {
                on_service(&Connection { url, data_dir: args.data_dir.clone() }, &files, &mut report).await?;
            }
        }
    }
    if args.json { print_json(&report) } else { print(&report) }?;
    if let Some(path) = &args.junit {
        write_junit(path, &report).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(exit_code(report.failed == 0))
}

impl Args {
    /// An environment variable never overrides a file's own policy. One left set for another command would have the scenarios
    /// pass against a policy that their author was not testing.
    fn testbed_of(&self, file: &ScenarioFile) -> anyhow::Result<Testbed> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        Ok(if let Some(url) = &self.url {
            Testbed::Service(url.clone())
        } else if let Some(path) = &self.policy {
            Testbed::Policy(PolicyText::load(path)?)
        } else if let Some(own) = file.policy()? {
            Testbed::Policy(own)
        } else if let Some(path) = variable("SLUICEGATE_POLICY") {
            Testbed::Policy(PolicyText::load(path.as_ref())?)
        } else {
            let advice = || format!("{} names no policy; add `policy:`, or give --policy or --url", file.origin());
            Testbed::Service(variable("SLUICEGATE_URL").with_context(advice)?)
        })
    }
}

async fn on_throwaway(text: &PolicyText, files: &[&ScenarioFile], report: &mut Report) -> anyhow::Result<()> {
    let policy = text.parse()?;
    let server = Throwaway::start(&text.text, &text.origin).await?;
    let [agent, approver] = [&server.agent_token, &server.approver_token].map(|token| Client::new(&server.url, token));
    let played = play(files, Target { agent: agent?, approver: Some(approver?) }, report).await;
    server.stop().await;
    report.uncovered.extend(uncovered(&policy, &text.origin, files));
    played
}

async fn on_service(connection: &Connection, files: &[&ScenarioFile], report: &mut Report) -> anyhow::Result<()> {
    let target = Target { agent: connection.agent()?, approver: connection.approver().ok() };
    let (url, in_force) = (target.agent.url().to_owned(), target.agent.get("/policies").await?);
    let policy = Policy::parse(in_force.get("text").and_then(|text| text.as_str()).unwrap_or_default(), &url)?;
    eprintln!("Testing the policy in force at {}.", terminal_safe(&url));
    report.uncovered.extend(uncovered(&policy, &url, files));
    play(files, target, report).await
}

async fn play(files: &[&ScenarioFile], target: Target, report: &mut Report) -> anyhow::Result<()> {
    for file in files {
        report.add(sluicegate_replay::run(file, &target).await.with_context(|| file.origin().to_owned())?);
    }
    Ok(())
}

/// A glob is covered by any call that it decides.
fn uncovered(policy: &Policy, origin: &str, files: &[&ScenarioFile]) -> Option<Uncovered> {
    let called = files.iter().flat_map(|file| file.tools());
    let covered: BTreeSet<_> = called.filter_map(|name| Some(&policy.tool(name)?.name)).collect();
    let tools: Vec<_> = policy.tools.keys().filter(|name| !covered.contains(name)).cloned().collect();
    (!tools.is_empty()).then(|| Uncovered { policy: origin.to_owned(), tools })
}

fn write_junit(path: &Path, report: &Report) -> std::io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, report.to_junit())
}
