//! Fetches what an operation halted to ask for.

use sluicegate_engine::ids::VariableId;
use sluicegate_engine::variable::Variable;
use sluicegate_engine::{Need, Recalled, json};
use sluicegate_store::{Error, Log, Store};

use crate::server::extract::weighing;
use crate::server::problem::Problem;

#[derive(Default)]
pub(super) struct Fetched {
    pub recalled: Recalled,
    pub bytes: usize,
}

impl Fetched {
    pub async fn fetch(&mut self, store: &Store, need: Need, own: &Log, parent: Option<&Log>) -> Result<(), Problem> {
        match need {
            Need::Call(id) => {
                let stored = store.events_of_call(own, id.as_str()).await?;
                let events = stored.iter().map(|event| serde_json::from_str(&event.json)).collect::<Result<_, _>>()?;
                self.recalled.calls.insert(id, events);
            }
            Need::Variables(mut ids) => {
                for log in [Some(own), parent].into_iter().flatten() {
                    self.fetch_variables(store, log, &ids).await?;
                    ids.retain(|id| !self.recalled.variables.contains_key(id));
                }
                self.recalled.variables.extend(ids.into_iter().map(|id| (id, None)));
            }
        }
        Ok(())
    }

    async fn fetch_variables(&mut self, store: &Store, log: &Log, ids: &[VariableId]) -> Result<(), Problem> {
        if ids.is_empty() {
            return Ok(());
        }
        let names: Vec<String> = ids.iter().map(ToString::to_string).collect();
        let stored = match store.variables(log, &names, Recalled::MAX_BYTES.saturating_sub(self.bytes)).await {
            Err(Error::TooLarge) => {
                self.recalled.too_large = true;
                return Ok(());
            }
            stored => stored?,
        };
        for variable in stored {
            let id = variable.id.parse().map_err(|_| Error::Damaged("a variable's id is unreadable"))?;
            self.bytes += variable.content.len();
            let content = weighing(variable.content.len(), || json::parse(&variable.content))?;
            self.recalled
                .variables
                .insert(id, Some(Variable { meta: serde_json::from_slice(&variable.meta)?, content }));
        }
        Ok(())
    }
}
