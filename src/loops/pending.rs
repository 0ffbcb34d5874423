//! A forwarded write, from its commit to the end of its operation.

use std::borrow::Cow;
use std::sync::Arc;

use http::StatusCode;
use smol_str::SmolStr;

use super::incidents::{failing_incident, noop_incident};
use super::records::record_of;
use super::{Loops, attempt};
use crate::context::Context;
use crate::loops::rules::{IndirectWrites, Influence, ResourceHistory, Sent};
use crate::model::{
    CloudError, Digest, ErrorClass, Kind, OperationStatus, Outcome, Progress, Reason, ResourceId,
    State, Write,
};
use crate::policy::OnIgnored;

/// The records in which a write is marked as under way.
pub struct PendingWrite {
    fingerprint: Digest,
    operation: SmolStr,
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
            let step = |history: &mut ResourceHistory| history.commit(&attempt);
            let committed = self.update_with_values(id.as_str(), step).await.unwrap_or_default();
            self.watch_scopes(intent, committed.renew, now).await;
            if committed.is_repeat {
                self.watch_ancestors(intent, committed.renew, now).await;
            }
            members.push((id, Sent { fingerprint: intent.fingerprint, at: now, trace: cx.trace }));
        }
        PendingWrite { fingerprint, operation: cx.call.operation.clone(), members, influenced }
    }

    /// `status` is that of the cloud's answer, if one came. Says whether the outcome differs from
    /// that of the previous such write, in which case the answer must not be held back.
    pub async fn finish(
        &self,
        cx: &Context<'_>,
        write: &Write,
        pending: PendingWrite,
        outcome: &Outcome,
        status: Option<StatusCode>,
    ) -> bool {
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
        let error = error_of(outcome, status);
        let mut is_news = false;
        for (intent, (id, sent)) in write.intents.iter().zip(&pending.members) {
            let (attempt, error) = (attempt(cx, intent, now), error.as_deref());
            let step = |it: &mut ResourceHistory| it.finish(&attempt, *sent, outcome, error);
            let ended = self.store.update(id.as_str(), step).await.unwrap_or_default();
            is_news |= ended.is_news;
            if ended.ends_failures {
                cx.services.reporter.resolve(&failing_incident(cx, id, &cx.call.operation));
            }
            for fingerprint in ended.superseded {
                cx.services.reporter.resolve(&noop_incident(cx, fingerprint));
            }
        }
        if let Some(error) = error {
            let message = error.message.as_str();
            self.cache.error_messages.insert(write.fingerprint, message.into(), message.len());
            self.report_failing(cx, write, now).await;
        } else if let Outcome::Accepted(Some(OperationStatus { id, progress: Progress::Running })) =
            outcome
            && !id.is_empty()
        {
            let (key, weight) = ((cx.call.provider.clone(), id.clone()), pending.weight());
            self.cache.operations.insert(key, Arc::new(pending), weight);
        }
        is_news
    }

    /// The cloud has answered a poll of one of its operations.
    pub async fn polled(&self, cx: &Context<'_>, status: &OperationStatus) {
        let key = (cx.call.provider.clone(), status.id.clone());
        let pending = match status.progress {
            Progress::Running => self.cache.operations.get(&key),
            _ => self.cache.operations.remove(&key),
        };
        let Some(pending) = pending else { return };
        let now = cx.services.clock.now();
        for (id, influence) in &pending.influenced {
            let step = |it: &mut IndirectWrites| it.extend(*influence, pending.fingerprint, now);
            self.store.update(id.as_str(), step).await.ok();
        }
        for (id, sent) in &pending.members {
            let step = |history: &mut ResourceHistory| history.polled(*sent, status.progress, now);
            if self.store.update(id.as_str(), step).await.unwrap_or(false) {
                cx.services.reporter.resolve(&failing_incident(cx, id, &pending.operation));
            }
        }
    }

    /// Whether the cloud's answer to a write that was forwarded for this reason is worth keeping in
    /// memory. Most writes never come again, and their answers would push out those of the loops.
    pub fn wants_answer_kept(&self, cx: &Context<'_>, reason: Reason) -> bool {
        reason != Reason::New || cx.loops.confirmations < 2
    }

    /// Whether it is also worth saving in the store, since the next repeat may be suppressed.
    pub fn wants_answer_saved(&self, cx: &Context<'_>, reason: Reason) -> bool {
        match reason {
            Reason::New | Reason::Bypass => false,
            Reason::NotSatisfied => cx.loops.ignored == OnIgnored::Suppress,
            _ => true,
        }
    }

    /// Whether [`Loops::echoed`] has a use for the state in the cloud's answer to this write.
    pub fn wants_echo(&self, write: &Write) -> bool {
        let [intent] = &write.intents[..] else { return false };
        let wants = |it: Option<&ResourceHistory>| it.is_some_and(|it| it.wants_echo(intent));
        self.store.peek(intent.target.id.as_str(), wants).unwrap_or(false)
    }

    /// The cloud's answer to the write, or the result of its operation, has shown its target.
    pub async fn echoed(&self, write: &Write, state: &State) {
        let [intent] = &write.intents[..] else { return };
        let step = |history: &mut ResourceHistory| history.echoed(intent, state);
        self.store.update(intent.target.id.as_str(), step).await.ok();
    }
}

/// After a server error nobody knows whether the write will land, but it has still failed.
fn error_of(outcome: &Outcome, status: Option<StatusCode>) -> Option<Cow<'_, CloudError>> {
    match (outcome, status) {
        (Outcome::Rejected(error), _) => Some(Cow::Borrowed(error)),
        (Outcome::Unknown, Some(status)) if status.is_server_error() => {
            let (code, message) = (status.as_str().into(), String::new());
            let (class, status) = (ErrorClass::Other, status.as_u16());
            Some(Cow::Owned(CloudError { class, status, code, message }))
        }
        _ => None,
    }
}
