//! Requests and replies. Those that hold content have no `Debug`, so that it cannot reach a log.

mod approvals;
mod calls;
mod content;
mod pins;
mod sessions;

pub use approvals::*;
pub use calls::*;
pub use content::*;
pub use pins::*;
pub use sessions::*;
