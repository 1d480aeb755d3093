//! The outcome of a commit, which its caller and its logs share.

use std::sync::Arc;

use tokio::sync::SetOnce;

use crate::Result;

/// A commit that is in the writer's queue. Dropping this does not withdraw it.
#[derive(Clone, Default)]
#[must_use = "nothing is durable until `written` says so"]
pub struct Receipt(Arc<SetOnce<Result<()>>>);

impl Receipt {
    /// Succeeds once the commit is durable.
    pub async fn written(&self) -> Result<()> {
        self.0.wait().await.clone()
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.0.initialized()
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.0.get().is_some_and(Result::is_err)
    }

    /// The first outcome stands.
    pub(crate) fn settle(&self, outcome: Result<()>) {
        let _ = self.0.set(outcome);
    }
}
