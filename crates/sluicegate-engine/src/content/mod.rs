//! Content on its way in: its label, its secrets, and how much of it the model may see.

mod fields;
mod intake;
pub(crate) mod links;
pub(crate) mod references;
pub(crate) mod seal;
mod source;

pub(crate) use intake::{Delivery, admit, hides_untrusted};
pub(crate) use source::{ItemLabel, LabelBytes, Origin, Source, own_label, valid_axes};
