//! Counts new events for the overview ahead of time, so that its reader does not wait for that.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::service::{Service, now};

const INTERVAL: Duration = Duration::from_secs(30);
/// When it is far behind, as after an upgrade, it works for this long and then rests for as long.
const STINT: Duration = Duration::from_secs(1);

pub(crate) async fn keep_counting(service: Arc<Service>) {
    let mut is_done = true;
    loop {
        sleep(if is_done { INTERVAL } else { STINT }).await;
        is_done = service.store.update_activity(now(), STINT).await.unwrap_or_else(|error| {
            tracing::warn!(%error, "counting calls for the overview stopped, and will be tried again");
            true
        });
    }
}
