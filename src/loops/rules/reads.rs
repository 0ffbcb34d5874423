//! What reads do to a record.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::resource_history::WATCH;
use super::view_history::ViewHistory;
use super::write_history::WriteHistory;
use super::{Attempt, ResourceHistory, admit};
use crate::model::{Call, Digest, Health, ObservedResource, ResourceId, Time};

const MOST_VIEWS: usize = 6;
const MOST_CLIENTS: usize = 16;
/// A read that has been spent on this many fingerprints licenses no more.
const MOST_SPENT: usize = 32;

/// One client's latest read of the resource.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LatestRead {
    pub client: SmolStr,
    pub signed_in: bool,
    pub credential: Digest,
    pub began: Time,
    pub ended: Time,
    /// The cloud took the credential: it showed the resource, or said that there is none.
    pub honoured: bool,
    pub shown: Option<StateSummary>,
    pub listed_in: Option<ResourceId>,
    /// The fingerprints that have been sent since.
    pub spent: Vec<Digest>,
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
    pub fn observe(&mut self, call: &Call, observed: &ObservedResource, began: Time, now: Time) {
        let state = &observed.state;
        let shown = StateSummary {
            view: state.view.id,
            digest: state.digest,
            health: state.health,
            tokens: state.tokens.clone(),
        };
        let (shown, listed_in) = (Some(shown), observed.listed_in.clone());
        self.note_reading(LatestRead {
            shown,
            listed_in,
            ..LatestRead::new(call, true, began, now)
        });

        let index = self.sights.iter().position(|sight| sight.view == state.view.id);
        let changed = index.is_some_and(|index| self.sights[index].digest != state.digest);
        if changed {
            self.drop_proofs(now);
        }
        let latest = self.sights.iter().max_by_key(|sight| sight.read_at);
        let news = changed || latest.is_none_or(|latest| latest.view != state.view.id);
        for track in self.tracks.iter_mut().filter(|track| track.trend.may_learn(news)) {
            track.follow(state, changed);
        }
        if let Some(creation) = &mut self.creation {
            creation.compare(state);
        }

        let written_until = self.activity(|_| true).landed();
        let looping = self.tracks.iter().any(WriteHistory::has_recurred);
        let index = index.unwrap_or_else(|| {
            admit(&mut self.sights, MOST_VIEWS, ViewHistory::new(state.view.id), |sight| {
                sight.read_at
            });
            self.sights.len() - 1
        });
        let sight = &mut self.sights[index];
        let explained = written_until >= sight.settled_at;
        if explained {
            let written = || self.tracks.iter().flat_map(|track| &track.fields);
            sight.note_moves(state, |moved| written().any(|field| field.path == *moved));
        }
        let (shifted, renewed) = sight.update(state, looping, began, now);
        if shifted {
            self.shifted_at = now;
        }
        if (shifted || renewed) && !explained {
            self.drifted_at = now;
        }
    }

    /// A read that asked for the resource has not shown it.
    pub fn miss(&mut self, call: &Call, gone: bool, began: Time, now: Time) {
        self.note_reading(LatestRead::new(call, gone, began, now));
        if gone && !self.sights.is_empty() {
            self.sights.clear();
            self.drop_proofs(now);
            (self.shifted_at, self.drifted_at) = (now, now);
            self.tracks.iter_mut().for_each(|track| track.vanish());
        }
    }

    fn drop_proofs(&mut self, now: Time) {
        self.changed_at = now;
        self.tracks.iter_mut().for_each(|track| track.drop_proof());
    }

    fn note_reading(&mut self, reading: LatestRead) {
        self.calls = self.calls.wrapping_add(1);
        // A pool is watched from its first read, so that its first write can be confirmed.
        if self.expires_at == Time::default() {
            self.expires_at = reading.ended + WATCH;
        }
        match self.reading_mut(&reading.client) {
            None => drop(admit(&mut self.readings, MOST_CLIENTS, reading, |r| r.ended)),
            Some(latest) if latest.began <= reading.began => *latest = reading,
            // It overtook this one, and the client may act on either.
            Some(latest) if latest.shown != reading.shown => latest.shown = None,
            Some(_) => {}
        }
    }

    /// Uses up the client's read for this fingerprint.
    pub(super) fn spend_reading(&mut self, client: &str, fingerprint: Digest) {
        let Some(reading) = self.reading_mut(client) else { return };
        if reading.spent.len() >= MOST_SPENT {
            reading.shown = None;
        } else if !reading.spent.contains(&fingerprint) {
            reading.spent.reserve_exact(1);
            reading.spent.push(fingerprint);
        }
    }

    /// Whether the cloud has just let the call's credential read the resource.
    pub(super) fn has_honoured(&self, attempt: &Attempt<'_>) -> bool {
        let Attempt { call, policy, now, .. } = *attempt;
        self.reading(&call.client.name).is_some_and(|reading| {
            reading.honoured
                && reading.credential == call.credential
                && now.since(reading.began) <= policy.fresh_read
        })
    }

    pub(super) fn reading(&self, client: &str) -> Option<&LatestRead> {
        self.readings.iter().find(|reading| reading.client == client)
    }

    fn reading_mut(&mut self, client: &str) -> Option<&mut LatestRead> {
        self.readings.iter_mut().find(|reading| reading.client == client)
    }

    /// The view of the client's latest read, else the one that anybody read last.
    pub(super) fn view_for(&self, client: &str) -> Option<&ViewHistory> {
        let shown = self.reading(client).and_then(|reading| reading.shown.as_ref());
        let own = shown.and_then(|shown| self.sights.iter().find(|sight| sight.view == shown.view));
        own.or_else(|| self.sights.iter().max_by_key(|sight| sight.read_at))
    }
}

impl LatestRead {
    fn new(call: &Call, honoured: bool, began: Time, ended: Time) -> Self {
        Self {
            client: call.client.name.clone(),
            signed_in: call.client.signed_in,
            credential: call.credential,
            began,
            ended,
            honoured,
            shown: None,
            listed_in: None,
            spent: Vec::new(),
        }
    }

    pub fn weight(&self) -> usize {
        let tokens = self.shown.as_ref().map_or(0, |shown| size_of_val(&shown.tokens[..]));
        let scope = self.listed_in.as_ref().map_or(0, |scope| scope.as_str().len());
        size_of::<Self>() + size_of_val(&self.spent[..]) + tokens + scope
    }
}
