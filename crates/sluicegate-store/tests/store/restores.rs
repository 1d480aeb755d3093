//! The store goes back to an earlier state.

use sluicegate_store::{Cursor, Error, Log, Store};

use crate::fixture::*;

crate::on_both!(
    a_replica_notices_at_its_next_commit_and_every_replica_learns,
    a_replica_notices_when_asked_whether_it_is_ready,
    a_restore_that_lost_nothing_changes_nothing_until_it_is_marked,
    a_follower_is_told_and_skips_nothing,
    a_cursor_that_this_store_never_gave_marks_nothing,
);

async fn predates(store: &Store, id: &str) -> bool {
    let log = reload(store, id).await;
    if store.is_current(&log).await.unwrap() { log } else { reload(store, id).await }.predates_restore()
}

/// The session `s`, whose second event the store has lost.
async fn lose_an_event(fixture: &Fixture, store: &Store) -> Log {
    let mut log = session(store, "s").await;
    fixture.back_up().await;
    append(store, &mut log, event("lost")).await.unwrap();
    fixture.restore().await;
    log
}

async fn a_replica_notices_at_its_next_commit_and_every_replica_learns(fixture: Fixture) {
    let (store, other) = (fixture.open().await, fixture.open().await);
    let (mut unrelated, mut elsewhere) = (session(&store, "unrelated").await, session(&other, "elsewhere").await);
    let mut ahead = lose_an_event(&fixture, &store).await;

    assert_eq!(append(&store, &mut unrelated, event("next")).await, Err(Error::Stale));
    assert_eq!(append(&store, &mut ahead, event("next")).await, Err(Error::Stale));
    assert_eq!(append(&other, &mut elsewhere, event("next")).await, Err(Error::Stale));
    for id in ["s", "unrelated", "elsewhere"] {
        assert!(predates(&other, id).await, "{id}");
    }
    append(&store, &mut reload(&store, "s").await, event("told")).await.unwrap();
    session(&other, "later").await;
    assert!(!predates(&other, "s").await && !predates(&store, "later").await);
    assert!(is_sound(&store).await);
}

async fn a_replica_notices_when_asked_whether_it_is_ready(fixture: Fixture) {
    let store = fixture.open().await;
    lose_an_event(&fixture, &store).await;
    assert_eq!(store.ready().await, Ok(()));
    assert!(predates(&fixture.open().await, "s").await);
}

async fn a_restore_that_lost_nothing_changes_nothing_until_it_is_marked(fixture: Fixture) {
    let store = fixture.open().await;
    let mut log = session(&store, "s").await;
    fixture.back_up().await;
    fixture.restore().await;
    append(&store, &mut log, event("next")).await.unwrap();
    for _ in 0..2 {
        assert!(!predates(&store, "s").await);
        fixture.open().await.mark_restored().await.unwrap();
        assert!(predates(&store, "s").await);
        append(&store, &mut reload(&store, "s").await, event("told")).await.unwrap();
    }
}

async fn a_follower_is_told_and_skips_nothing(fixture: Fixture) {
    let before = fixture.open().await;
    let mut log = session(&before, "s").await;
    before.trail_end().await.unwrap();
    fixture.back_up().await;
    tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    append(&before, &mut log, event("lost")).await.unwrap();
    let cursor = before.audit(Default::default(), None, 10).await.unwrap().resume;
    before.close().await;
    fixture.restore().await;

    // The trail grows past the cursor before the follower comes back.
    let store = fixture.open().await;
    for id in ["in its place", "after it"] {
        session(&store, id).await;
    }
    assert!(!predates(&store, "s").await);
    let page = store.audit(Default::default(), Some(name(&cursor.to_string())), 10).await.unwrap();
    assert!(page.went_back && predates(&store, "s").await);
    assert_eq!(page.events.iter().map(|event| &*event.json).collect::<Vec<_>>(), ["in its place", "after it"]);

    session(&store, "later").await;
    assert!(!store.audit(Default::default(), Some(page.resume), 10).await.unwrap().went_back);
    assert!(store.audit(Default::default(), Some(cursor), 10).await.unwrap().went_back);
    assert!(!predates(&store, "later").await, "one restore is recorded once");
}

async fn a_cursor_that_this_store_never_gave_marks_nothing(fixture: Fixture) {
    let (store, elsewhere) = (fixture.open().await, Fixture::sqlite());
    let other = elsewhere.open().await;
    let resume = async |store: &Store| {
        session(store, "s").await;
        store.audit(Default::default(), None, 10).await.unwrap().resume
    };
    for cursor in [resume(&other).await, name(&format!("9{}", resume(&store).await)), name("2")] {
        assert_eq!(store.audit(Default::default(), Some(cursor), 10).await.err(), Some(Error::ForeignCursor));
    }
    assert!(!predates(&store, "s").await);
    for text in ["", "-1", "x", "99999999999999999999", &"é".repeat(40), &"1".repeat(45)] {
        assert!(text.parse::<Cursor>().is_err(), "{text}");
    }
}
