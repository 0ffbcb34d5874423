//! A forwarded write, from its commit to the end of its operation.

use std::sync::Arc;

use super::records::record_of;
use super::{Loops, attempt};
use crate::context::Context;
use crate::loops::rules::{IndirectWrites, Influence, ResourceHistory, Sent};
use crate::model::{
    Digest, ErrorClass, Kind, OperationStatus, Outcome, Progress, ResourceId, Write,
};

/// The records in which a write is marked as under way.
pub struct PendingWrite {
    fingerprint: Digest,
    members: Vec<(ResourceId, Sent)>,
    influenced: Vec<(ResourceId, Influence)>,
}

impl PendingWrite {
    fn weight(&self) -> usize {
        const BYTES_PER_ID: usize = 256;
        BYTES_PER_ID * (self.members.len() + self.influenced.len())
    }
}

impl Loops {
    /// Records the write before it is forwarded.
    pub async fn commit(&self, cx: &Context<'_>, write: &Write) -> PendingWrite {
        let (fingerprint, now) = (write.fingerprint, cx.services.clock.now());
        let influenced = self.influenced_by(write, cx.call.kind);
        for (id, influence) in &influenced {
            let step = |indirect: &mut IndirectWrites| indirect.begin(*influence, fingerprint, now);
            self.store.update(id.as_str(), step).await.ok();
        }
        let mut members = Vec::with_capacity(write.intents.len());
        for intent in &write.intents {
            let (id, attempt) = (record_of(intent), attempt(cx, intent, now));
            let due = self
                .store
                .update(id.as_str(), |history: &mut ResourceHistory| history.commit(&attempt));
            self.watch_scopes(intent, due.await.unwrap_or(false), now).await;
            members.push((id, Sent { fingerprint: intent.fingerprint, at: now, trace: cx.trace }));
        }
        PendingWrite { fingerprint, members, influenced }
    }

    pub async fn finish(
        &self,
        cx: &Context<'_>,
        write: &Write,
        pending: PendingWrite,
        outcome: &Outcome,
    ) {
        let now = cx.services.clock.now();
        let removed = cx.call.kind == Kind::Delete && matches!(outcome, Outcome::Accepted(_));
        for (id, influence) in &pending.influenced {
            let step = |indirect: &mut IndirectWrites| {
                indirect.end(*influence, pending.fingerprint, outcome, now);
                if removed {
                    indirect.note_removal(now);
                }
            };
            self.store.update(id.as_str(), step).await.ok();
        }
        for (intent, (id, sent)) in write.intents.iter().zip(&pending.members) {
            let attempt = attempt(cx, intent, now);
            let step = |history: &mut ResourceHistory| history.finish(&attempt, *sent, outcome);
            if self.store.update(id.as_str(), step).await.unwrap_or(false) {
                self.resolve_failing(cx, intent);
            }
        }
        match outcome {
            Outcome::Accepted(Some(OperationStatus { id, progress: Progress::Running }))
                if !id.is_empty() =>
            {
                let key = (cx.call.provider.clone(), id.clone());
                let weight = pending.weight();
                self.cache.operations.insert(key, Arc::new(pending), weight);
            }
            Outcome::Rejected(rejection) if rejection.class == ErrorClass::Invalid => {
                let message = rejection.message.as_str();
                self.cache.error_messages.insert(write.fingerprint, message.into(), message.len());
                self.report_failing(cx, write, now).await;
            }
            _ => {}
        }
    }

    /// The cloud has answered a poll of one of its operations.
    pub async fn polled(&self, cx: &Context<'_>, status: &OperationStatus) {
        let key = (cx.call.provider.clone(), status.id.clone());
        let pending = match status.progress {
            Progress::Running => self.cache.operations.get(&key),
            _ => self.cache.operations.remove(&key),
        };
        let Some(pending) = pending else { return };
        let (client, now) = (&cx.call.client.name, cx.services.clock.now());
        for (id, influence) in &pending.influenced {
            let step = |indirect: &mut IndirectWrites| {
                indirect.extend(*influence, pending.fingerprint, now)
            };
            self.store.update(id.as_str(), step).await.ok();
        }
        for (id, sent) in &pending.members {
            let step =
                |history: &mut ResourceHistory| history.polled(client, *sent, status.progress, now);
            self.store.update(id.as_str(), step).await.ok();
        }
    }
}
