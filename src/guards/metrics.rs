//! The metrics that the guards' alerts rest on.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::Guards;
use super::rules::{Breach, Guard};
use crate::context::Services;

#[derive(Default)]
pub(super) struct Metrics {
    objections: Family<[(&'static str, &'static str); 2], Counter>,
    frozen_clients: Gauge,
    holds_loaded: Gauge,
}

impl Metrics {
    pub fn register(services: &Services) -> Self {
        let (metrics, registry) = (Self::default(), services.reporter.metrics());
        // Each series exists from the start, so that its first rise is seen.
        for (guard, held) in Guard::ALL.into_iter().flat_map(|it| [(it, true), (it, false)]) {
            metrics.objections.get_or_create_owned(&labels(guard, held));
        }
        metrics.holds_loaded.set(services.store.is_loaded().into());
        let help = "Changes that a guard held, or flagged and let through. Retries do not count";
        registry.register("guard_objections", help, metrics.objections.clone());
        let help = "Freezes in force that hold every write of a client";
        registry.register("client_freezes", help, metrics.frozen_clients.clone());
        let help = "0 while a replica has not loaded the holds, and so refuses guarded deletes";
        registry.register("holds_loaded", help, metrics.holds_loaded.clone());
        metrics
    }

    pub fn count(&self, breaches: &[Breach], refused: bool) {
        for breach in breaches.iter().filter(|breach| breach.holds || !refused) {
            self.objections.get_or_create(&labels(breach.guard, refused)).inc();
        }
    }
}

fn labels(guard: Guard, held: bool) -> [(&'static str, &'static str); 2] {
    [("guard", guard.as_str()), ("action", if held { "held" } else { "flagged" })]
}

impl Guards {
    pub(super) fn update_gauges(&self) {
        let (freezes, now) = (self.directives().freezes, self.services.clock.now());
        let of_clients = freezes.iter().filter(|it| it.client.is_some() && now < it.until);
        self.metrics.frozen_clients.set(of_clients.count() as i64);
        self.metrics.holds_loaded.set(self.services.store.is_loaded().into());
    }
}
