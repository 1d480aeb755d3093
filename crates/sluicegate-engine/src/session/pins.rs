//! What an MCP server is known to have said about itself.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use sluicegate_api::event::Pin;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pins {
    pub(crate) accepted: Vec<Pin>,
    /// Where the server's latest word differs.
    pub(crate) withheld: Vec<Pin>,
}

impl Pins {
    pub(crate) fn accept(&mut self, pins: &[Pin]) {
        let names: HashSet<_> = pins.iter().map(|pin| pin.name).collect();
        self.withheld.retain(|pin| !names.contains(&pin.name));
        self.accepted.retain(|pin| !names.contains(&pin.name));
        self.accepted.extend(pins);
    }
}
