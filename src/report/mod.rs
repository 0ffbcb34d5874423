//! What noopgate tells people: incidents, metrics, spans, audit lines and notifications.

mod calls;
mod chart;
mod connections;
mod counting;
mod counts;
mod coverage;
mod filter;
mod gauges;
mod history;
pub mod https;
mod incident;
mod incident_table;
mod markdown;
mod metrics;
mod notify;
mod otlp;
mod query;
mod search;
mod silence;
mod size;
mod span;
mod summary;
mod summary_text;
pub mod text;
mod upkeep;
mod view;
pub mod words;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;

pub use self::chart::Chart;
pub use self::counting::CallReport;
pub use self::counts::{Counts, Totals, VERDICTS};
pub use self::coverage::{Coverage, LoopGroup, ServiceCoverage, TunnelledHost};
pub use self::filter::{Filter, Status};
pub use self::history::{MAX_HISTORY_BYTES, Plot, Step, Window};
pub use self::incident::{Answer, Event, Incident, MAX_ANSWERS, MAX_NAMED, ObjectDiagnosis};
pub use self::incident_table::MAX_INCIDENTS;
pub use self::metrics::{Metrics, encode_family};
pub use self::notify::NotificationRoute;
pub use self::query::{AnswerFilter, FoundAnswers};
pub use self::silence::Silence;
pub use self::span::CallSpan;
pub use self::summary::{GroupBy, PeriodError, Report, ReportQuery, ReportRow};
pub use self::view::{AnswerView, EventView, View, Views};
use crate::model::{Clock, Controller, Finding, IncidentId, IncidentKind, Owner};
use crate::store::{Store, StoreError};

/// Takes reports from the gate and the rules, and never makes a call wait.
pub struct Reporter {
    clock: Clock,
    store: Store,
    table: incident_table::IncidentTable,
    silences: silence::Silences,
    history: history::History,
    connections: connections::Connections,
    metrics: Metrics,
    opened: Family<[(&'static str, &'static str); 1], Counter>,
    notifications: notify::Outcomes,
    tracer: OnceLock<Arc<span::Tracer>>,
    notification_route: OnceLock<NotificationRoute>,
}

/// Something that a person did.
pub struct Audit<'a> {
    pub by: &'a str,
    /// In the past tense: `approved`, `froze`.
    pub action: &'a str,
    pub subject: &'a str,
    pub reason: Option<&'a str>,
    /// The incident whose timeline should show it.
    pub incident: Option<&'a IncidentId>,
}

impl Reporter {
    /// Starts from the incidents and silences that the store holds.
    pub async fn new(clock: Clock, store: Store) -> Arc<Self> {
        let metrics = Metrics::default();
        let reporter = Arc::new(Self {
            clock,
            history: history::History::new(store.clone()),
            store,
            table: incident_table::IncidentTable::default(),
            silences: silence::Silences::default(),
            connections: connections::Connections::default(),
            notifications: notify::Outcomes::register(&metrics),
            metrics,
            opened: Family::default(),
            tracer: OnceLock::new(),
            notification_route: OnceLock::new(),
        });
        let Self { metrics, opened, table, .. } = &*reporter;
        for kind in IncidentKind::ALL {
            opened.get_or_create_owned(&[("kind", kind.as_str())]);
        }
        metrics.register("opened_incidents", "Incidents opened or reopened", opened.clone());
        let help = "Open incidents that were dropped for lack of room";
        metrics.register("dropped_incidents", help, table.dropped_while_open.clone());
        metrics.register_collector(gauges::Gauges(Arc::downgrade(&reporter)));
        if let Err(error) = reporter.load().await {
            tracing::warn!(%error, "cannot read earlier incidents");
        }
        reporter.table.sweep(reporter.clock.now());
        reporter.history.track_only(|| reporter.table.all());
        reporter
    }

    /// Turns traces on if the `OTEL_*` variables ask for them.
    pub fn export_traces(&self) {
        match otlp::queue(&self.metrics) {
            Ok(Some(queue)) => _ = self.tracer.set(Arc::new(span::Tracer::new(queue))),
            Ok(None) => {}
            // Such variables are often set for a whole cluster, and must not stop the proxy.
            Err(error) => tracing::warn!(%error, "traces are off: an OTEL_* variable is unusable"),
        }
    }

    pub fn notify_through(&self, route: NotificationRoute) {
        _ = self.notification_route.set(route);
    }

    /// Opens the incident, or replaces the finding of an open one. Counts no call.
    pub fn open(&self, finding: Finding) {
        let (id, kind) = (finding.id.clone(), finding.kind.as_str());
        if self.table.open(finding, self.clock.now()) {
            self.opened.get_or_create(&[("kind", kind)]).inc();
        }
        self.table.edit(&id, |_| true, |incident| self.track(incident, None));
    }

    pub fn resolve(&self, id: &IncidentId) {
        self.table.edit(id, Incident::is_open, |incident| incident.resolve(self.clock.now()));
        if self.store.is_shared() {
            self.table.resolve_on_arrival(id, self.clock.now());
        }
    }

    pub fn set_owner(
        &self,
        id: &IncidentId,
        owner: Owner,
        controller: Controller,
        mut from_object: Option<ObjectDiagnosis>,
    ) {
        from_object.iter_mut().for_each(|it| size::clip_cause(&mut it.cause));
        let is_news = |it: &Incident| {
            (it.finding.owner.as_ref(), it.finding.controller, &it.from_object)
                != (Some(&owner), controller, &from_object)
        };
        let set = |it: &mut Incident| {
            it.set_owner(owner.clone(), controller, from_object.clone(), self.clock.now())
        };
        self.table.edit(id, is_news, set);
    }

    /// Keeps an incident out of alerts and notifications, even if it resolves and reopens.
    /// A zero `length` lifts the silence.
    pub async fn silence(
        &self,
        id: &IncidentId,
        length: Duration,
        by: &str,
        mut reason: Option<String>,
    ) -> Result<(), StoreError> {
        reason.iter_mut().for_each(size::clip);
        // Times are shown in whole seconds, and a silence must not end early.
        let until = (self.clock.now() + length + Duration::from_millis(999)).timestamp();
        let silence = Silence { until, by: by.into(), reason };
        // A silence is listed through its incident, so both must outlive a crash.
        upkeep::log_failure(self.table.save(&self.store).await);
        self.silences.set(&self.store, id, (!length.is_zero()).then_some(&silence)).await?;
        let action = if length.is_zero() { "unsilenced" } else { "silenced" };
        let reason = silence.reason.as_deref();
        self.audit(Audit { by, action, subject: &id.0, reason, incident: Some(id) });
        Ok(())
    }

    pub fn audit(&self, audit: Audit<'_>) {
        let Audit { by, action, subject, reason, incident } = audit;
        let id = incident.map(|id| id.0.as_str());
        tracing::info!(target: "audit", event = "audit", by, action, subject, reason, incident = id, "{action}");
        if let Some(id) = incident {
            let ending = reason.map_or(".".into(), |reason| format!(": {reason}"));
            let (first, rest) = action.split_at_checked(1).unwrap_or(("", action));
            let mut note = format!("{}{rest} by {by}{ending}", first.to_uppercase());
            size::clip(&mut note);
            self.table.edit(id, |_| true, |incident| incident.note(note, self.clock.now()));
        }
    }

    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }
}
