//! Records that a host inside the service keeps with a session, such as the gateway's account of a conversation.
//!
//! They are stored as pages, each an internal variable, so they are committed, encrypted and erased with the rest. A
//! page's id follows from its number, which leaves only a count in the state.

use std::any::Any;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sluicegate_api::ids::VariableId;

use super::LoadedSession;

/// What a host makes of its entries, taken in order. A session has notes of one type only.
pub trait Notes: Any + Default + Send + Sync {
    type Entry: Serialize + DeserializeOwned;

    fn add(&mut self, entry: Self::Entry);
}

/// The pages that have been read into memory.
#[derive(Default)]
pub(crate) struct OpenNotes {
    pub(crate) pages: u64,
    pub(crate) bytes: usize,
    fold: Option<Box<dyn Any + Send + Sync>>,
}

impl OpenNotes {
    pub(crate) fn fold<N: Notes>(&mut self) -> &mut N {
        let fold = self.fold.get_or_insert_with(|| Box::new(N::default()));
        fold.downcast_mut().expect("a session has notes of one type only")
    }

    pub(crate) fn add_page<N: Notes>(&mut self, entries: Vec<N::Entry>, bytes: usize) {
        entries.into_iter().for_each(|entry| self.fold::<N>().add(entry));
        self.pages += 1;
        self.bytes += bytes;
    }
}

impl LoadedSession {
    pub(crate) fn page_id(&self, number: u64) -> VariableId {
        // No text is this, so no digest in the audit gives the id away.
        let hash = self.hasher().update(b"\xffnotes").update(&number.to_le_bytes()).finalize();
        VariableId(u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes")))
    }
}
