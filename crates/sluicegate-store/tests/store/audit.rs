use sluicegate_store::{Append, AuditFilter, NewEvent};

use crate::fixture::*;

crate::on_both!(
    each_filter_selects_its_events,
    a_time_is_found_though_clocks_disagree,
    a_follower_misses_nothing_while_replicas_commit,
);

async fn each_filter_selects_its_events(fixture: Fixture) {
    let store = fixture.open().await;
    let (mut mine, mut theirs) = (session(&store, "mine").await, store.new_log("theirs", "other", None));
    let check = |text, decision, tool: &str, violations: &[_]| NewEvent {
        decision: Some(decision),
        tool: Some(tool.into()),
        violations: violations.to_vec(),
        ..event(text)
    };
    append(&store, &mut theirs, NewEvent { kind: "label", time_ms: 2000, ..event("1") }).await.unwrap();
    append(&store, &mut mine, check("2", "allow", "read", &[])).await.unwrap();
    append(&store, &mut theirs, check("3", "deny", "send", &["hop_limit", "unknown_tool"])).await.unwrap();
    append(&store, &mut mine, check("4", "deny", "send", &["unknown_tool"])).await.unwrap();
    append(&store, &mut mine, check("5", "deny", "read", &["hop_limit"])).await.unwrap();

    let all = AuditFilter::default();
    for (filter, expected) in [
        (all, ["mine", "1", "2", "3", "4", "5"].as_slice()),
        (AuditFilter { owner: Some("other"), ..all }, &["1", "3"]),
        (AuditFilter { session_id: Some("mine"), ..all }, &["mine", "2", "4", "5"]),
        (AuditFilter { session_id: Some("mine"), owner: Some("other"), ..all }, &[]),
        (AuditFilter { kind: Some("label"), ..all }, &["1"]),
        (AuditFilter { decision: Some("deny"), tool: Some("send"), ..all }, &["3", "4"]),
        (AuditFilter { violation: Some("unknown_tool"), ..all }, &["3", "4"]),
        (AuditFilter { violation: Some("hop"), ..all }, &[]),
        (AuditFilter { violation: Some("%"), ..all }, &[]),
        (AuditFilter { tool: Some("nul\0"), ..all }, &[]),
        (AuditFilter { since_ms: Some(2000), ..all }, &["1"]),
    ] {
        assert_eq!(trail(&store, filter).await, expected, "{filter:?}");
    }
    assert_eq!(store.audit(all, 0, 6).await.unwrap().next, None);
    assert!(store.audit(all, u64::MAX, 6).await.unwrap().events.is_empty());
}

async fn a_time_is_found_though_clocks_disagree(fixture: Fixture) {
    let store = fixture.open().await;
    let mut log = store.new_log("s", "agent", None);
    let times: Vec<i64> = (0..3000).map(|n| if n == 1500 { 2996 } else { n }).collect();
    for times in times.chunks(100) {
        let events = times.iter().map(|&time_ms| NewEvent { time_ms, ..event(&time_ms.to_string()) }).collect();
        store.commit(vec![Append::new(&mut log, events)]).await.unwrap();
    }
    let since = |since_ms| AuditFilter { since_ms: Some(since_ms), ..Default::default() };
    assert_eq!(trail(&store, since(2996)).await, ["2996", "2996", "2997", "2998", "2999"]);
    assert_eq!(store.audit(since(700), 0, 1).await.unwrap().events[0].json, "700");
    assert!(trail(&store, since(3000)).await.is_empty());
}

async fn a_follower_misses_nothing_while_replicas_commit(fixture: Fixture) {
    let stores = [fixture.open().await, fixture.open().await, fixture.open().await];
    let writers: Vec<_> = (0..12)
        .map(|n| {
            let store = stores[n % 3].clone();
            tokio::spawn(async move {
                let mut log = store.new_log(&format!("s{n}"), "agent", None);
                for _ in 0..25 {
                    store.commit(vec![step(&mut log)]).await.unwrap();
                }
            })
        })
        .collect();

    let (mut cursors, mut after) = (Vec::new(), 0);
    loop {
        let finished = writers.iter().all(|writer| writer.is_finished());
        let page = stores[0].audit(Default::default(), after, 50).await.unwrap();
        cursors.extend(page.events.iter().map(|event| event.cursor));
        after = page.resume;
        if finished && page.next.is_none() {
            break;
        }
    }
    assert_eq!(cursors, (1..=300).collect::<Vec<_>>());
}
