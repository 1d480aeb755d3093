//! Fetches what an operation halted to ask for.

use sluicegate_api::ids::VariableId;
use sluicegate_api::{Cause, Via, json};
use sluicegate_engine::session::Variable;
use sluicegate_engine::{MAX_EXPANDED_BYTES, MAX_REFERENCES, Need, Recalled};
use sluicegate_store::{Error, Log, Store};

use super::ledgers::OpenLedgers;
use crate::http::problem::Problem;
use crate::limits::{self, Size};
use crate::service::Service;

#[derive(Default)]
pub(super) struct Fetched {
    pub recalled: Recalled,
    pub ledgers: OpenLedgers,
    variables: Size,
}

impl Fetched {
    /// An estimate of the most that the variables can expand to. Each repeated reference to one can double it.
    fn expansion(&self) -> Size {
        let Size { bytes, values, references } = self.variables;
        let repeats = (limits::input_size().references + references).saturating_sub(self.recalled.variables.len());
        let copies = (1 << repeats.min(16)).min(MAX_REFERENCES);
        let copies = copies.min(MAX_EXPANDED_BYTES.div_ceil(bytes.max(1)).max(2));
        Size { bytes: bytes * copies, values: (values * copies).min(json::MAX_VALUES), references }
    }

    pub async fn fetch(
        &mut self,
        service: &Service,
        need: Need,
        own: &Log,
        parent: Option<&Log>,
    ) -> Result<(), Problem> {
        let store = &service.store;
        match need {
            Need::Call(id) => {
                let stored = store.events_of_call(own, &id).await?;
                let events = stored.iter().map(|event| serde_json::from_str(&event.json)).collect::<Result<_, _>>()?;
                self.recalled.calls.insert(id, events);
            }
            Need::Ledgers(ids) => {
                for id in ids {
                    self.recalled.ledgers.insert(id, self.ledgers.open(service, id, own.owner()).await?);
                }
            }
            Need::Variables(mut ids) => {
                self.fetch_variables(store, own, &ids).await?;
                ids.retain(|id| !self.recalled.variables.contains_key(id));
                if let Some(parent) = parent {
                    self.fetch_variables(store, parent, &ids).await?;
                }
                for id in ids {
                    // Its own origin is an event of the parent. For the child, it came with the first event.
                    if let Some(inherited) = self.recalled.variables.entry(id).or_default() {
                        let parent = own.parent();
                        let origin = parent.map(|id| Box::new(inherited.meta.origin.in_session(id)));
                        inherited.meta.origin = Cause { origin, ..Cause::via(1, Via::Parent) };
                    }
                }
                limits::reserve(self.expansion()).await?;
            }
        }
        Ok(())
    }

    async fn fetch_variables(&mut self, store: &Store, log: &Log, ids: &[VariableId]) -> Result<(), Problem> {
        if ids.is_empty() {
            return Ok(());
        }
        let stored = match store.variables(log, ids, limits::ALLOWANCE).await {
            Err(Error::TooLarge(bytes)) if !self.make_room(Size::at_least(bytes)).await? => return Ok(()),
            Err(Error::TooLarge(bytes)) => store.variables(log, ids, bytes).await?,
            stored => stored?,
        };
        let mut size = Size::default();
        for variable in &stored {
            size += Size::of(&variable.content);
        }
        if !self.make_room(size).await? {
            return Ok(());
        }
        self.variables += size;
        for variable in stored {
            let content = json::parse(&variable.content)?;
            self.recalled
                .variables
                .insert(variable.id, Some(Variable { meta: serde_json::from_slice(&variable.meta)?, content }));
        }
        Ok(())
    }

    /// Claims the memory for further variables, or returns false if they are past what one request may read.
    async fn make_room(&mut self, mut size: Size) -> Result<bool, Problem> {
        size += self.variables;
        if size.bytes > Recalled::MAX_BYTES || size.values > json::MAX_VALUES {
            self.recalled.too_large = true;
            return Ok(false);
        }
        limits::reserve(size).await.map(|()| true)
    }
}
