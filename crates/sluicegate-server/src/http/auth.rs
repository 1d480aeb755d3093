//! Credentials, and the extractors that prove a caller's role.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use serde::{Deserialize, Serialize};
use sluicegate_api::ids::Name;
use sluicegate_policy::yaml::{self, FileError};

use crate::http::problem::Problem;
use crate::service::Service;

const MIN_TOKEN_LENGTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Agent,
    Auditor,
    Approver,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Credential {
    name: Name,
    role: Role,
    tokens: Vec<String>,
}

impl Credential {
    /// The credential that is named after its role.
    pub fn of_role(role: Role, token: String) -> Self {
        let name = format!("{role:?}").to_lowercase().parse().expect("a role's name is a valid name");
        Self { name, role, tokens: vec![token] }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidCredential {
    #[error("a credential needs at least one token")]
    NoToken,
    #[error("a token must have {MIN_TOKEN_LENGTH} characters or more")]
    ShortToken,
    #[error("two credentials share a token")]
    SharedToken,
    #[error("one name has two roles")]
    TwoRoles,
}

#[derive(Default)]
pub struct Credentials {
    /// By the token's hash, so that a lookup's time tells nothing of any token.
    callers: HashMap<blake3::Hash, (Caller, String)>,
}

impl Credentials {
    pub fn add(&mut self, Credential { name, role, tokens }: Credential) -> Result<(), InvalidCredential> {
        if tokens.is_empty() {
            return Err(InvalidCredential::NoToken);
        }
        if self.callers.values().any(|(other, _)| other.name == name && other.role != role) {
            return Err(InvalidCredential::TwoRoles);
        }
        for token in tokens.iter().map(|token| token.trim()) {
            if token.chars().count() < MIN_TOKEN_LENGTH {
                return Err(InvalidCredential::ShortToken);
            }
            let holder = (Caller { name: name.clone(), role }, token.to_owned());
            if self.callers.insert(blake3::hash(token.as_bytes()), holder).is_some_and(|(other, _)| other.name != name)
            {
                return Err(InvalidCredential::SharedToken);
            }
        }
        Ok(())
    }

    pub fn add_file(&mut self, text: &str, origin: &str) -> Result<(), FileError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            credentials: Vec<Credential>,
        }
        for (index, credential) in yaml::parse::<File>(text, origin)?.credentials.into_iter().enumerate() {
            let located = |cause: InvalidCredential| {
                FileError::at(text, origin, &["credentials", &index.to_string()], cause.to_string(), None)
            };
            self.add(credential).map_err(located)?;
        }
        Ok(())
    }

    pub(crate) fn holder(&self, token: &[u8]) -> Option<Caller> {
        self.callers.get(&blake3::hash(token.trim_ascii())).map(|(caller, _)| caller.clone())
    }

    pub(crate) fn tokens(&self) -> impl Iterator<Item = &str> {
        self.callers.values().map(|(_, token)| token.as_str())
    }
}

/// Anyone with a valid token.
#[derive(Clone)]
pub struct Caller {
    pub name: Name,
    pub role: Role,
}

impl Caller {
    /// The one owner whose sessions the caller may know of, or `None` for all.
    pub fn owner(&self) -> Option<&Name> {
        (self.role == Role::Agent).then_some(&self.name)
    }

    pub fn may_see(&self, owner: &Name) -> bool {
        self.owner().is_none_or(|own| own == owner)
    }

    pub fn in_role(self, roles: &[Role]) -> Result<Self, Problem> {
        if roles.contains(&self.role) {
            return Ok(self);
        }
        Err(Problem::forbidden(format!("the {:?} role may not do this", self.role).to_lowercase()))
    }
}

impl FromRequestParts<Arc<Service>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, Problem> {
        let header = parts.headers.get(AUTHORIZATION).map(|header| header.as_bytes());
        let bearer = header
            .and_then(|header| header.split_at_checked(7))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer "));
        let (_, token) = bearer.ok_or_else(|| Problem::unauthorized("Authorization: send `Bearer` and a token"))?;
        let holder = service.settings().credentials.holder(token);
        holder.ok_or_else(|| Problem::unauthorized("Authorization: the token is not known"))
    }
}

macro_rules! role_extractor {
    ($role:ident) => {
        pub struct $role(pub Caller);

        impl FromRequestParts<Arc<Service>> for $role {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, Problem> {
                Caller::from_request_parts(parts, service).await?.in_role(&[Role::$role]).map(Self)
            }
        }
    };
}

role_extractor!(Agent);
role_extractor!(Approver);
