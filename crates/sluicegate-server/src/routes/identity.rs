use serde::Serialize;
use sluicegate_api::ids::Name;
use utoipa::ToSchema;

use crate::http::auth::{Caller, Role};
use crate::http::reply::Json;

#[derive(Serialize, ToSchema)]
pub struct Identity {
    /// What the audit records as `actor`.
    name: Name,
    role: Role,
}

/// The credential that the token belongs to
#[utoipa::path(get, path = "/whoami", tag = "operations",
    responses((status = 200, description = "Its name and role.", body = Identity)))]
pub async fn whoami(Caller { name, role }: Caller) -> Json<Identity> {
    Json(Identity { name, role })
}
