use std::any::Any;

use sluicegate_store::{Append, AuditFilter, Ending, Location, Log, NewEvent, Principal, Result, Store, Variable};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, sqlite::SqliteConnectOptions};

/// An empty database. Each `open` is another replica on it.
pub struct Fixture {
    pub location: Location,
    _cleanup: Box<dyn Any + Send + Sync>,
}

impl Fixture {
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { location: Location::Sqlite(folder.path().join("store.db")), _cleanup: Box::new(folder) }
    }

    pub async fn postgres() -> Option<Self> {
        let database = sluicegate_testkit::postgres::database().await?;
        Some(Self { location: Location::Postgres(database.url().into()), _cleanup: Box::new(database) })
    }

    pub async fn open(&self) -> Store {
        Store::open(self.location.clone(), [7; 32].into()).await.unwrap()
    }

    /// Runs SQL behind the store's back, and returns how many rows it changed.
    pub async fn tamper(&self, statement: &str) -> u64 {
        let statement = sqlx::raw_sql(AssertSqlSafe(statement));
        match &self.location {
            Location::Sqlite(path) => {
                let mut connection = SqliteConnectOptions::new().filename(path).connect().await.unwrap();
                statement.execute(&mut connection).await.unwrap().rows_affected()
            }
            Location::Postgres(url) => {
                let mut connection = PgConnection::connect(url).await.unwrap();
                statement.execute(&mut connection).await.unwrap().rows_affected()
            }
        }
    }

    pub async fn count(&self, table: &str) -> u64 {
        self.tamper(&format!("UPDATE {table} SET session_id = session_id")).await
    }
}

pub fn event(public: &str) -> NewEvent {
    NewEvent { time_ms: 1000, kind: "check", public: public.into(), ..NewEvent::default() }
}

pub fn personal(public: &str, private: &str) -> NewEvent {
    NewEvent { private: Some(private.into()), ..event(public) }
}

pub fn variable(id: &str, content: impl Into<Vec<u8>>) -> Variable {
    Variable { id: id.into(), meta: format!("about {id}").into(), content: content.into() }
}

pub fn person(user: &str) -> Principal {
    Principal { tenant_id: "acme".into(), user_id: user.into() }
}

/// An append of one event, for tests that are about its other fields.
pub fn step(log: &mut Log) -> Append<'_> {
    Append::new(log, vec![event("step")])
}

pub async fn append(store: &Store, log: &mut Log, event: NewEvent) -> Result<()> {
    store.commit(vec![Append::new(log, vec![event])]).await
}

/// A stored session whose one event is its id.
pub async fn session(store: &Store, id: &str) -> Log {
    let mut log = store.new_log(id, "agent", None);
    append(store, &mut log, event(id)).await.unwrap();
    log
}

pub async fn reload(store: &Store, id: &str) -> Log {
    store.load(id).await.unwrap().unwrap().log
}

pub async fn end(store: &Store, log: &mut Log, ending: Ending) {
    let append = Append { ending: Some(ending), ..Append::new(log, vec![event(ending.as_str())]) };
    store.commit(vec![append]).await.unwrap();
}

/// Every event that passes `filter`, read in pages of three.
pub async fn trail(store: &Store, filter: AuditFilter<'_>) -> Vec<String> {
    let (mut events, mut after) = (Vec::new(), Some(0));
    while let Some(cursor) = after {
        let page = store.audit(filter, cursor, 3).await.unwrap();
        events.extend(page.events.into_iter().map(|event| event.json));
        after = page.next;
    }
    events
}
