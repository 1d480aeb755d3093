//! Makes a store large by copying one real session's events, through the store's own commit path.

use anyhow::{Context, Result};
use clap::Parser;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use sluicegate_store::{Append, ApprovalFilter, Location, MasterKey, NewApproval, NewEvent, Store};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    /// A Postgres URL, or the path of an SQLite file.
    database: String,
    /// The session to copy. It must be too short to have a snapshot.
    template: String,
    copies: u32,
    #[arg(long, env = "SLUICEGATE_SECRET_KEY")]
    key: MasterKey,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments { database, template, copies, key } = Arguments::parse();
    let location = if database.starts_with("postgres://") {
        Location::Postgres(database)
    } else {
        Location::Sqlite(database.into())
    };
    let store = &Store::open(location, key).await?;
    let loaded = store.load(&template).await?.context("the template session does not exist")?;
    let events = loaded.events.iter().map(|event| new_event(&event.json)).collect::<Result<Vec<_>>>()?;
    let approvals = store.approvals(ApprovalFilter::default(), 0, None, 1).await?;
    let summary = &approvals.items.first().context("the store has no approval to copy")?.summary;

    let copy = async |number: u32| {
        // Scattered over the index, as generated ids are.
        let id = format!("{:08x}", number.wrapping_mul(2_654_435_761));
        let rename = |event: &NewEvent| NewEvent { public: event.public.replace(&template, &id), ..event.clone() };
        let mut log = store.new_log(&id, loaded.log.owner(), None);
        let mut append = Append::new(&mut log, events.iter().map(rename).collect());
        if number.is_multiple_of(10) {
            let expired = NewApproval { id: id.clone(), expires_ms: 1, summary: summary.clone(), detail: b"{}".into() };
            append.opened.push(expired);
        }
        store.commit(vec![append]).await
    };
    stream::iter(0..copies).map(&copy).buffer_unordered(512).try_collect::<()>().await?;
    store.close().await;
    Ok(())
}

fn new_event(json: &str) -> Result<NewEvent> {
    let event: Value = serde_json::from_str(json)?;
    let text = |name| event.get(name).and_then(Value::as_str).map(str::to_owned);
    Ok(NewEvent {
        time_ms: 1,
        kind: text("type").context("an event has no type")?.leak(),
        decision: text("decision").map(|decision| &*decision.leak()),
        tool: text("tool"),
        call_id: text("call_id"),
        public: json.to_owned(),
        ..NewEvent::default()
    })
}
