//! Turns what a caller appends into rows. Encrypting and hashing happen here, in the caller's task.

use crate::{
    ApprovalChange, Ending, Error, Log, NewApproval, NewEvent, Principal, Receipt, Result, Store, Variable,
    content::Uploads,
    db::{Head, Table, Value, Write, sql},
    ending::end,
    event::{StoredEvent, chain_restart},
    keys::{Digest, Keys, Place},
};

/// What one commit adds to one session.
pub struct Append<'a> {
    pub log: &'a mut Log,
    /// At least one: an event is what detects a stale `log`.
    pub events: Vec<NewEvent>,
    /// The state after `events`. It replaces the last snapshot.
    pub snapshot: Option<Vec<u8>>,
    pub variables: Vec<Variable>,
    pub opened: Vec<NewApproval>,
    /// Applied in order, after `opened`.
    pub changed: Vec<ApprovalChange>,
    /// People to list the session under. Repeats are harmless.
    pub principals: Vec<Principal>,
    /// See [`Store::sessions_marked`].
    pub marks: Vec<sluicegate_api::ids::Digest>,
    pub ending: Option<Ending>,
}

impl<'a> Append<'a> {
    pub fn new(log: &'a mut Log, events: Vec<NewEvent>) -> Self {
        Self {
            log,
            events,
            snapshot: None,
            variables: Vec::new(),
            opened: Vec::new(),
            changed: Vec::new(),
            principals: Vec::new(),
            marks: Vec::new(),
            ending: None,
        }
    }
}

/// Where a log will be once its append is written.
struct Advance<'a> {
    log: &'a mut Log,
    seq: i64,
    chain: Digest,
    ending: Option<Ending>,
}

impl Store {
    /// Writes all the appends durably, or none, and advances their logs. Each must be for another session.
    ///
    /// After an error the logs are spent: any later commit to them is `Stale`.
    pub async fn commit(&self, appends: Vec<Append<'_>>) -> Result<()> {
        self.submit(appends).await?.written().await
    }

    /// Starts a [`commit`](Self::commit). The logs can take further commits at once, which fail if this one does.
    pub async fn submit(&self, appends: Vec<Append<'_>>) -> Result<Receipt> {
        let mut uploads = Uploads::new(&self.writer);
        let outcome = self.enqueue(appends, &mut uploads).await;
        // After any other error the commit may have been written, and would need its parts.
        if matches!(outcome, Err(Error::Stale | Error::Overloaded)) {
            uploads.discard().await;
        }
        outcome
    }

    async fn enqueue(&self, appends: Vec<Append<'_>>, uploads: &mut Uploads<'_>) -> Result<Receipt> {
        let is_ending = appends.iter().any(|append| append.ending.is_some());
        let mut write = Write::default();
        let mut advances = Vec::with_capacity(appends.len());
        for append in appends {
            advances.push(stage(&self.keys, append, &mut write, uploads).await?);
        }
        uploads.flush().await?;
        let receipt = self.writer.submit(write)?;
        // A session must not be loaded and cached again while it ends, and the parts of a refused commit must go.
        if is_ending || uploads.has_parts() {
            receipt.written().await?;
        }
        for Advance { log, seq, chain, ending } in advances {
            if is_ending {
                Box::pin(self.clear_remains(&log.id)).await?;
            }
            (log.seq, log.chain, log.ending, log.in_doubt) = (seq, chain, ending, false);
            log.last_commit = Some(receipt.clone());
        }
        Ok(receipt)
    }
}

async fn stage<'a>(
    keys: &Keys,
    append: Append<'a>,
    write: &mut Write,
    uploads: &mut Uploads<'_>,
) -> Result<Advance<'a>> {
    let Append { log, events, snapshot, variables, opened, changed, principals, marks, ending } = append;
    let time_ms = events.first().ok_or_else(|| Error::Unavailable("an append needs an event".into()))?.time_ms;
    // One batch cannot replace a snapshot twice.
    if log.is_spent() || (snapshot.is_some() && !log.is_written().await) {
        return Err(Error::Stale);
    }
    log.in_doubt = true;
    let session = || Value::from(log.id.clone());

    write.heads.push(Head { session: log.id.clone(), seq: log.seq, commit: log.last_commit.take() });
    if log.seq == 0 {
        let key = keys.wrap(&log.id, &log.key);
        let row = vec![session(), log.owner().into(), log.parent.clone().into(), time_ms.into(), key.into()];
        write.insert(Table::Sessions, row);
    }

    let (mut seq, mut chain) = (log.seq, log.chain);
    if ending == Some(Ending::Prune) {
        chain = chain_restart(keys, &log.id, &log.owner, seq + 1);
    }
    for mut event in events {
        seq += 1;
        let private = event.private.take().map(|private| log.key.cipher().encrypt(Place::Event { seq }, &private));
        let stored = StoredEvent::chained(keys, &chain, seq, event, private);
        chain = stored.hash;
        write.insert(Table::Events, stored.into_values(session()));
    }

    if let Some(state) = snapshot {
        let state = log.key.cipher().encrypt(Place::Snapshot { chain: &chain }, &state);
        write.insert(Table::Snapshots, vec![session(), seq.into(), state.into()]);
    }
    for (ordinal, Variable { id, meta, content }) in variables.into_iter().enumerate() {
        let size = content.len();
        let meta = log.key.cipher().encrypt(Place::VariableMeta { id: &id }, &meta);
        let content = uploads.store(log, Place::Variable { id: &id }, &content).await?;
        let row = vec![session(), id.into(), seq.into(), ordinal.into(), size.into(), meta.into(), content.into()];
        write.insert(Table::Variables, row);
    }
    for NewApproval { id, expires_ms, summary, detail } in opened {
        let detail = uploads.store(log, Place::Approval { id: &id }, &detail).await?;
        let mut row = vec![id.into(), session(), log.owner().into(), seq.into(), time_ms.into(), expires_ms.into()];
        row.extend([Value::word(Some("pending")), summary.into(), detail.into()]);
        write.insert(Table::Approvals, row);
    }
    for ApprovalChange { id, status } in changed {
        let change = "UPDATE approvals SET status = $1 WHERE id = $2 AND session_id = $3";
        write.then.push(sql(change).bind(status).bind(id).bind(session()));
    }
    for mark in marks {
        write.insert(Table::Marks, vec![keys.mark(log.owner(), mark).into(), time_ms.into(), session()]);
    }
    for principal in &principals {
        write.insert(Table::Principals, vec![keys.principal(principal).into(), session()]);
    }

    let ending = match ending {
        Some(ending) => Some(end(log, ending, write)),
        None => log.ending,
    };
    Ok(Advance { log, seq, chain, ending })
}
