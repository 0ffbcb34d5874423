//! What noopgate tells people: incidents, metrics, spans, audit lines and notifications.

mod book;
mod calls;
mod incident;
mod metrics;

use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use tokio_util::sync::CancellationToken;

use self::book::Book;
use self::incident::Change;
pub use self::incident::{Counts, Event, Incident};
pub use self::metrics::{Metrics, encode_family};
use crate::model::{Call, Clock, Digest, Finding, IncidentId, Owner, TraceRef, Verdict};
use crate::policy::Policy;
use crate::store::Store;

const TICK: Duration = Duration::from_secs(1);

/// Takes reports from the gate and the rules. Only `run` and `flush` wait for anything.
pub struct Reporter {
    clock: Clock,
    store: Store,
    book: Book,
    metrics: Metrics,
}

/// A call between `begin` and `finish`.
pub struct CallSpan {
    trace: Option<TraceRef>,
}

impl CallSpan {
    pub fn trace(&self) -> Option<TraceRef> {
        self.trace
    }
}

/// How a call ended.
pub struct CallReport<'a> {
    pub call: &'a Call,
    pub verdict: Verdict,
    pub status: u16,
    pub fingerprint: Option<Digest>,
    pub reason: &'static str,
    pub incident: Option<&'a IncidentId>,
    pub proved_by: &'a [TraceRef],
    /// False if the call could not be decoded, or was over the inspection limit.
    pub inspected: bool,
    /// The call is a write that the catalog knows to be declarative.
    pub suppressible: bool,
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
    /// Starts from the incidents that the store holds.
    pub async fn new(clock: Clock, store: Store) -> Arc<Self> {
        let book = Book::default();
        if let Err(error) = book.load(&store).await {
            tracing::warn!(%error, "cannot read earlier incidents");
        }
        Arc::new(Self { clock, store, book, metrics: Metrics::default() })
    }

    /// Opens the incident, or replaces the account of an open one. Counts no call.
    pub fn open(&self, finding: Finding) {
        self.book.open(finding, self.clock.now());
    }

    /// Counts one more call of an incident. False if it is not open.
    pub fn count(&self, id: &IncidentId, verdict: Verdict) -> bool {
        self.book.change(id, Change::Calls(Counts::one(verdict)), self.clock.now())
    }

    /// Counts a call, opening its incident first if need be.
    pub fn record(&self, id: &IncidentId, verdict: Verdict, finding: impl FnOnce() -> Finding) {
        if !self.count(id, verdict) {
            self.open(finding());
            self.count(id, verdict);
        }
    }

    pub fn resolve(&self, id: &IncidentId) {
        self.book.change(id, Change::Resolved, self.clock.now());
    }

    pub fn set_owner(&self, id: &IncidentId, owner: Owner) {
        self.book.change(id, Change::Owner(owner), self.clock.now());
    }

    /// An incident, open or resolved.
    pub fn incident(&self, id: &IncidentId) -> Option<Arc<Incident>> {
        self.book.get(id)
    }

    /// The open incidents, most harmful first.
    pub fn incidents(&self) -> Vec<Arc<Incident>> {
        self.book.ranked(Incident::is_open)
    }

    pub fn audit(&self, audit: Audit<'_>) {
        let Audit { by, action, subject, reason, incident } = audit;
        let id = incident.map(|id| id.0.as_str());
        tracing::info!(event = "audit", by, action, subject, reason, incident = id, "{action}");
        if let Some(id) = incident {
            let because = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
            let note = Change::Note(format!("{by} {action} it{because}"));
            self.book.change(id, note, self.clock.now());
        }
    }

    pub fn begin(&self, _: &Call, _: &HeaderMap) -> CallSpan {
        CallSpan { trace: None }
    }

    pub fn finish(&self, _: CallSpan, report: CallReport<'_>) {
        self.metrics.calls.count(&report);
    }

    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// Resolves quiet incidents and journals changes, until shutdown.
    pub async fn run(
        &self,
        _policy: impl Fn() -> Arc<Policy> + Send + Sync,
        shutdown: CancellationToken,
    ) {
        while shutdown.run_until_cancelled(tokio::time::sleep(TICK)).await.is_some() {
            self.book.sweep(self.clock.now());
            self.flush().await;
        }
    }

    /// Hands every change to the store. Those that it refuses are kept for the next time.
    pub async fn flush(&self) {
        if let Err(error) = self.book.save(&self.store).await {
            tracing::debug!(%error, "cannot save incidents");
        }
    }
}
