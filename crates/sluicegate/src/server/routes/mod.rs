//! Thin handlers. Their doc comments are the OpenAPI summaries and descriptions.

pub(super) mod approvals;
pub(super) mod audit;
pub(super) mod calls;
pub(super) mod content;
pub(super) mod identity;
pub(super) mod operations;
pub(super) mod pins;
pub(super) mod quarantine;
pub(super) mod session_list;
pub(super) mod sessions;
pub(super) mod tools;
pub(super) mod verify;

type App = axum::extract::State<std::sync::Arc<super::service::Service>>;
type Reply<T> = Result<super::reply::Json<T>, super::problem::Problem>;
