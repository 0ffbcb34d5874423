//! What reads do to a record.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::record::{Creation, WATCH};
use super::{Ledger, admit};
use crate::model::{Call, Digest, FieldPath, Health, Node, ResourceId, Sighting, State, Time};

const MOST_VIEWS: usize = 6;
const MOST_CLIENTS: usize = 16;
const MOST_MOVING: usize = 16;
/// A read that has been spent on this many fingerprints licenses no more.
const MOST_SPENT: usize = 32;

/// The resource as one view shows it, to any client.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Sight {
    pub view: Digest,
    pub digest: Digest,
    /// When the first read with this digest ended.
    pub since: Time,
    read_at: Time,
    /// When the latest settled read began, and its digest.
    pub settled_at: Time,
    settled: Digest,
    bookkeeping: Vec<Digest>,
    /// Kept only where a write has come again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Arc<State>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub respelled: Option<Arc<State>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moving: Vec<FieldPath>,
}

/// One client's latest read of the resource.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Reading {
    pub client: SmolStr,
    pub signed_in: bool,
    pub credential: Digest,
    pub began: Time,
    pub ended: Time,
    pub shown: Option<Shown>,
    pub listed_in: Option<ResourceId>,
    /// The fingerprints that have been sent since.
    pub spent: Vec<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Shown {
    pub view: Digest,
    pub digest: Digest,
    pub health: Health,
    pub tokens: Vec<Digest>,
}

impl Ledger {
    /// A read that began at `began` has shown the resource.
    pub fn observe(&mut self, call: &Call, sighting: &Sighting, began: Time, now: Time) {
        let state = &sighting.state;
        let shown = Shown {
            view: state.view.id,
            digest: state.digest,
            health: state.health,
            tokens: state.tokens.clone(),
        };
        self.note_reading(call, Some(shown), sighting.listed_in.clone(), began, now);

        let index = self.sights.iter().position(|sight| sight.view == state.view.id);
        let changed = index.is_some_and(|index| self.sights[index].digest != state.digest);
        if changed {
            self.drop_proofs(now);
        }
        for track in &mut self.tracks {
            track.follow(state, changed);
        }
        if let Some(creation) = &mut self.creation {
            creation.compare(state);
        }

        let written_until = self.activity(|_| true).landed();
        let looping = self.tracks.iter().any(|track| !track.sets.is_empty());
        let index = index.unwrap_or_else(|| {
            let sight = Sight { view: state.view.id, ..Sight::default() };
            admit(&mut self.sights, MOST_VIEWS, sight, |sight| sight.read_at);
            self.sights.len() - 1
        });
        let sight = &mut self.sights[index];
        let explained = written_until >= sight.settled_at;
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
        self.note_reading(call, None, None, began, now);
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

    fn note_reading(
        &mut self,
        call: &Call,
        shown: Option<Shown>,
        listed_in: Option<ResourceId>,
        began: Time,
        now: Time,
    ) {
        self.calls = self.calls.wrapping_add(1);
        // A pool is watched from its first read, so that its first write can be confirmed.
        if self.expires_at == Time::default() {
            self.expires_at = now + WATCH;
        }
        let reading = Reading {
            client: call.client.name.clone(),
            signed_in: call.client.signed_in,
            credential: call.credential,
            began,
            ended: now,
            shown,
            listed_in,
            spent: Vec::new(),
        };
        match self.reading_mut(&call.client.name) {
            None => drop(admit(&mut self.readings, MOST_CLIENTS, reading, |r| r.ended)),
            Some(latest) if latest.began <= began => *latest = reading,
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

    pub(super) fn reading(&self, client: &str) -> Option<&Reading> {
        self.readings.iter().find(|reading| reading.client == client)
    }

    fn reading_mut(&mut self, client: &str) -> Option<&mut Reading> {
        self.readings.iter_mut().find(|reading| reading.client == client)
    }

    /// The view of the client's latest read, else the one that anybody read last.
    pub(super) fn sight_for(&self, client: &str) -> Option<&Sight> {
        let shown = self.reading(client).and_then(|reading| reading.shown.as_ref());
        let own = shown.and_then(|shown| self.sights.iter().find(|sight| sight.view == shown.view));
        own.or_else(|| self.sights.iter().max_by_key(|sight| sight.read_at))
    }
}

impl Sight {
    /// Says whether the settled state, and whether its bookkeeping, differ from last time.
    fn update(&mut self, state: &Arc<State>, keep: bool, began: Time, now: Time) -> (bool, bool) {
        self.read_at = now;
        if self.digest != state.digest {
            (self.digest, self.since) = (state.digest, now);
            (self.state, self.respelled) = (None, None);
        }
        let before = std::mem::replace(&mut self.state, keep.then(|| Arc::clone(state)));
        if let Some(before) = before.filter(|kept| kept.tree.spelling != state.tree.spelling) {
            self.respelled = Some(before);
        }
        if state.health != Health::Settled {
            return (false, false);
        }
        let first = self.settled == Digest::ABSENT;
        let shifted = !first && self.settled != state.digest;
        self.settled = state.digest;
        self.settled_at = self.settled_at.max(began);

        let values = || state.bookkeeping.iter().map(|(_, value)| *value);
        if values().eq(self.bookkeeping.iter().copied()) {
            return (shifted, false);
        }
        let earlier = std::mem::replace(&mut self.bookkeeping, values().collect());
        if !first && !shifted {
            let pairs = state.bookkeeping.iter().zip(earlier);
            let moved = pairs.filter(|((_, value), earlier)| value != earlier);
            self.moving = moved.map(|((path, _), _)| path.clone()).take(MOST_MOVING).collect();
        }
        (shifted, !first)
    }

    pub fn weight(&self) -> usize {
        let kept = self.state.iter().chain(&self.respelled);
        size_of::<Self>()
            + size_of_val(&self.bookkeeping[..])
            + 3 * size_of_val(&self.moving[..])
            + kept.map(|state| size_of::<State>() + state.tree.weight()).sum::<usize>()
    }
}

impl Reading {
    pub fn weight(&self) -> usize {
        let tokens = self.shown.as_ref().map_or(0, |shown| size_of_val(&shown.tokens[..]));
        let scope = self.listed_in.as_ref().map_or(0, |scope| scope.as_str().len());
        size_of::<Self>() + size_of_val(&self.spent[..]) + tokens + scope
    }
}

impl Creation {
    fn compare(&mut self, state: &State) {
        let ready = !self.compared && state.health == Health::Settled;
        if ready && self.sets.iter().all(|set| state.covers(set, &state.view.version)) {
            self.compared = true;
            self.sets.retain_mut(|set| prune(&mut set.value, state.tree.at(set.field.steps())));
            self.sets.shrink_to_fit();
        }
    }
}

/// Drops the members that the read spells alike, and says whether anything differs.
fn prune(sent: &mut Node, read: &Node) -> bool {
    let is_list = sent.children.first().is_some_and(|(name, _)| name.starts_with('['));
    if sent.spelling == read.spelling || sent.children.is_empty() || is_list {
        return sent.spelling != read.spelling;
    }
    sent.children.retain_mut(|(name, member)| prune(member, read.child(name)));
    sent.children.shrink_to_fit();
    !sent.children.is_empty() || sent.respelled.is_some()
}
