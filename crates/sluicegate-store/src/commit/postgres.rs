//! Writing a batch to Postgres. `sluicegate_commit` is defined in the migration `0004_fleet.sql`.

use super::{Batch, Outcome};
use crate::{
    Error,
    db::{Failure, Lease, Statement, postgres::WRITE_SETTINGS, postgres::literal::Array, sql},
};

/// The call leaves its refusal in a setting that lasts for the transaction, so the rest can be sent along with it.
const WAS_NOT_REFUSED: &str = "current_setting('sluicegate.refusal') = ''";

pub(super) async fn write(lease: &mut Lease, batch: &Batch<'_>) -> Result<Outcome, Failure> {
    let mut then: Vec<_> = batch.then().collect();
    let mut statements = vec![sql(WRITE_SETTINGS), call(batch)];
    statements.extend(batch.rows(WAS_NOT_REFUSED));
    let has_second_trip = !then.is_empty();
    if has_second_trip {
        statements.insert(0, sql("BEGIN"));
    }
    let row = lease.run(&statements).await?.pop().ok_or(Error::Damaged("a commit gave no answer"))?;
    let outcome = match row.get("refusal")? {
        "" => Outcome::Written(row.get("first_slot")?),
        "went_back" => Outcome::WentBack,
        "new_era" => Outcome::NewEra,
        _ => Outcome::Stale(
            serde_json::from_str(row.get("stale_ids")?).map_err(|_| Error::Damaged("an id is unreadable"))?,
        ),
    };
    if has_second_trip {
        then.retain(|_| matches!(outcome, Outcome::Written(_)));
        then.push(sql("COMMIT"));
        lease.run(&then).await?;
    }
    Ok(outcome)
}

fn call(batch: &Batch<'_>) -> Statement {
    let mut heads = <[Array; 4]>::default();
    for head in batch.heads.values() {
        let [ids, seqs, new_seals, old_seals] = &mut heads;
        ids.push_text(Some(head.session.as_str()));
        seqs.push_int(head.seq);
        new_seals.push_bytes(Some(&head.to));
        old_seals.push_bytes(head.from.as_ref().map(|seal| seal.as_slice()));
    }
    let mut events = <[Array; 11]>::default();
    for (session, event) in batch.events() {
        let [sessions, seqs, times, types, decisions, tools, call_ids, violations, hashes, publics, privates] =
            &mut events;
        sessions.push_text(Some(session.as_str()));
        seqs.push_int(event.seq);
        times.push_int(event.time_ms);
        types.push_text(Some(&event.kind));
        decisions.push_text(event.decision.as_deref());
        tools.push_text(event.tool.as_deref());
        call_ids.push_text(event.call_id.as_deref());
        violations.push_text(Some(&event.violations));
        hashes.push_bytes(Some(&event.hash));
        publics.push_text(Some(&event.public));
        privates.push_bytes(event.private.as_deref());
    }
    let call =
        sql("SELECT set_config('sluicegate.refusal', coalesce(refusal, ''), true) AS refusal, stale_ids, first_slot
                    FROM sluicegate_commit(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    let call = call.bind(batch.era.id).bind(batch.era.restored_ms);
    let call = call
        .bind(batch.witness.slot)
        .bind(&batch.witness.fingerprint[..])
        .bind(batch.time_ms())
        .bind(batch.fingerprints());
    heads.into_iter().chain(events).fold(call, |call, array| call.bind(array.finish()))
}
