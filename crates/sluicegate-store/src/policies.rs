//! The text of every policy that an event can name.

use sluicegate_api::ids::Digest;

use crate::{
    Error, Result, Store,
    db::{Write, sql},
};

impl Store {
    pub async fn put_policy(&self, digest: Digest, text: &str) -> Result<()> {
        let insert = sql("INSERT INTO policies (digest, source) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        self.writer.write(Write::of(insert.bind(digest.to_string()).bind(text.as_bytes()))).await
    }

    pub async fn policy(&self, digest: Digest) -> Result<Option<String>> {
        let query = sql("SELECT source FROM policies WHERE digest = $1").bind(digest.to_string());
        let Some(row) = self.db.optional(query).await? else { return Ok(None) };
        String::from_utf8(row.get("source")?).map(Some).map_err(|_| Error::Damaged("a policy is not UTF-8"))
    }
}
