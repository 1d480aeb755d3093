//! Every scenario file in the repository, played against the real binary on both databases.

use std::fs;
use std::path::{Path, PathBuf};

use sluicegate_replay::{Report, ScriptedModel, Target, discover, run};
use sluicegate_testkit::server::Store;
use sluicegate_testkit::{on_both_databases, server};

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate is two levels down")
}

/// Gives the number of scenarios, all of which passed.
async fn replay(directories: &[PathBuf], store: Store) -> usize {
    let (mut report, model) = (Report::default(), ScriptedModel::start().await.expect("a port is free"));
    let quarantine = ["--quarantine-url", &model.url, "--quarantine-model", "scripted"];
    for file in discover(directories).expect("the scenario files load").files {
        let policy = file.policy().expect("its policy is readable").expect("it names a policy");
        let policy = policy.parse().expect("its policy is valid");
        let server = server!(&policy.text).on(store.clone()).args(quarantine).start().await;
        let target = Target { agent: server.agent.clone(), approver: Some(server.approver.clone()) };
        report.add(run(&file, &target).await.expect("the server answers"));
    }
    assert_eq!(report.failed, 0, "\n{report}");
    report.passed
}

async fn regressions(store: Store) {
    assert!(replay(&[repository().join("tests/scenarios")], store).await > 300);
}

async fn examples(store: Store) {
    let examples = fs::read_dir(repository().join("examples")).expect("there are examples").flatten();
    let directories: Vec<_> =
        examples.map(|example| example.path().join("scenarios")).filter(|path| path.is_dir()).collect();
    assert!(replay(&directories, store).await > 0);
}

on_both_databases!(regressions, examples);
