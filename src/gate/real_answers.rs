//! Remembers what the cloud really answered, for made-up answers and for echoes.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smol_str::SmolStr;

use super::pipeline::ActiveCall;
use crate::dialect::{
    Answer, Decoded, InspectedAnswer, KeptState, MadeUp, MadeUpId, RealAnswer, SavedAnswer,
};
use crate::loops::rules::WATCH;
use crate::model::{
    BoundedCache, Digest, ErrorClass, IncidentId, OperationStatus, Outcome, Progress, Reason,
    ResourceId, Time, Write,
};
use crate::store::Record;

const MIB: u64 = 1 << 20;
/// A larger answer is not kept, so its write is forwarded.
const LARGEST_KEPT: usize = 256 << 10;
/// Saving an answer means parsing it, so a hot loop's answer is saved only this often.
const SAVE_EVERY: Duration = Duration::from_secs(1);

/// Everything here is by client. It may hold secrets, so it never leaves memory, and goes only to
/// the client that was given it.
pub(super) struct RealAnswers {
    pub states: BoundedCache<(SmolStr, ResourceId), Arc<KeptState>>,
    pub successes: BoundedCache<(SmolStr, Digest), Arc<RealAnswer>>,
    /// Each with the credential of the call that got it.
    pub errors: BoundedCache<(SmolStr, Digest), (Arc<RealAnswer>, Digest)>,
    /// The writes whose real operations are under way, by the operation's id.
    running: BoundedCache<(SmolStr, SmolStr), Arc<Decoded>>,
    /// The JSON of the operations that were made up lately.
    pub made_up_operations: BoundedCache<(SmolStr, MadeUpId), Bytes>,
}

impl Default for RealAnswers {
    fn default() -> Self {
        Self {
            states: BoundedCache::new(16 * MIB),
            successes: BoundedCache::new(24 * MIB),
            errors: BoundedCache::new(8 * MIB),
            running: BoundedCache::new(4 * MIB),
            made_up_operations: BoundedCache::new(MIB),
        }
    }
}

/// The answer to a write that has come again, for later runs and for other replicas.
#[derive(Clone, Default, Serialize, Deserialize)]
struct SavedSuccess {
    answer: SavedAnswer,
    expires_at: Time,
}

impl Record for SavedSuccess {
    const TABLE: &'static str = "answers";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        size_of::<Time>() + self.answer.weight()
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.expires_at)
    }
}

impl ActiveCall {
    pub(super) fn last_success(
        &self,
        write: &Write,
        state: Option<&KeptState>,
    ) -> Option<Arc<RealAnswer>> {
        let key = (self.call.client.name.clone(), write.fingerprint);
        self.gate.real_answers.successes.get(&key).or_else(|| {
            let restore =
                |saved: Option<&SavedSuccess>| saved?.answer.restore(state.map(|it| &it.text[..]));
            self.gate.services.store.peek(&self.saved_id(write), restore).ok()?.map(Arc::new)
        })
    }

    pub(super) async fn save_success_if_due(&self, write: &Write) {
        let (id, due) = (self.saved_id(write), self.now() + (WATCH - SAVE_EVERY));
        let is_recent = |saved: Option<&SavedSuccess>| saved.is_some_and(|it| it.expires_at > due);
        if !self.gate.services.store.peek(&id, is_recent).unwrap_or(false) {
            Box::pin(self.save_success(&id, &self.decoded)).await;
        }
    }

    /// Saves what is safe of the last answer to a repeated write, or removes what is now out of date.
    async fn save_success(&self, id: &str, decoded: &Decoded) {
        let Some(write) = decoded.write().filter(|write| write.is_declarative()) else { return };
        let (services, now) = (&self.gate.services, self.now());
        let real = self
            .gate
            .real_answers
            .successes
            .get(&(self.call.client.name.clone(), write.fingerprint));
        let answer = real.and_then(|real| {
            let id = MadeUpId::new(&services.key, now, &IncidentId(SmolStr::default()));
            let state = self.latest_read(write);
            decoded.save_answer(&MadeUp { now, id, real: &real, state: state.as_deref() })
        });
        // The store counts its own errors, and a missing answer only forwards a write.
        if let Some(answer) = answer {
            let saved = SavedSuccess { answer, expires_at: now + WATCH };
            services.store.update(id, |it: &mut SavedSuccess| it.clone_from(&saved)).await.ok();
        } else if services.store.contains::<SavedSuccess>(id) {
            services.store.remove::<SavedSuccess>(id).await.ok();
        }
    }

    fn saved_id(&self, write: &Write) -> String {
        format!("{}/{}", write.fingerprint, self.call.client.name)
    }

    pub(super) fn keep_states(&self, answer: &InspectedAnswer) {
        for (id, state) in &answer.kept {
            let key = (self.call.client.name.clone(), id.clone());
            self.gate.real_answers.states.insert(key, Arc::clone(state), state.text.len());
        }
    }

    pub(super) fn latest_read(&self, write: &Write) -> Option<Arc<KeptState>> {
        let target = write.intents.first()?.target.id.clone();
        self.gate.real_answers.states.get(&(self.call.client.name.clone(), target))
    }

    /// Keeps the answer to a write if it may be needed again. Returns it if the write is done.
    pub(super) fn keep_answer(
        &self,
        write: &Write,
        answer: &Answer<'_>,
        outcome: &Outcome,
        reason: Reason,
    ) -> Option<Arc<RealAnswer>> {
        let (kept, client) = (&self.gate.real_answers, &self.call.client.name);
        let key = (client.clone(), write.fingerprint);
        let copy = || {
            answer.body.filter(|body| body.len() <= LARGEST_KEPT)?;
            RealAnswer::new(answer).map(Arc::new)
        };
        let is_needed = || self.gate.loops.wants_answer_kept(&self.context(), reason);
        match outcome {
            Outcome::Accepted(operation) if write.is_declarative() => {
                let progress = operation.as_ref().map_or(Progress::Succeeded, |it| it.progress);
                let Some(real) = (progress != Progress::Failed && is_needed()).then(copy).flatten()
                else {
                    kept.successes.remove(&key);
                    return None;
                };
                kept.successes.insert(key, Arc::clone(&real), real.weight());
                if let (Some(operation), Progress::Running) = (operation, progress) {
                    let key = (client.clone(), operation.id.clone());
                    kept.running.insert(key, Arc::clone(&self.decoded), self.decoded.weight());
                }
                (progress == Progress::Succeeded).then_some(real)
            }
            Outcome::Rejected(error) if error.class == ErrorClass::Invalid => {
                let real = copy()?;
                let weight = real.weight();
                kept.errors.insert(key, (real, self.call.credential), weight);
                None
            }
            _ => None,
        }
    }

    /// This call has polled a real operation. If it has ended, its result is kept with its write.
    pub(super) async fn keep_result(&self, operation: &OperationStatus, answer: &Answer<'_>) {
        if operation.progress == Progress::Running {
            return;
        }
        let (kept, client) = (&self.gate.real_answers, &self.call.client.name);
        let Some(decoded) = kept.running.remove(&(client.clone(), operation.id.clone())) else {
            return;
        };
        let Some(write) = decoded.write() else { return };
        let key = (client.clone(), write.fingerprint);
        let is_usable = operation.progress == Progress::Succeeded
            && answer.body.is_some_and(|body| body.len() <= LARGEST_KEPT);
        let result = is_usable.then(|| self.decoded.protocol.members(answer).ok()).flatten();
        let real = kept.successes.remove(&key).zip(result.as_ref());
        if let Some((real, result)) = real {
            let real = RealAnswer {
                finished: Some(result.to_string().into()),
                ..RealAnswer::clone(&real)
            };
            let weight = real.weight();
            kept.successes.insert(key, Arc::new(real), weight);
        }
        self.report_echo(&decoded, || result).await;
        let id = self.saved_id(write);
        if self.gate.services.store.contains::<SavedSuccess>(&id) {
            self.save_success(&id, &decoded).await;
        }
    }

    /// Tells the loops what the answer to a repeated write shows of its target.
    pub(super) async fn report_echo(
        &self,
        decoded: &Decoded,
        answer: impl FnOnce() -> Option<Value>,
    ) {
        let Some(write) = decoded.write().filter(|write| self.gate.loops.wants_echo(write)) else {
            return;
        };
        let echo = self
            .latest_read(write)
            .and_then(|read| decoded.echo(&self.gate.services.key, &answer()?, &read));
        if let Some(echo) = echo {
            self.gate.loops.echoed(write, &echo).await;
        }
    }
}
