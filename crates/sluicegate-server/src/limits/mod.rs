//! What keeps one client, or one large request, from exhausting the service.
//!
//! [`admission`] wraps every request, and accounts for its body and its reply. No handler takes part. A route that is
//! costly whatever its body is marked [`costly`] in the router, and code that reads content from the store calls
//! [`reserve`] first.

pub(crate) mod admission;
pub(crate) mod memory;
pub(crate) mod own_thread;
mod size;

use axum::extract::Request;
use axum::middleware::map_request;
pub(crate) use memory::{ALLOWANCE, add_input, input_size};
pub(crate) use size::Size;
use utoipa_axum::router::{UtoipaMethodRouter, UtoipaMethodRouterExt};

use crate::http::problem::Problem;

/// Waits until the present request may work on JSON of this size, beside its input.
pub(crate) async fn reserve(size: Size) -> Result<(), Problem> {
    own_thread::take_for(size.bytes).await;
    memory::claim(input_size().memory() + size.memory()).await
}

/// Gives each request to these routes a thread of its own, and `bytes` of memory.
pub(crate) fn costly<S: Clone + Send + Sync + 'static>(
    bytes: usize,
    routes: UtoipaMethodRouter<S>,
) -> UtoipaMethodRouter<S> {
    routes.layer(map_request(move |request: Request| async move {
        own_thread::take().await;
        memory::claim(bytes).await.map(|()| request)
    }))
}
