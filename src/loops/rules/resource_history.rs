//! All that is remembered of one resource.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Attempt;
use super::activity::Activity;
use super::creation::Creation;
use super::reads::LatestRead;
use super::revisions::Revisions;
use super::view_history::ViewHistory;
use super::write_history::WriteHistory;
use crate::model::{Assignment, Digest, FieldPath, State, Time};

/// How long a resource is watched after a write. A fight may take a day to come round.
pub const WATCH: Duration = Duration::from_secs(36 * 3600);
/// A write with no known target has a record to itself, and most are never seen again.
const WATCH_WITHOUT_TARGET: Duration = Duration::from_secs(2 * 3600);
/// How often the scopes that list the resource are told that it is still watched.
const RENEWAL: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceHistory {
    #[serde(rename = "tracks")]
    pub(super) writes: Vec<WriteHistory>,
    /// The writes whose histories were dropped. They count as rivals of every other.
    pub(super) dropped: Activity,
    #[serde(rename = "sights")]
    pub(super) views: Vec<ViewHistory>,
    #[serde(rename = "readings")]
    pub(super) reads: Vec<LatestRead>,
    /// When a digest last changed in any view.
    pub(super) changed_at: Time,
    /// When a settled state last differed from the settled one before it.
    pub(super) shifted_at: Time,
    /// When it last did so with no write of ours to explain it.
    pub(super) drifted_at: Time,
    /// When a read last showed the resource settled after one that had shown it busy.
    pub(super) settled_again_at: Time,
    /// When a read last found that the resource had gone.
    pub(super) vanished_at: Time,
    /// The reads and polls that have reached the cloud since the latest write of any kind.
    pub(super) calls_since_write: u32,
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
    /// An output field that the write moves, which shows that it does work.
    pub side_effect: Option<FieldPath>,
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

    /// Has the resource's reads inspected, since a proof on one of its children depends on them.
    pub fn watch(&mut self, now: Time) {
        self.expires_at = self.expires_at.max(now + WATCH);
    }

    pub fn weight(&self) -> usize {
        let creation = self.creation.iter().map(|creation| {
            weight_of(&creation.sets) + creation.unasked.as_deref().map_or(0, size_of_val)
        });
        let revisions = self.revisions.iter().map(|revisions| weight_of(&revisions.previous));
        let parts = (self.writes.iter().map(WriteHistory::weight))
            .chain(self.views.iter().map(ViewHistory::weight))
            .chain(self.reads.iter().map(LatestRead::weight));
        size_of::<Self>() + parts.chain(creation).chain(revisions).sum::<usize>()
    }

    /// Drops the trees of values, and says whether there were any. The next read and write bring
    /// them back, and a write is forwarded until then.
    pub fn shed(&mut self) -> bool {
        let writes = self.writes.iter_mut().map(WriteHistory::shed);
        writes.chain(self.views.iter_mut().map(ViewHistory::shed)).fold(false, |any, one| any | one)
    }

    pub fn recorded(&self, attempt: &Attempt<'_>) -> Recorded {
        // What a revision holds may be in another read than the latest.
        let shows_content = |view: &&ViewHistory| {
            let mut content =
                attempt.intent.sets.iter().filter(|_| attempt.intent.revision.is_some());
            let tree = view.state.as_ref().map(|state| &state.tree);
            tree.is_some_and(|tree| content.any(|set| tree.at(set.field.steps()).is_written()))
        };
        let view = self.views.iter().filter(shows_content).max_by_key(|view| view.read_at);
        let view = view.or_else(|| self.view_for(&attempt.call.client.name));
        let write = self.write(attempt.intent.fingerprint);
        let opponent = write.and_then(|write| write.fight.as_ref()?.opponent.fingerprint());
        let other = match (opponent.and_then(|theirs| self.write(theirs)), &self.revisions) {
            (Some(theirs), _) => theirs.sets.to_vec(),
            (None, Some(revisions)) => revisions.previous.clone(),
            (None, None) => Vec::new(),
        };
        Recorded {
            state: view.and_then(|view| view.state.clone()),
            respelled: view.and_then(|view| view.respelled.clone()),
            moving: view.map(|view| view.moving.clone()).unwrap_or_default(),
            side_effect: view.and_then(|view| Some(view.side_effects.as_ref()?.latest.clone()?.1)),
            created: self.creation.iter().flat_map(|creation| creation.sets.clone()).collect(),
            unasked: self.creation.as_ref().and_then(|creation| creation.unasked.clone()),
            other,
        }
    }

    pub(super) fn write(&self, fingerprint: Digest) -> Option<&WriteHistory> {
        self.writes.iter().find(|write| write.fingerprint == fingerprint)
    }

    pub(super) fn write_mut(&mut self, fingerprint: Digest) -> Option<&mut WriteHistory> {
        self.writes.iter_mut().find(|write| write.fingerprint == fingerprint)
    }

    /// The dropped writes and those that `counts` picks, taken as one.
    pub(super) fn activity(&self, counts: impl Fn(&WriteHistory) -> bool) -> Activity {
        let mut all = self.dropped;
        self.writes.iter().filter(|write| counts(write)).for_each(|one| all.absorb(one.activity));
        all
    }

    /// Keeps the resource watched, and says whether its scopes are due to be told.
    pub(super) fn renew(&mut self, attempt: &Attempt<'_>) -> bool {
        let Attempt { intent, now, .. } = *attempt;
        let has_no_target = intent.target.is_whole_service() && self.writes.is_empty();
        self.expires_at = now + if has_no_target { WATCH_WITHOUT_TARGET } else { WATCH };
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
