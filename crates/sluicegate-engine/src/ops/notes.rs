//! Reading and adding to a session's notes.

use sluicegate_api::Cause;
use sluicegate_api::event::Body;
use sluicegate_api::ids::Digest;
use sluicegate_labels::Label;

use crate::session::{Halt, Kind, Meta, Notes, Step};

/// The session's notes. Only the first call of a step can halt.
pub fn notes<'s, N: Notes>(step: &'s mut Step<'_>) -> Result<&'s N, Halt> {
    let unread: Vec<_> = (step.own.notes.pages..step.session().note_pages).map(|page| step.own.page_id(page)).collect();
    let (expected, pages) = (unread.len(), step.recall(unread)?);
    if pages.len() < expected {
        return Err(Halt::conflict(
            "session_id: the record of this conversation is lost, or over 64 MiB; start another",
        ));
    }
    for (_, page) in pages {
        let text = page.content.as_str().unwrap_or_default();
        let unreadable = |_| Halt::conflict("session_id: the record of this conversation is unreadable");
        step.own.notes.add_page::<N>(serde_json::from_str(text).map_err(unreadable)?, text.len());
    }
    Ok(step.own.notes.fold())
}

/// Adds a page, after [`notes`]. The session can then be found by each of `marks`.
pub fn save_notes<N: Notes>(step: &mut Step<'_>, entries: Vec<N::Entry>, marks: Vec<Digest>) {
    if entries.is_empty() {
        return;
    }
    assert_eq!(step.own.notes.pages, step.session().note_pages, "notes are read before they are added to");
    let text = serde_json::to_string(&entries).expect("an entry can be written as JSON");
    let id = step.own.page_id(step.own.notes.pages);
    step.own.notes.add_page::<N>(entries, text.len());
    let meta = Meta::new(Label::BOTTOM, Cause::at(step.own.next_seq()), Kind::Internal);
    step.own.changes.variables.push((id, crate::session::Variable { meta, content: text.into() }));
    step.own.changes.marks.extend(marks);
    step.emit(Body::NotesSaved);
}
