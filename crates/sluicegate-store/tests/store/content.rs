use sluicegate_store::{Append, Error, Location};

use crate::fixture::*;

crate::on_both!(
    variables_of_any_size_come_back_exactly,
    a_read_past_its_limit_is_refused,
    variables_list_in_the_order_they_were_made,
    a_stale_commit_leaves_no_parts,
    a_ciphertext_that_is_moved_does_not_decrypt,
);

async fn variables_of_any_size_come_back_exactly(fixture: Fixture) {
    let store = fixture.open().await;
    let mut log = session(&store, "s").await;
    let sizes = [0, 1, 200_000, 200_001, 256 << 10, (256 << 10) + 1, 3 << 20];
    let made = sizes.map(|size| variable(&format!("v{size}"), (0..size).map(|n| (n % 251) as u8).collect::<Vec<_>>()));
    store.commit(vec![Append { variables: made.to_vec(), ..step(&mut log) }]).await.unwrap();

    let mut ids: Vec<_> = made.iter().map(|variable| variable.id).collect();
    ids.extend(["v1", "absent"].map(var));
    let mut read = store.variables(&reload(&store, "s").await, &ids, usize::MAX).await.unwrap();
    read.sort_by_key(|variable| variable.content.len());
    assert_eq!(read.len(), made.len());
    for (read, made) in read.iter().zip(&made) {
        assert!((&read.id, &read.meta, &read.content) == (&made.id, &made.meta, &made.content), "{}", made.id);
    }
    assert!(store.variables(&session(&store, "other").await, &ids, usize::MAX).await.unwrap().is_empty());
}

async fn a_read_past_its_limit_is_refused(fixture: Fixture) {
    let store = fixture.open().await;
    let mut log = session(&store, "s").await;
    let variables = vec![variable("a", [1; 60]), variable("b", [2; 40]), variable("unread", [3; 500])];
    store.commit(vec![Append { variables, ..step(&mut log) }]).await.unwrap();
    assert_eq!(store.variables(&log, &["a", "b", "a"].map(var), 100).await.unwrap().len(), 2);
    assert_eq!(store.variables(&log, &["a", "b"].map(var), 99).await.err(), Some(Error::TooLarge(100)));
}

async fn variables_list_in_the_order_they_were_made(fixture: Fixture) {
    let store = fixture.open().await;
    let mut log = session(&store, "s").await;
    for ids in [["z", "b"], ["y", "a"]] {
        let variables = ids.map(|id| variable(id, "xyz")).to_vec();
        store.commit(vec![Append { variables, ..step(&mut log) }]).await.unwrap();
    }
    let first = store.variable_metas(&log, None, 3).await.unwrap();
    assert_eq!(first.items.iter().map(|variable| variable.id).collect::<Vec<_>>(), ["z", "b", "y"].map(var));
    let last = store.variable_metas(&log, first.next, 1).await.unwrap();
    assert_eq!((&*last.items[0].meta, last.items[0].size, last.next), (b"about a".as_slice(), 3, None));
}

async fn a_stale_commit_leaves_no_parts(fixture: Fixture) {
    let store = fixture.open().await;
    let mut behind = session(&store, "s").await;
    append(&store, &mut reload(&store, "s").await, event("rival")).await.unwrap();
    let large = Append { variables: vec![variable("v", vec![1; 1 << 20])], ..step(&mut behind) };
    assert_eq!(store.commit(vec![large]).await, Err(Error::Stale));
    assert_eq!(fixture.count("parts").await, 0);
}

async fn a_ciphertext_that_is_moved_does_not_decrypt(fixture: Fixture) {
    let store = fixture.open().await;
    let mut log = session(&store, "s").await;
    let variables = vec![variable("public", "hello"), variable("private", "salary")];
    store.commit(vec![Append { variables, ..step(&mut log) }]).await.unwrap();
    fixture
        .tamper(&format!(
            "UPDATE variables SET content = (SELECT content FROM variables WHERE id = '{}')",
            var("private")
        ))
        .await;
    assert!(matches!(store.variables(&log, &["public"].map(var), 100).await, Err(Error::Damaged(_))));

    session(&store, "other").await;
    fixture.tamper("UPDATE sessions SET wrapped_key = (SELECT wrapped_key FROM sessions WHERE id = 's')").await;
    assert!(matches!(store.load(&name("other")).await, Err(Error::Damaged(_))));
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlites_log_is_reused_under_steady_writes() {
    let fixture = Fixture::sqlite();
    let Location::Sqlite(path) = &fixture.location else { unreachable!() };
    let store = fixture.open().await;
    let mut log = session(&store, "s").await;
    for n in 0..160_u8 {
        let variables = vec![variable(&n.to_string(), vec![n; 1 << 20])];
        store.commit(vec![Append { variables, ..step(&mut log) }]).await.unwrap();
    }
    assert!(path.with_extension("db-wal").metadata().unwrap().len() < 120 << 20);
    store.close().await;
    assert!(
        fixture.open().await.variables(&log, &["70"].map(var), usize::MAX).await.unwrap()[0].content == [70; 1 << 20]
    );
}
