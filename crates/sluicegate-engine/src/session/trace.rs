//! Labels that remember which events raised them.

use serde::{Deserialize, Serialize};
use sluicegate_api::ids::SessionId;
use sluicegate_api::{Cause, Inherited};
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

    /// The raises of this label, a parent's context, that would lift a child's label to a new level.
    pub(crate) fn passed_to(&self, child: &Label, parent: &SessionId) -> Vec<Inherited> {
        let mut levels = (child.integrity(), child.confidentiality());
        let mut passed = Vec::new();
        for &Raise { ref cause, integrity, confidentiality } in &self.raises {
            if integrity > levels.0 || confidentiality > levels.1 {
                levels = (levels.0.max(integrity), levels.1.max(confidentiality));
                passed.push(Inherited { origin: cause.in_session(parent), integrity, confidentiality });
            }
        }
        passed
    }

    /// Absorbs a label that may have come from a parent. The event itself is blamed only for what the parent's are not.
    pub(crate) fn inherit(&mut self, label: &Label, inherited: &[Inherited], cause: impl Fn() -> Cause) {
        let mut levels = (self.label.integrity(), self.label.confidentiality());
        for &Inherited { ref origin, integrity, confidentiality } in inherited {
            levels = (levels.0.max(integrity), levels.1.max(confidentiality));
            let cause = Cause { origin: Some(Box::new(origin.clone())), ..cause() };
            self.raises.push(Raise { cause, integrity, confidentiality });
        }
        if inherited.is_empty() || label.integrity() > levels.0 || label.confidentiality() > levels.1 {
            self.absorb(label, cause);
        } else {
            self.label = self.label.join(label);
        }
    }

    pub(crate) fn made_untrusted_by(&self) -> impl Iterator<Item = &Cause> {
        self.raises.iter().filter(|raise| raise.integrity == Integrity::Untrusted).map(|raise| &raise.cause)
    }

    pub(crate) fn raised_above(&self, level: Confidentiality) -> impl Iterator<Item = &Cause> {
        self.raises.iter().filter(move |raise| raise.confidentiality > level).map(|raise| &raise.cause)
    }
}
