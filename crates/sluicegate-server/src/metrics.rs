//! Prometheus metrics, counted from committed events. Every label's value is a fixed word or a status.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use sluicegate_api::event::Event;
use sluicegate_api::{Decision, ViolationType};
use sluicegate_store::Store;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(crate) struct Metrics {
    registry: Registry,
    decisions: Family<Labels<2>, Counter>,
    violations: Family<Labels<2>, Counter>,
    injections_blocked: Counter,
    faults: Family<[(&'static str, u16); 1], Counter>,
    latency: Family<Labels<1>, Histogram, fn() -> Histogram>,
    pending_approvals: Gauge,
}

impl Metrics {
    pub fn new(store: &Store) -> Self {
        let mut metrics = Self {
            registry: Registry::default(),
            decisions: Family::default(),
            violations: Family::default(),
            injections_blocked: Counter::default(),
            faults: Family::default(),
            latency: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_125, 2.0, 16))),
            pending_approvals: Gauge::default(),
        };
        let batches = Histogram::new(exponential_buckets(1.0, 2.0, 10));
        let blocked = "Denials caused by untrusted content, a missing capability or a block pattern";
        metrics.registry.register("prompt_injection_blocked", blocked, metrics.injections_blocked.clone());
        let own = metrics.registry.sub_registry_with_prefix("sluicegate");
        own.register("decisions", "Decisions, by event type and outcome", metrics.decisions.clone());
        own.register("violations", "Violations, by type and by their decision's outcome", metrics.violations.clone());
        own.register(
            "latency_seconds",
            "From asking for a session to its commit, by event type",
            metrics.latency.clone(),
        );
        own.register("faults", "Replies that were a problem, by HTTP status", metrics.faults.clone());
        own.register("commit_batch_size", "Requests committed in one transaction", batches.clone());
        own.register("pending_approvals", "Approvals that wait for a person", metrics.pending_approvals.clone());
        store.observe_batches(move |size| batches.observe(size as f64));
        metrics
    }

    pub fn observe(&self, events: &[Event], took: Duration) {
        if let Some(first) = events.first() {
            self.latency.get_or_create(&[("type", first.body.name())]).observe(took.as_secs_f64());
        }
        for event in events {
            let index = event.body.index();
            let Some(decision) = index.decision else { continue };
            self.decisions.get_or_create(&[("type", event.body.name()), ("decision", decision.into())]).inc();
            for violation in index.violations {
                self.violations
                    .get_or_create(&[("violation", violation.kind.into()), ("decision", decision.into())])
                    .inc();
            }
            let is_injection = |kind| {
                use ViolationType::{BlockedPattern, MissingCapability, UntrustedArguments, UntrustedContext};
                matches!(kind, UntrustedContext | UntrustedArguments | MissingCapability | BlockedPattern)
                    || (index.is_untrusted && kind.is_about_labels())
            };
            if decision == Decision::Deny && index.violations.iter().any(|violation| is_injection(violation.kind)) {
                self.injections_blocked.inc();
            }
        }
    }

    pub fn observe_status(&self, status: StatusCode) {
        if status.is_client_error() || status.is_server_error() {
            self.faults.get_or_create(&[("status", status.as_u16())]).inc();
        }
    }

    /// With `None`, as when the store is down, the last count of pending approvals stands.
    pub fn render(&self, pending_approvals: Option<u64>) -> String {
        if let Some(pending) = pending_approvals {
            self.pending_approvals.set(pending.cast_signed());
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}
