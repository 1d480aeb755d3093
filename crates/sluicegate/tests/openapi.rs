//! `openapi.yaml` is what the handlers declare. `UPDATE_OPENAPI=1` rewrites it.

use sluicegate_testkit::server;

#[tokio::test]
async fn the_published_document_has_not_drifted() {
    let server = server!("{}").start().await;
    let http = sluicegate_client::http_builder().no_proxy().build().unwrap();
    let served = http.get(format!("{}/openapi.yaml", server.url)).send().await.unwrap().text().await.unwrap();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../openapi.yaml");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, &served).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == served,
        "openapi.yaml is out of date: run UPDATE_OPENAPI=1 cargo test -p sluicegate --test openapi"
    );
    for reference in served.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(served.contains(&format!("\n    {name}:\n")), "the schema {name} is referred to, and missing");
    }
}
