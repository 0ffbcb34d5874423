//! A forwarded write, from its commit to the end of its operation.

use std::sync::Arc;

use bytes::Bytes;
use http::Response;

use super::records::record_of;
use super::{Context, Loops, attempt};
use crate::ledger::{Ledger, Marks, Sent, Touch};
use crate::model::{
    Digest, ErrorClass, Kind, OperationStatus, Outcome, Progress, ResourceId, Write,
};

/// The records in which a write is marked as under way.
pub struct Flight {
    fingerprint: Digest,
    members: Vec<(ResourceId, Sent)>,
    touched: Vec<(ResourceId, Touch)>,
}

impl Flight {
    pub(super) fn records(&self) -> usize {
        self.members.len() + self.touched.len()
    }
}

impl Loops {
    /// Records the write before it is forwarded.
    pub async fn commit(&self, cx: &Context<'_>, write: &Write) -> Flight {
        let (fingerprint, now) = (write.fingerprint, cx.shared.clock.now());
        let touched = self.touched_by(write, cx.call.kind);
        for (id, touch) in &touched {
            let step = |marks: &mut Marks| marks.begin(*touch, fingerprint, now);
            self.store.update(id.as_str(), step).await.ok();
        }
        let mut members = Vec::with_capacity(write.intents.len());
        for intent in &write.intents {
            let (id, attempt) = (record_of(intent), attempt(cx, intent, now));
            let due = self.store.update(id.as_str(), |ledger: &mut Ledger| ledger.commit(&attempt));
            self.watch_scopes(intent, due.await.unwrap_or(false), now).await;
            members.push((id, Sent { fingerprint: intent.fingerprint, at: now, trace: cx.trace }));
        }
        Flight { fingerprint, members, touched }
    }

    /// `error` is the cloud's answer, if it rejected the write.
    pub async fn finish(
        &self,
        cx: &Context<'_>,
        write: &Write,
        flight: Flight,
        outcome: &Outcome,
        error: Option<&Response<Bytes>>,
    ) {
        let now = cx.shared.clock.now();
        let removed = cx.call.kind == Kind::Delete && matches!(outcome, Outcome::Accepted(_));
        for (id, touch) in &flight.touched {
            let step = |marks: &mut Marks| {
                marks.end(*touch, flight.fingerprint, outcome, now);
                if removed {
                    marks.note_removal(now);
                }
            };
            self.store.update(id.as_str(), step).await.ok();
        }
        for (intent, (id, sent)) in write.intents.iter().zip(&flight.members) {
            let attempt = attempt(cx, intent, now);
            let step = |ledger: &mut Ledger| ledger.finish(&attempt, *sent, outcome);
            if self.store.update(id.as_str(), step).await.unwrap_or(false) {
                self.resolve_failing(cx, intent);
            }
        }
        match outcome {
            Outcome::Accepted(Some(OperationStatus { id, progress: Progress::Running }))
                if !id.is_empty() =>
            {
                let key = (cx.call.provider.clone(), id.clone());
                self.memory.operations.insert(key, Arc::new(flight));
            }
            Outcome::Rejected(rejection) if rejection.class == ErrorClass::Invalid => {
                let failing = self.report_failing(cx, write, &rejection.message, now).await;
                if let Some(error) = error.filter(|_| failing) {
                    self.memory.keep_error(cx.call, write, error, &rejection.message);
                }
            }
            _ => {}
        }
    }

    /// The cloud has answered a poll of one of its operations.
    pub async fn polled(&self, cx: &Context<'_>, status: &OperationStatus) {
        let key = (cx.call.provider.clone(), status.id.clone());
        let flight = match status.progress {
            Progress::Running => self.memory.operations.get(&key),
            _ => self.memory.operations.remove(&key).map(|(_, flight)| flight),
        };
        let Some(flight) = flight else { return };
        let (client, now) = (&cx.call.client.name, cx.shared.clock.now());
        for (id, touch) in &flight.touched {
            let step = |marks: &mut Marks| marks.extend(*touch, flight.fingerprint, now);
            self.store.update(id.as_str(), step).await.ok();
        }
        for (id, sent) in &flight.members {
            let step = |ledger: &mut Ledger| ledger.polled(client, *sent, status.progress, now);
            self.store.update(id.as_str(), step).await.ok();
        }
    }
}
