//! Postgres as a company runs it: behind a pooler, published to a warehouse, shared, and with few rights for the service.

use futures::future::join_all;
use serde_json::json;
use sluicegate_testkit::postgres::{self, Cluster, Pooler, execute};
use sluicegate_testkit::server;
use sluicegate_testkit::server::{Server, Store, command, eventually};
use sqlx::{Connection, PgConnection};

use crate::support::crowd::Crowd;
use crate::support::{POLICY, check, readiness_becomes, replicas, sized, status};

/// Conversations on each replica, and every kind of statement that changes a row.
async fn serves_everything(servers: &[Server]) {
    let crowd = Crowd::across(servers, 8);
    crowd.is_answered(sized(200, 3000)).await;
    assert_eq!(crowd.refused(), 0);
    let (ledger, server) = (crowd.stop().await, &servers[0]);
    ledger.assert_honoured_by(server).await;
    let session = server.session().await;
    check(&server.agent, &session, "fetch").await.unwrap();
    let items = json!([{"content": "a large page ".repeat(50_000)}]);
    server.agent.post("/label", &json!({"session_id": session, "call_id": "fetch", "items": items})).await.unwrap();
    server.approver.post(&format!("/sessions/{session}/erase"), &json!({})).await.unwrap();
    let keys = format!("{} {}", "77".repeat(32), sluicegate_testkit::server::secret_key());
    for verb in ["restored", "rotate-key"] {
        let output = server.command().env("SLUICEGATE_SECRET_KEY", &keys).args(["store", verb]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

#[tokio::test]
async fn it_works_through_pgbouncer_in_transaction_mode() {
    let Some(database) = postgres::database().await else { return };
    let Some(pooler) = Pooler::before(database.url()).await else { return };
    serves_everything(&replicas(server!(POLICY).on(Store::Url(pooler.url.clone())).start().await, sized(3, 8)).await)
        .await;
}

#[tokio::test]
async fn it_works_under_a_publication_of_all_tables_and_strict_defaults() {
    let Some(database) = postgres::database().await else { return };
    let name = database.url().rsplit('/').next().unwrap();
    let setup = format!(
        "CREATE PUBLICATION warehouse FOR ALL TABLES;
         ALTER DATABASE {name} SET default_transaction_isolation = serializable;
         ALTER DATABASE {name} SET bytea_output = 'escape'"
    );
    execute(database.url(), setup).await.unwrap();
    serves_everything(&replicas(server!(POLICY).on(Store::Url(database.url().into())).start().await, 2).await).await;
}

/// The statements are those of docs/postgres.md.
#[tokio::test]
async fn it_needs_only_data_rights_in_a_schema_of_its_own() {
    let Some(cluster) = Cluster::new() else { return };
    let page = include_str!("../../../../docs/postgres.md");
    let (_, grants) = page.split_once("```sql\n").unwrap();
    let others = "CREATE TABLE events (theirs TEXT); CREATE TABLE schema_versions (theirs TEXT);";
    execute(&cluster.url(), format!("{others} {}", grants.split_once("```").unwrap().0)).await.unwrap();
    let url = |role: &str| cluster.url().replace("postgres@", &format!("{role}@"));
    let service = server!(POLICY).on(Store::Url(url("sluicegate")));

    let refusal = service.clone().try_start().await.err().unwrap();
    assert!(refusal.contains("run `sluicegate store migrate`"), "{refusal}");
    let mut migrate = command(env!("CARGO_BIN_EXE_sluicegate"));
    let output = migrate.args(["store", "migrate"]).env("SLUICEGATE_DATABASE_URL", url("sluicegate_owner")).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    let server = service.start().await;

    for table in ["events", "sessions"] {
        execute(&cluster.url(), format!("REVOKE INSERT ON sluicegate.{table} FROM sluicegate")).await.unwrap();
        assert_eq!(status(server.agent.post("/sessions", &json!({})).await), 503);
        assert_eq!(status(server.agent.get("/readyz").await), 503);
        execute(&cluster.url(), format!("GRANT INSERT ON sluicegate.{table} TO sluicegate")).await.unwrap();
        readiness_becomes(&server, 200).await;
    }
    serves_everything(&[server]).await;
}

#[tokio::test]
async fn an_idle_sidecar_holds_two_connections_at_most() {
    let Some(database) = postgres::database().await else { return };
    let server = server!(POLICY).on(Store::Url(database.url().into())).start().await;
    let mut observer = PgConnection::connect(database.url()).await.unwrap();
    // Reads that wait for a lock each take a connection.
    sqlx::raw_sql("BEGIN; LOCK TABLE approvals").execute(&mut observer).await.unwrap();
    let mut connections = async || -> i64 {
        let count = "SELECT count(*) - 1 FROM pg_stat_activity
                     WHERE datname = current_database() AND backend_type = 'client backend'";
        sqlx::raw_sql("SELECT pg_stat_clear_snapshot()").execute(&mut observer).await.unwrap();
        let count = sqlx::query_scalar(count).fetch_one(&mut observer).await.unwrap();
        if count > 4 {
            sqlx::raw_sql("ROLLBACK").execute(&mut observer).await.unwrap();
        }
        count
    };
    let busy = eventually("many connections", async || (connections().await > 4).then_some(()));
    tokio::join!(join_all((0..8).map(|_| server.approver.get("/approvals"))), busy);
    eventually("spare connections to close", async || (connections().await <= 2).then_some(())).await;
}
