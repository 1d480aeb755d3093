//! Thin handlers. Their doc comments are the OpenAPI summaries and descriptions.

pub(super) mod approvals;
pub(super) mod audit;
pub(super) mod calls;
pub(super) mod content;
pub(super) mod operations;
pub(super) mod pins;
pub(super) mod quarantine;
pub(super) mod sessions;

type App = axum::extract::State<std::sync::Arc<super::service::Service>>;
type Reply<T> = Result<axum::Json<T>, super::problem::Problem>;
