use sluicegate_store::{Flaw, NewEvent, Store, Tally};

use crate::fixture::*;

crate::on_both!(an_edit_to_any_column_is_found, removals_and_swaps_are_found, a_removed_tail_shows_in_the_tally);

async fn five_events(store: &Store, id: &str) {
    let mut log = store.new_log(id, "agent", None);
    for n in 1..=5 {
        let event = NewEvent { decision: Some("deny"), violations: vec!["hop_limit"], ..personal(&n.to_string(), "x") };
        append(store, &mut log, event).await.unwrap();
    }
}

/// Verifies in pages of two, so that chains cross pages.
async fn flaws(store: &Store, session: Option<&str>) -> Vec<(i64, Flaw)> {
    let (mut flaws, mut after) = (Vec::new(), None);
    loop {
        let verified = store.verify(session, after.as_ref(), 2).await.unwrap();
        flaws.extend(verified.flaws.into_iter().map(|(event, flaw)| (event.seq, flaw)));
        after = verified.next;
        if after.is_none() {
            return flaws;
        }
    }
}

async fn an_edit_to_any_column_is_found(fixture: Fixture) {
    let store = fixture.open().await;
    let edits = [
        "time_ms = 1",
        "latest_ms = 1",
        "type = 'label'",
        "decision = 'allow'",
        "tool = ''",
        "call_id = 'c'",
        "violations = ''",
        "public = '{}'",
        "private = NULL",
    ];
    for (n, edit) in edits.iter().enumerate() {
        let id = format!("s{n}");
        five_events(&store, &id).await;
        assert_eq!(flaws(&store, Some(&id)).await, []);
        fixture.tamper(&format!("UPDATE events SET {edit} WHERE session_id = '{id}' AND seq = 3")).await;
        assert_eq!(flaws(&store, Some(&id)).await, [(3, Flaw::Edited)], "{edit}");
    }
    assert_eq!(flaws(&store, None).await.len(), edits.len());
    let whole = store.verify(None, None, 1000).await.unwrap();
    assert_eq!((whole.sessions, whole.events), (9, 45));
}

async fn removals_and_swaps_are_found(fixture: Fixture) {
    let store = fixture.open().await;
    let swap = |column: &str| {
        let value = |seq| format!("(SELECT {column} FROM events WHERE session_id = 'ID' AND seq = 1) + {seq} - 1");
        let set = |new: String, old: String| {
            format!("UPDATE events SET {column} = {new} WHERE session_id = 'ID' AND {column} = {old};")
        };
        set("-1".into(), value(2)) + &set(value(2), value(3)) + &set(value(3), "-1".into())
    };
    let cases = [
        ("DELETE FROM events WHERE session_id = 'ID' AND seq = 3".into(), vec![(4, Flaw::Removed)]),
        ("DELETE FROM events WHERE session_id = 'ID' AND seq < 3".into(), vec![(3, Flaw::Removed)]),
        ("UPDATE sessions SET owner = 'thief' WHERE id = 'ID'".into(), vec![(1, Flaw::Edited)]),
        (swap("position"), vec![(3, Flaw::Reordered)]),
        (swap("seq"), vec![(2, Flaw::Edited), (3, Flaw::Edited), (4, Flaw::Edited)]),
    ];
    for (n, (tampering, expected)) in cases.into_iter().enumerate() {
        let id = format!("s{n}");
        five_events(&store, &id).await;
        fixture.tamper(&tampering.replace("ID", &id)).await;
        assert_eq!(flaws(&store, Some(&id)).await, expected, "{tampering}");
    }
}

async fn a_removed_tail_shows_in_the_tally(fixture: Fixture) {
    let store = fixture.open().await;
    assert_eq!(store.tally().await, Ok(Tally { committed: 0, accounted: 0 }));
    five_events(&store, "a").await;
    five_events(&store, "b").await;
    fixture.tamper("DELETE FROM events WHERE session_id = 'b' AND seq = 5").await;
    assert_eq!(store.tally().await, Ok(Tally { committed: 10, accounted: 9 }));

    append(&store, &mut reload(&store, "b").await, event("in its place")).await.unwrap();
    fixture.tamper("DELETE FROM events WHERE session_id = 'a'; DELETE FROM sessions WHERE id = 'a'").await;
    assert_eq!(store.tally().await, Ok(Tally { committed: 11, accounted: 5 }));
}
