//! A reader's place in the audit trail, which also shows whether the trail before it is still the one that was read.

use std::{fmt, num::ParseIntError, str::FromStr};

use crate::{
    Error, Result, Store,
    db::sql,
    keys::{digest, shortened},
    trail::TrailEnd,
};

/// The widths of a proof's three numbers, which follow the position in a cursor's text.
const WIDTHS: [usize; 3] = [15, 10, 20];

/// Its text is digits alone. A bare position is a cursor too, as earlier versions gave out; it has no proof.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub(crate) position: i64,
    proof: Option<Proof>,
}

/// What the trail was at a position, and a keyed hash to show that this store said so. Without the hash, anyone who may
/// read the trail could make every session untrusted by claiming to have seen a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Proof {
    latest_ms: i64,
    chain: u32,
    hash: u64,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c] = WIDTHS;
        write!(f, "{}", self.position)?;
        self.proof.map_or(Ok(()), |Proof { latest_ms, chain, hash }| write!(f, "{latest_ms:0a$}{chain:0b$}{hash:0c$}"))
    }
}

impl FromStr for Cursor {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        let position = |digits: &str| digits.parse::<u64>().and(digits.parse::<i64>());
        let proof_start = text.len().checked_sub(WIDTHS.iter().sum()).filter(|_| text.is_ascii());
        let Some((digits, proof)) = proof_start.map(|start| text.split_at(start)) else {
            return Ok(Self { position: position(text)?, proof: None });
        };
        let (latest_ms, rest) = proof.split_at(WIDTHS[0]);
        let (chain, hash) = rest.split_at(WIDTHS[1]);
        let proof = Proof { latest_ms: latest_ms.parse()?, chain: chain.parse()?, hash: hash.parse()? };
        Ok(Self { position: position(digits)?, proof: Some(proof) })
    }
}

impl Store {
    /// The cursor for a position, which has no proof if the trail does not reach it.
    pub(crate) async fn cursor_at(&self, position: i64) -> Result<Cursor> {
        let query =
            "SELECT position, latest_ms, chain FROM trail WHERE position >= $1 AND $1 > 0 ORDER BY position LIMIT 1";
        let end = self.db.optional(sql(query).bind(position)).await?.as_ref().map(TrailEnd::read).transpose()?;
        let chain = |[a, b, c, d, ..]: [u8; 16]| u32::from_le_bytes([a, b, c, d]);
        Ok(Cursor { position, proof: end.map(|end| self.proof(position, end.latest_ms, chain(end.chain))) })
    }

    fn proof(&self, position: i64, latest_ms: i64, chain: u32) -> Proof {
        let numbers = [position, latest_ms, chain.into()].map(i64::to_le_bytes);
        let hash = digest(&self.state.era().keys.chain, &[b"cursor", numbers.as_flattened()]);
        Proof { latest_ms, chain, hash: u64::from_le_bytes(shortened(&hash)) }
    }

    /// If the trail is no longer the one that `cursor` was given out for, records the restore, and returns the time up
    /// to which the cursor's holder has read.
    pub(crate) async fn went_back(&self, cursor: Cursor, trail_end: i64) -> Result<Option<i64>> {
        match cursor.proof {
            None if cursor.position <= trail_end => Ok(None),
            Some(proof) if proof == self.proof(cursor.position, proof.latest_ms, proof.chain) => {
                if self.cursor_at(cursor.position).await? == cursor {
                    return Ok(None);
                }
                self.state.note_restore(proof.latest_ms).await.map(|()| Some(proof.latest_ms))
            }
            _ => Err(Error::ForeignCursor),
        }
    }
}
