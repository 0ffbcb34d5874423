//! One resource's record.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Attempt;
use super::activity::Activity;
use super::backoff::Revisions;
use super::creation::Creation;
use super::reads::LatestRead;
use super::view_history::ViewHistory;
use super::write_history::WriteHistory;
use crate::model::{Assignment, Digest, FieldPath, State, Time};

/// How long a resource is watched after a write. A fight may take a day to come round.
pub const WATCH: Duration = Duration::from_secs(36 * 3600);
/// A write with no known target has a record to itself, and most are never seen again.
const WATCH_OF_A_STRAY: Duration = Duration::from_secs(2 * 3600);
/// How often the scopes that list the resource are told that it is still watched.
const RENEWAL: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceHistory {
    pub(super) tracks: Vec<WriteHistory>,
    /// The writes whose tracks were dropped. They count as rivals of every other.
    pub(super) dropped: Activity,
    pub(super) sights: Vec<ViewHistory>,
    pub(super) readings: Vec<LatestRead>,
    /// When a digest last changed in any view.
    pub(super) changed_at: Time,
    /// When a settled state last differed from the settled one before it.
    pub(super) shifted_at: Time,
    /// When it last did so with no write of ours to explain it.
    pub(super) drifted_at: Time,
    /// Reads, writes and polls that reached the cloud. It wraps.
    pub(super) calls: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) creation: Option<Box<Creation>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) revisions: Option<Box<Revisions>>,
    pub(super) renewed_at: Time,
    pub(super) expires_at: Time,
}

/// What a diagnosis has to go on, beside the write itself.
#[derive(Clone, Debug, Default)]
pub struct Recorded {
    pub state: Option<Arc<State>>,
    /// An earlier read of the same state that was spelled differently.
    pub respelled: Option<Arc<State>>,
    /// Bookkeeping that was seen to move while the state stood still.
    pub moving: Vec<FieldPath>,
    pub created: Vec<Assignment>,
    /// The state's members that the create did not set, if it was seen.
    pub unasked: Option<Vec<SmolStr>>,
    /// What the other side of a fight sets, or what the previous revision did.
    pub other: Vec<Assignment>,
}

impl ResourceHistory {
    pub fn expires_at(&self) -> Time {
        self.expires_at
    }

    pub fn weight(&self) -> usize {
        let creation = self.creation.iter().map(|creation| {
            weight_of(&creation.sets) + creation.unasked.as_deref().map_or(0, size_of_val)
        });
        let revisions = self.revisions.iter().map(|revisions| weight_of(&revisions.previous));
        let parts = (self.tracks.iter().map(WriteHistory::weight))
            .chain(self.sights.iter().map(ViewHistory::weight))
            .chain(self.readings.iter().map(LatestRead::weight));
        size_of::<Self>() + parts.chain(creation).chain(revisions).sum::<usize>()
    }

    /// Drops the trees of values, and says whether there were any. The next read and write bring
    /// them back, and a write is forwarded until then.
    pub fn shed(&mut self) -> bool {
        let tracks = self.tracks.iter_mut().map(WriteHistory::shed);
        tracks
            .chain(self.sights.iter_mut().map(ViewHistory::shed))
            .fold(false, |any, one| any | one)
    }

    pub fn recorded(&self, attempt: &Attempt<'_>) -> Recorded {
        let sight = self.view_for(&attempt.call.client.name);
        let track = self.track(attempt.intent.fingerprint);
        let opponent = track.and_then(|track| track.contest.as_ref()?.opponent.fingerprint());
        let other = match (opponent.and_then(|theirs| self.track(theirs)), &self.revisions) {
            (Some(theirs), _) => theirs.sets.clone(),
            (None, Some(revisions)) => revisions.previous.clone(),
            (None, None) => Vec::new(),
        };
        Recorded {
            state: sight.and_then(|sight| sight.state.clone()),
            respelled: sight.and_then(|sight| sight.respelled.clone()),
            moving: sight.map(|sight| sight.moving.clone()).unwrap_or_default(),
            created: self.creation.iter().flat_map(|creation| creation.sets.clone()).collect(),
            unasked: self.creation.as_ref().and_then(|creation| creation.unasked.clone()),
            other,
        }
    }

    pub(super) fn track(&self, fingerprint: Digest) -> Option<&WriteHistory> {
        self.tracks.iter().find(|track| track.fingerprint == fingerprint)
    }

    pub(super) fn track_mut(&mut self, fingerprint: Digest) -> Option<&mut WriteHistory> {
        self.tracks.iter_mut().find(|track| track.fingerprint == fingerprint)
    }

    /// The dropped writes and those of the tracks that `counts` picks, as one.
    pub(super) fn activity(&self, counts: impl Fn(&WriteHistory) -> bool) -> Activity {
        let mut all = self.dropped;
        self.tracks.iter().filter(|track| counts(track)).for_each(|one| all.absorb(one.activity));
        all
    }

    /// Keeps the resource watched, and says whether its scopes are due to be told.
    pub(super) fn renew(&mut self, attempt: &Attempt<'_>) -> bool {
        let Attempt { intent, now, .. } = *attempt;
        let stray = intent.target.is_whole_service() && self.tracks.is_empty();
        self.expires_at = now + if stray { WATCH_OF_A_STRAY } else { WATCH };
        let due = now.since(self.renewed_at) >= RENEWAL;
        if due {
            self.renewed_at = now;
        }
        due
    }
}

pub(super) fn weight_of(sets: &[Assignment]) -> usize {
    let heap = |set: &Assignment| {
        set.value.weight() + size_of_val(set.field.steps()) + size_of_val(set.sent_as.steps())
    };
    size_of_val(sets) + sets.iter().map(heap).sum::<usize>()
}
