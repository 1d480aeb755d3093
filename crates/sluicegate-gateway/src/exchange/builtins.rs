//! The tools that the gateway adds, and serves itself.

use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sluicegate_api::ids::{Name, SessionId};
use sluicegate_api::{InspectRequest, Outcome, PlanRequest, QuarantineRequest};
use sluicegate_engine::ops;

use super::Exchange;
use super::draft::Fate;
use crate::dialects::{Call, set};
use crate::fault::Fault;
use crate::host::Host;

const PLAN: &str = "plan_calls";

pub(super) fn is_builtin(host: &impl Host, name: &str) -> bool {
    host.model_tools().tools.iter().any(|tool| tool.name == name)
}

fn fate(outcome: Outcome, content: Option<Value>) -> Fate {
    match content {
        Some(content) => Fate::Served(content),
        None => Fate::refused(outcome.message.unwrap_or_default(), outcome.stop, &outcome.violations),
    }
}

impl<H: Host> Exchange<'_, H> {
    /// These come after the calls that were written with them, which what they reveal cannot have influenced.
    /// For the same reason a plan comes before an inspection.
    pub(super) async fn serve_builtins(&mut self) -> Result<(), Fault> {
        let (session, batch) = (&self.opened.session, self.draft.batch());
        let mut attempts: Vec<_> =
            self.draft.attempts.iter_mut().filter(|attempt| matches!(attempt.fate, Fate::Builtin)).collect();
        attempts.sort_by_key(|attempt| attempt.call.tool != PLAN);
        for attempt in attempts {
            let served = match serve(self.host, session, batch.as_ref(), &attempt.call).await {
                // The model's own mistake, or the quarantine model's failure, which it may work around.
                Err(fault) if matches!(fault.status.as_u16(), 422 | 502) => Fate::Denied(fault.message),
                served => served?,
            };
            self.draft.has_inspected |= matches!(served, Fate::Served(_)) && attempt.call.tool != PLAN;
            (attempt.fate, self.draft.is_saved) = (served, false);
        }
        Ok(())
    }
}

/// A tool's arguments are its endpoint's request, without the session.
fn request<T: DeserializeOwned>(session: &SessionId, call: &Call) -> Result<T, Fault> {
    let mut arguments = call.arguments.clone();
    set(&mut arguments, "session_id", session.as_str());
    serde_json::from_str(&arguments.to_string())
        .map_err(|_| Fault::new(StatusCode::UNPROCESSABLE_ENTITY, "The arguments do not fit this tool's parameters."))
}

async fn serve(host: &impl Host, session: &SessionId, batch: Option<&Name>, call: &Call) -> Result<Fate, Fault> {
    match call.tool.as_str() {
        "inspect_variable" => {
            let request: InspectRequest = request(session, call)?;
            let reply = host.run(session, false, |step| ops::inspect(step, &request)).await?;
            Ok(fate(reply.outcome, reply.content))
        }
        "quarantined_llm" => {
            let mut reply = host.quarantine(&request::<QuarantineRequest>(session, call)?).await?;
            Ok(fate(reply.outcome, reply.items.pop().map(|item| item.content)))
        }
        PLAN => {
            let request = PlanRequest { batch: batch.cloned(), ..request(session, call)? };
            let reply = host.run(session, false, |step| ops::plan(step, &request)).await?;
            Ok(fate(reply.outcome, reply.content))
        }
        _ => Ok(Fate::Denied("This tool is not served here.".into())),
    }
}
