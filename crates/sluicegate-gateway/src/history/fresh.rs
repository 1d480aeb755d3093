//! Fresh turns: cuts the untrusted part out of the model's history, and leaves references in its place.
//!
//! The ledger knows each turn and piece that came once the model had read something untrusted. A cut removes all of
//! them for good, from this history and from any other branch or conversation of the session.

use serde_json::Value;
use sluicegate_api::ids::Digest;
use sluicegate_api::{Admitted, json};

use super::ledger::{Entry, Ledger, Turn};
use super::recognise::{Item, Reading};
use crate::dialects::{Kind, Role};
use crate::raw;

/// What is about to be cut, between each two of the user's turns.
#[derive(Default)]
pub(super) struct Cut {
    /// The key of each stretch's last turn.
    turns: Vec<Digest>,
    /// Each stretch's answer, and then its steps.
    pub items: Vec<Value>,
}

impl Cut {
    pub fn of(reading: &Reading<'_, '_>, ledger: &Ledger) -> Self {
        let mut cut = Self::default();
        let is_user =
            |item: &Item<'_, '_>| matches!(item, Item::Piece { piece, .. } if matches!(piece.kind, Kind::User));
        for stretch in reading.items.split(is_user) {
            let (mut last, mut steps) = (None::<&Turn>, Vec::new());
            for item in stretch.iter().filter(|item| ledger.tainted.contains(&item.key())) {
                match item {
                    Item::Turn { turn, .. } => {
                        let fragments = turn.fragments.iter().filter(|one| one.role != Role::BoundReasoning);
                        steps.extend(fragments.filter_map(|fragment| raw::value(&fragment.json)));
                        last = Some(turn);
                    }
                    Item::Piece { piece, key, .. } => match ledger.pieces.get(key) {
                        Some(Some(shown)) => steps.extend(shown.iter().filter_map(|part| raw::value(part))),
                        _ => steps.extend(piece.parts().iter().filter_map(|part| part.value().ok())),
                    },
                }
            }
            if let Some(turn) = last {
                cut.turns.push(turn.id.key());
                cut.items.extend([turn.answer.as_str().into(), steps.into()]);
            }
        }
        cut
    }

    /// The ledger's entry, given what the engine made of the items.
    pub fn entry(self, references: &[Admitted]) -> Entry {
        let note = |[answer, steps]: &[Admitted; 2]| {
            let (answer, steps) = (json::text(&answer.content), json::text(&steps.content));
            format!("My answer is now hidden, as {answer}. The steps behind it are in {steps}.")
        };
        Entry::Cut(self.turns.into_iter().zip(references.as_chunks().0.iter().map(note)).collect())
    }
}
