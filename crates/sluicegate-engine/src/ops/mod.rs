//! One function for each thing that a client can ask of a session.
//!
//! Each either halts before its first event, or runs to its end. None consumes its request, since it
//! is run again if another replica wrote first.

mod assess;
mod check;
mod decide;
mod envelope;
mod inspect;
mod label;
mod output;
mod quarantine;
mod sessions;

pub(crate) use assess::own_label;
pub use check::{check, simulate};
pub use decide::{cancel_approval, decide_approval};
pub use envelope::envelope;
pub use inspect::inspect;
pub use label::label;
pub use output::check_output;
pub use quarantine::{Errand, Ticket, begin_quarantine, finish_quarantine};
pub use sessions::{create, delete, describe, erase, open_calls, prune, return_to_parent, start_run, unlock};
