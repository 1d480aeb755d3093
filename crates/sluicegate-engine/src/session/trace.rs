//! Labels that remember which events raised them.

use serde::{Deserialize, Serialize};
use sluicegate_api::Cause;
use sluicegate_labels::{Confidentiality, Integrity, Label};

/// Past this, only a rise in level is recorded, and there are at most three of those.
const MAX_RAISES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Raise {
    cause: Cause,
    integrity: Integrity,
    confidentiality: Confidentiality,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traced {
    pub label: Label,
    raises: Vec<Raise>,
}

impl Traced {
    pub(crate) fn untraced(label: Label) -> Self {
        Self { label, raises: Vec::new() }
    }

    pub(crate) fn absorb(&mut self, label: &Label, cause: impl FnOnce() -> Cause) {
        if label.flows_to(&self.label) {
            return;
        }
        let (integrity, confidentiality) = (label.integrity(), label.confidentiality());
        let new_level = integrity > self.label.integrity() || confidentiality > self.label.confidentiality();
        if new_level || self.raises.len() < MAX_RAISES {
            self.raises.push(Raise { cause: cause(), integrity, confidentiality });
        }
        self.label = self.label.join(label);
    }

    pub(crate) fn made_untrusted_by(&self) -> impl Iterator<Item = &Cause> {
        self.raises.iter().filter(|raise| raise.integrity == Integrity::Untrusted).map(|raise| &raise.cause)
    }

    pub(crate) fn raised_above(&self, level: Confidentiality) -> impl Iterator<Item = &Cause> {
        self.raises.iter().filter(move |raise| raise.confidentiality > level).map(|raise| &raise.cause)
    }
}
