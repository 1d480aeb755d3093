use sluicegate_store::{Append, ApprovalChange, ApprovalFilter, NewApproval, Store};

use crate::fixture::*;

crate::on_both!(approvals_follow_their_changes_and_expire);

pub fn approval(id: &str, detail: impl Into<Vec<u8>>) -> NewApproval {
    NewApproval { id: id.into(), expires_ms: 5000, summary: format!("about {id}"), detail: detail.into() }
}

async fn listed(store: &Store, filter: ApprovalFilter<'_>, now_ms: i64) -> Vec<String> {
    let (mut ids, mut after) = (Vec::new(), None);
    loop {
        let page = store.approvals(filter, now_ms, after.as_deref(), 2).await.unwrap();
        ids.extend(page.items.into_iter().map(|approval| approval.id));
        after = page.next;
        if after.is_none() {
            return ids;
        }
    }
}

async fn approvals_follow_their_changes_and_expire(fixture: Fixture) {
    let store = fixture.open().await;
    let mut log = session(&store, "s").await;
    for (id, status) in [("e", "pending"), ("d", "approved"), ("c", "rejected"), ("b", "used"), ("a", "pending")] {
        let changed = vec![ApprovalChange { id: id.into(), status }];
        store.commit(vec![Append { opened: vec![approval(id, id)], changed, ..step(&mut log) }]).await.unwrap();
    }
    let mut other = session(&store, "other").await;
    let changed = vec![ApprovalChange { id: "a".into(), status: "approved" }];
    store.commit(vec![Append { changed, ..step(&mut other) }]).await.unwrap();

    let status = |status| ApprovalFilter { status: Some(status), ..Default::default() };
    assert_eq!(listed(&store, Default::default(), 4999).await, ["e", "d", "c", "b", "a"]);
    assert_eq!(listed(&store, status("pending"), 4999).await, ["e", "a"]);
    assert!(listed(&store, status("pending"), 5000).await.is_empty());
    assert_eq!(listed(&store, status("expired"), 5000).await, ["e", "d", "c", "a"]);
    assert_eq!(listed(&store, status("used"), 5000).await, ["b"]);
    assert!(listed(&store, ApprovalFilter { session_id: Some("other"), ..status("expired") }, 5000).await.is_empty());
    assert!(listed(&store, ApprovalFilter { owner: Some("stranger"), ..Default::default() }, 0).await.is_empty());
    assert_eq!((store.pending_count(4999).await, store.pending_count(5000).await), (Ok(2), Ok(0)));

    let approved = store.approval("d", 4999).await.unwrap().unwrap();
    assert_eq!(
        [approved.status, approved.session_id, approved.owner, approved.summary],
        ["approved", "s", "agent", "about d"]
    );
    assert_eq!(store.approval("d", 5000).await.unwrap().unwrap().status, "expired");
    assert_eq!(store.approval_detail("d").await, Ok(Some(b"d".to_vec())));
    assert!(store.approval("absent", 0).await.unwrap().is_none());
}
