//! Content of any size. Small content is written with its commit. Large content is written ahead of it in parts, between
//! other sessions' commits, so that it stalls none of them; the row then holds a pointer to the parts.

use sluicegate_api::ids::SessionId;

use crate::{
    Error, Log, Result, Store,
    commit::Writer,
    db::{Table, Write, sql},
    keys::{Cipher, Place, random},
};

const PART_BYTES: usize = 256 << 10;
/// A value this small costs little more than a pointer would, so a commit may hold `ALL_SMALL_BYTES` of them.
const SMALL_BYTES: usize = 2 << 10;
const ALL_SMALL_BYTES: usize = 2 << 20;

/// The last byte of a stored value says which form it has.
const INLINE: u8 = 0;
const POINTER: u8 = 1;

/// The content of one commit.
pub(crate) struct Uploads<'a> {
    writer: &'a Writer,
    inline_bytes: usize,
    unsent: Write,
    started: Vec<(SessionId, i64)>,
}

impl<'a> Uploads<'a> {
    pub fn new(writer: &'a Writer) -> Self {
        Self { writer, inline_bytes: 0, unsent: Write::default(), started: Vec::new() }
    }

    /// Encrypts `content`, and returns the value for its row.
    pub async fn store(&mut self, log: &Log, place: Place<'_>, content: &[u8]) -> Result<Vec<u8>> {
        // Boxed so that the future of every commit is not the size of a key schedule.
        let cipher = Box::new(log.key.cipher());
        let room = if content.len() <= SMALL_BYTES { ALL_SMALL_BYTES } else { PART_BYTES };
        if self.inline_bytes + content.len() <= room {
            self.inline_bytes += content.len();
            return Ok(tagged(cipher.encrypt(place, content), INLINE));
        }
        let upload = i64::from_le_bytes(random());
        self.started.push((log.id().clone(), upload));
        let mut part = 0;
        for piece in content.chunks(PART_BYTES) {
            let piece = cipher.encrypt(Place::Part { upload, part }, piece);
            self.unsent.insert(Table::Parts, vec![log.id().into(), upload.into(), part.into(), piece.into()]);
            if self.unsent.bytes >= PART_BYTES {
                self.flush().await?;
            }
            part += 1;
        }
        Ok(tagged(cipher.encrypt(place, [upload, part].map(i64::to_le_bytes).as_flattened()), POINTER))
    }

    pub fn has_parts(&self) -> bool {
        !self.started.is_empty()
    }

    pub async fn flush(&mut self) -> Result<()> {
        if self.unsent.rows.is_empty() {
            return Ok(());
        }
        self.writer.write(std::mem::take(&mut self.unsent)).await
    }

    /// Removes the parts of a commit that was refused. Any that stay go when the session ends.
    pub async fn discard(self) {
        for uploads in self.started.chunks(64) {
            let mut write = Write::default();
            for (session, upload) in uploads {
                let removal = "DELETE FROM parts WHERE session_id = $1 AND upload = $2";
                write.then.push(sql(removal).bind(session).bind(*upload));
            }
            if self.writer.write(write).await.is_err() {
                return;
            }
        }
    }
}

fn tagged(mut stored: Vec<u8>, form: u8) -> Vec<u8> {
    stored.push(form);
    stored
}

impl Store {
    /// The content behind a row's value, or `None` if the session ended while it was being read.
    pub(crate) async fn content(
        &self,
        session: &SessionId,
        cipher: &Cipher,
        place: Place<'_>,
        mut stored: Vec<u8>,
    ) -> Result<Option<Vec<u8>>> {
        let form = stored.pop();
        let plain = cipher.decrypt(place, stored)?;
        let (upload, parts) = match (form, plain.as_chunks()) {
            (Some(INLINE), _) => return Ok(Some(plain)),
            (Some(POINTER), (&[upload, parts], [])) => (i64::from_le_bytes(upload), i64::from_le_bytes(parts)),
            _ => return Err(Error::Damaged("content has an unknown form")),
        };
        let mut content = Vec::new();
        for part in 0..parts {
            let query = sql("SELECT content FROM parts WHERE session_id = $1 AND upload = $2 AND part = $3");
            let Some(row) = self.db.optional(query.bind(session).bind(upload).bind(part)).await? else {
                return Ok(None);
            };
            content.append(&mut cipher.decrypt(Place::Part { upload, part }, row.get("content")?)?);
        }
        Ok(Some(content))
    }
}
