//! Pins on what an MCP server says about itself, which reaches the model as trusted.
//!
//! They are the state of a reserved session, one for each credential and server, and so are durable, audited and
//! shared by replicas like any other state. Events hold digests; the definitions are its variables.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use sluicegate_api::event::{Body, Pin};
use sluicegate_api::ids::{Digest, Name, SessionId, VariableId};
use sluicegate_api::{Cause, PinChange, PinsReply, SessionRequest, Via, json};
use sluicegate_labels::Label;

use crate::session::{Halt, Kind, Meta, Pins, Refusal, Step};

const MAX_DEFINITIONS: usize = 4096;

/// Whose pins, on which server.
pub struct Subject {
    pub credential: Name,
    pub server: Name,
}

impl Subject {
    /// Starts the id of every session that holds pins.
    pub const PREFIX: &str = "~pins/";

    pub fn session_id(&self) -> Result<SessionId, Refusal> {
        let id = format!("{}{}/{}", Self::PREFIX, self.server, self.credential);
        let id = id.parse().ok().filter(|_| !self.server.as_str().contains('/'));
        id.ok_or_else(|| {
            Refusal::Invalid("server: must hold no slash, and fit in 249 bytes with the credential".into())
        })
    }

    pub fn of_session(id: &str) -> Option<Self> {
        let (server, credential) = id.strip_prefix(Self::PREFIX)?.split_once('/')?;
        Some(Self { credential: credential.parse().ok()?, server: server.parse().ok()? })
    }
}

/// Pins everything at the first sight of a server. After that, whatever is changed or added is withheld.
///
/// A pin outlives its definition, so a tool cannot be dropped and brought back as new.
pub fn check(step: &mut Step<'_>, definitions: &Value) -> Result<PinsReply, Halt> {
    if json::any_text(definitions, &mut |text| step.env.own_secrets.is_in(text)) {
        return Err(Halt::invalid("definitions: must not hold one of the service's tokens"));
    }
    let definitions = definitions.as_object().filter(|named| named.len() <= MAX_DEFINITIONS);
    let definitions = definitions
        .ok_or_else(|| Halt::invalid(format!("definitions: must be an object with at most {MAX_DEFINITIONS} keys")))?;
    let is_first_sight = super::create(step, &SessionRequest::default())?;
    let known = &step.session().pins;
    let accepted: HashSet<_> = known.accepted.iter().map(|pin| pin.id).collect();
    let waiting: HashMap<_, _> = known.withheld.iter().map(|pin| (pin.id, *pin)).collect();

    let mut differing = Vec::new();
    for (name, definition) in definitions {
        let entry = json!([name, definition]);
        let id = pin_id(step, &entry);
        differing.extend((!accepted.contains(&id)).then_some((name, id, entry)));
    }
    // The first release took each id from the text in the order given, so its pins are known by their stored text.
    let names: HashSet<_> = differing.iter().map(|(name, ..)| step.own.digest_text(name)).collect();
    let namesakes = known.accepted.iter().filter(|pin| names.contains(&pin.name)).map(|pin| pin.variable);
    let pinned: HashSet<_> = step.recall(namesakes)?.iter().map(|(_, stored)| pin_id(step, &stored.content)).collect();

    let (mut pins, mut names) = (Vec::new(), Vec::new());
    for (name, id, entry) in differing.into_iter().filter(|(_, id, _)| !pinned.contains(id)) {
        pins.push(waiting.get(&id).copied().unwrap_or_else(|| store(step, name, id, entry)));
        names.push(name.clone());
    }
    if is_first_sight {
        step.emit(Body::PinsRecorded { pins });
        return Ok(PinsReply { withheld: Vec::new() });
    }
    if pins.len() != waiting.len() || pins.iter().any(|pin| !waiting.contains_key(&pin.id)) {
        step.emit(Body::PinsWithheld { pins });
    }
    Ok(PinsReply { withheld: names })
}

/// The same for two entries that differ only in the order of keys, or of a list that JSON Schema reads as a set. A server
/// that builds such a list from a hash set orders it anew at each start.
fn pin_id(step: &Step<'_>, entry: &Value) -> Digest {
    fn sort_sets(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(sort_sets),
            Value::Object(fields) => fields.iter_mut().for_each(|(keyword, value)| {
                sort_sets(value);
                if let ("required" | "enum" | "type", Value::Array(members)) = (keyword.as_str(), value) {
                    members.sort_by_cached_key(Value::to_string);
                }
            }),
            _ => {}
        }
    }
    let mut entry = entry.clone();
    sort_sets(&mut entry);
    step.own.digest(&entry)
}

fn store(step: &mut Step<'_>, name: &str, id: Digest, entry: Value) -> Pin {
    let origin = Cause::via(step.own.next_seq(), Via::Developer);
    let meta = Meta::new(Label::BOTTOM, origin, Kind::Internal);
    Pin { name: step.own.digest_text(name), id, variable: step.own.store(&step.env, meta, entry) }
}

/// What is withheld, beside what is pinned. Nothing is masked: the model would read whatever the mask hid.
pub fn review(step: &Step<'_>, subject: &Subject) -> Result<Vec<PinChange>, Halt> {
    let Pins { accepted, withheld } = &step.session().pins;
    let accepted: HashMap<_, _> = accepted.iter().map(|pin| (pin.name, pin.variable)).collect();
    let wanted = withheld.iter().flat_map(|pin| [Some(pin.variable), accepted.get(&pin.name).copied()]).flatten();
    let stored: HashMap<_, _> = step.recall(wanted)?.into_iter().collect();
    let entry = |variable: &VariableId| match stored.get(variable).and_then(|it| it.content.as_array()?.first_chunk()) {
        Some([Value::String(name), definition]) => Ok((name.clone(), definition.clone())),
        _ => Err(Halt::conflict("the withheld definitions are too large to show")),
    };
    let change = |pin: &Pin| {
        let (name, offered) = entry(&pin.variable)?;
        let pinned = accepted.get(&pin.name).map(entry).transpose()?.map(|(_, definition)| definition);
        let (credential, server) = (subject.credential.clone(), subject.server.clone());
        Ok(PinChange { id: pin.id, credential, server, name, pinned, offered })
    };
    withheld.iter().map(change).collect()
}

/// Accepts all of these or none. An id binds the text that the person read, so a later change is not covered.
pub fn accept(step: &mut Step<'_>, ids: &[Digest]) -> Result<(), Halt> {
    if ids.is_empty() {
        return Err(Halt::invalid("ids: name at least one change"));
    }
    let ids: HashSet<_> = ids.iter().collect();
    let pins: Vec<_> = step.session().pins.withheld.iter().filter(|pin| ids.contains(&pin.id)).copied().collect();
    if pins.len() != ids.len() {
        return Err(Halt::conflict("ids: one is not waiting; it was accepted, or the server has changed it again"));
    }
    step.emit(Body::PinsAccepted { pins });
    Ok(())
}
