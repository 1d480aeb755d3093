//! Sluicegate's lattice of labels: who wrote a piece of content, and who may see it.
//!
//! A [`Label`] is always in normal form, so equal labels compare and serialise equal.

mod label;
mod object;
mod partial;
mod principal;
mod readers;

pub use label::{Confidentiality, Integrity, Label};
pub use object::AsObject;
pub use partial::{InvalidLabel, PartialLabel};
pub use principal::{Principal, Principals};
pub use readers::{Reader, Readers};
