//! Reading a session's variables.

use sluicegate_api::ids::VariableId;

use crate::{
    Error, Log, Page, Result, Store,
    db::{Row, Value, sql},
    keys::{Cipher, Place},
};

#[derive(Clone)]
pub struct Variable {
    pub id: VariableId,
    pub meta: Vec<u8>,
    pub content: Vec<u8>,
}

pub struct VariableMeta {
    pub id: VariableId,
    pub meta: Vec<u8>,
    /// The length of its content.
    pub size: u64,
}

impl VariableMeta {
    fn read(row: &Row, cipher: &Cipher) -> Result<Self> {
        let meta = cipher.decrypt(Place::VariableMeta { id: row.get("id")? }, row.get("meta")?)?;
        Ok(Self { id: row.parse("id")?, meta, size: row.get::<i64>("size")?.cast_unsigned() })
    }
}

impl Store {
    /// Those of `ids` that the session has, each once, in no order. If their content adds up to more than
    /// `max_total_bytes`, none is read and the answer is `TooLarge`, with their size.
    pub async fn variables(&self, log: &Log, ids: &[VariableId], max_total_bytes: usize) -> Result<Vec<Variable>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let wanted = format!("FROM variables WHERE session_id = $1 AND id {}", self.db.in_list("$2"));
        let query = format!(
            "SELECT id, size, meta, CASE WHEN (SELECT sum(size) {wanted}) <= $3 THEN content END AS content {wanted}"
        );
        let rows = self.db.rows(sql(query).bind(log.id()).bind(Value::list(ids)).bind(max_total_bytes)).await?;

        let total = rows.iter().map(|row| row.get::<i64>("size")).sum::<Result<i64>>()?;
        let total = total.try_into().map_err(|_| Error::Damaged("a variable's size is out of range"))?;
        let cipher = Box::new(log.key.cipher());
        let mut variables = Vec::with_capacity(rows.len());
        for row in rows {
            let stored = row.get::<Option<Vec<u8>>>("content")?.ok_or(Error::TooLarge(total))?;
            let VariableMeta { id, meta, .. } = VariableMeta::read(&row, &cipher)?;
            let content = self.content(log.id(), &cipher, Place::Variable { id: row.get("id")? }, stored).await?;
            variables.push(Variable { id, meta, content: content.ok_or(Error::Stale)? });
        }
        Ok(variables)
    }

    /// The session's variables without their content, oldest first.
    pub async fn variable_metas(
        &self,
        log: &Log,
        after: Option<VariableId>,
        limit: usize,
    ) -> Result<Page<VariableMeta, VariableId>> {
        let query = sql("SELECT id, size, meta FROM variables WHERE session_id = $1")
            .bind(log.id())
            .and("(seq, ordinal) > (SELECT seq, ordinal FROM variables WHERE session_id = $1 AND id = ?)", after)
            .page("seq, ordinal", limit);
        let rows = self.db.rows(query).await?;
        let cipher = log.key.cipher();
        let metas = rows.iter().map(|row| VariableMeta::read(row, &cipher)).collect::<Result<_>>()?;
        Ok(Page::cut(metas, limit, |variable: &VariableMeta| variable.id))
    }
}
