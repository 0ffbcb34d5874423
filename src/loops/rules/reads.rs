//! What reads add to the history of a resource.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::resource_history::WATCH;
use super::side_effects::SideEffects;
use super::view_history::ViewHistory;
use super::write_history::WriteHistory;
use super::{Attempt, ResourceHistory, push_bounded};
use crate::model::{Call, Digest, Health, ObservedResource, ResourceId, Time};

const MOST_VIEWS: usize = 6;
const MOST_CLIENTS: usize = 16;
/// A read that this many different writes have relied on is no longer fresh.
const MOST_USES: usize = 32;

/// One client's latest read of the resource.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LatestRead {
    pub client: SmolStr,
    pub signed_in: bool,
    pub credential: Digest,
    pub began: Time,
    pub ended: Time,
    /// The cloud took the credential: it showed the resource, or said that there is none.
    #[serde(rename = "honoured")]
    pub credential_accepted: bool,
    pub shown: Option<StateSummary>,
    pub listed_in: Option<ResourceId>,
    /// The writes that the client has sent since. One read is fresh for each write only once.
    #[serde(rename = "spent")]
    pub used_by: Vec<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StateSummary {
    pub view: Digest,
    pub digest: Digest,
    pub health: Health,
    pub tokens: Vec<Digest>,
}

impl ResourceHistory {
    /// A read that began at `began` has shown the resource.
    pub fn observe(
        &mut self,
        call: &Call,
        observed: &ObservedResource,
        settle: Duration,
        began: Time,
        now: Time,
    ) {
        let state = &observed.state;
        let shown = StateSummary {
            view: state.view.id,
            digest: state.digest,
            health: state.health,
            tokens: state.tokens.clone(),
        };
        let (shown, listed_in) = (Some(shown), observed.listed_in.clone());
        self.note_read(LatestRead { shown, listed_in, ..LatestRead::new(call, true, began, now) });

        let index = self.views.iter().position(|view| view.id == state.view.id);
        let changed = index.is_some_and(|index| self.views[index].digest != state.digest);
        if changed {
            self.drop_proofs(now);
        }
        let latest = self.views.iter().max_by_key(|view| view.read_at);
        let news = changed || latest.is_none_or(|latest| latest.id != state.view.id);
        for write in self.writes.iter_mut().filter(|write| write.trend.may_learn(news)) {
            write.follow(state, changed);
        }
        if let Some(creation) = &mut self.creation {
            creation.compare(state);
        }

        let written_until = self.activity(|_| true).landed();
        // A write whose fields are unknown keeps no values, but is paced once it has come again.
        let is_repeated = |write: &WriteHistory| write.has_recurred() || !write.paces.is_empty();
        let fails_again =
            |write: &WriteHistory| write.failure.as_ref().is_some_and(|it| it.tries > 1);
        let looping = self.writes.iter().any(|write| is_repeated(write) || fails_again(write))
            || self.revisions.as_ref().is_some_and(|run| run.since < run.latest);
        let index = index.unwrap_or_else(|| {
            push_bounded(&mut self.views, MOST_VIEWS, ViewHistory::new(state.view.id), |view| {
                view.read_at
            });
            self.views.len() - 1
        });
        let view = &mut self.views[index];
        if state.health == Health::Settled {
            if view.was_busy {
                self.settled_again_at = now;
            }
            if !self.writes.is_empty() {
                let after_write = written_until + settle > view.settled_at;
                let outputs =
                    view.side_effects.get_or_insert_with(|| SideEffects::new(state).into());
                outputs.observe(state, after_write, now);
            }
        }
        view.was_busy = state.health == Health::Busy;
        let explained = written_until >= view.settled_at;
        if explained {
            let written = || self.writes.iter().flat_map(|write| &write.fields);
            view.note_moves(state, |moved| written().any(|field| field.path == *moved));
        }
        let (shifted, renewed) = view.update(state, looping, began, now);
        if shifted {
            self.shifted_at = now;
        }
        if (shifted || renewed) && !explained {
            self.drifted_at = now;
        }
    }

    /// A read that asked for the resource has not shown it.
    pub fn miss(&mut self, call: &Call, gone: bool, began: Time, now: Time) {
        self.note_read(LatestRead::new(call, gone, began, now));
        if gone && !self.views.is_empty() {
            self.views.clear();
            self.drop_proofs(now);
            (self.shifted_at, self.drifted_at, self.vanished_at) = (now, now, now);
            self.writes.iter_mut().for_each(|write| write.vanish());
        }
    }

    fn drop_proofs(&mut self, now: Time) {
        self.changed_at = now;
        self.writes.iter_mut().for_each(|write| write.drop_proof());
    }

    fn note_read(&mut self, read: LatestRead) {
        // Slowing a loop spares none of another client's reads.
        let mut paces = self.writes.iter().flat_map(|write| &write.paces);
        if paces.any(|pace| pace.client == read.client)
            || self.writes.iter().any(|write| write.client == read.client)
        {
            self.calls_since_write = self.calls_since_write.saturating_add(1);
        }
        if self.expires_at == Time::default() {
            self.expires_at = read.ended + WATCH;
        }
        match self.read_mut(&read.client) {
            None => drop(push_bounded(&mut self.reads, MOST_CLIENTS, read, |r| r.ended)),
            Some(latest) if latest.began <= read.began => *latest = read,
            // It overtook this one, and the client may act on either.
            Some(latest) if latest.shown != read.shown => latest.shown = None,
            Some(_) => {}
        }
    }

    /// Uses up the client's read for this fingerprint.
    pub(super) fn use_read(&mut self, client: &str, fingerprint: Digest) {
        let Some(read) = self.read_mut(client) else { return };
        if read.used_by.len() >= MOST_USES {
            read.shown = None;
        } else if !read.used_by.contains(&fingerprint) {
            read.used_by.reserve_exact(1);
            read.used_by.push(fingerprint);
        }
    }

    /// Whether the cloud has just let the call's credential read the resource.
    pub(super) fn has_accepted_credential(&self, attempt: &Attempt<'_>) -> bool {
        let Attempt { call, policy, now, .. } = *attempt;
        self.read(&call.client.name).is_some_and(|read| {
            read.credential_accepted
                && read.credential == call.credential
                && now.since(read.began) <= policy.fresh_read
        })
    }

    /// Whether the client's latest read showed each token and output value that the write carries.
    pub(super) fn has_read_tokens(&self, attempt: &Attempt<'_>) -> bool {
        let shown = self.read(&attempt.call.client.name).and_then(|read| read.shown.as_ref());
        let is_shown = |token| shown.is_some_and(|shown| shown.tokens.contains(token));
        attempt.intent.tokens.iter().all(is_shown)
    }

    pub(super) fn read(&self, client: &str) -> Option<&LatestRead> {
        self.reads.iter().find(|read| read.client == client)
    }

    fn read_mut(&mut self, client: &str) -> Option<&mut LatestRead> {
        self.reads.iter_mut().find(|read| read.client == client)
    }

    /// The view of the client's latest read, else the one that anybody read last.
    pub(super) fn view_for(&self, client: &str) -> Option<&ViewHistory> {
        let shown = self.read(client).and_then(|read| read.shown.as_ref());
        let own = shown.and_then(|shown| self.views.iter().find(|view| view.id == shown.view));
        own.or_else(|| self.views.iter().max_by_key(|view| view.read_at))
    }
}

impl LatestRead {
    fn new(call: &Call, credential_accepted: bool, began: Time, ended: Time) -> Self {
        Self {
            client: call.client.name.clone(),
            signed_in: call.client.signed_in,
            credential: call.credential,
            began,
            ended,
            credential_accepted,
            shown: None,
            listed_in: None,
            used_by: Vec::new(),
        }
    }

    pub fn weight(&self) -> usize {
        let tokens = self.shown.as_ref().map_or(0, |shown| size_of_val(&shown.tokens[..]));
        let scope = self.listed_in.as_ref().map_or(0, |scope| scope.as_str().len());
        size_of::<Self>() + size_of_val(&self.used_by[..]) + tokens + scope
    }
}
