//! What keeps one client, or one large request, from exhausting the service.

pub(crate) mod admission;
pub(crate) mod heavy;
pub(crate) mod memory;
pub(crate) mod size;
