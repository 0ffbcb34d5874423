//! Notices a write that keeps being undone.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::resource_history::WATCH;
use super::write_history::WriteHistory;
use super::{Attempt, Related, ResourceHistory};
use crate::model::{Coverage, Digest, Kind, State, Time};

/// Restoring a value once is a repair. Doing it twice is a fight.
const ROUNDS_OF_A_FIGHT: u32 = 2;
/// A create this soon after a delete may be putting back what was deleted.
const LONGEST_PAIR: Duration = Duration::from_secs(300);

/// How the fields that a write sets have moved since it was last sent.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Trend {
    /// Hashes of their values: as last read, and as read before that write. Zero is unknown.
    read: u64,
    before: u64,
    followed: bool,
    undone: bool,
    /// A field that no read shows exactly as written has, at any time, moved and moved back.
    wavered: bool,
}

impl Trend {
    /// Whether a read can add to it. One that is not `news` shows what the read before it did.
    pub fn may_learn(&self, news: bool) -> bool {
        !self.undone && (news || !self.followed)
    }

    pub fn restart(&mut self) {
        // Reads were not followed while it was undone.
        let followed = self.followed && !self.undone;
        *self = Self { before: self.read, followed, undone: false, ..*self };
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fight {
    pub opponent: Opponent,
    pub since: Time,
    /// The time that the latest round took.
    pub cycle: Duration,
    #[serde(rename = "swings")]
    rounds: u32,
    /// The forwarding that was last found undone, so that a retry is not another round.
    undone: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Opponent {
    /// Never crosses the proxy.
    Outside,
    Writer {
        client: SmolStr,
        operation: SmolStr,
        fingerprint: Digest,
        /// One of the two removes what the other adds.
        paired: bool,
    },
    /// Deletes what the write creates, under a new id each time.
    Remover,
}

impl Fight {
    fn is_fight(&self) -> bool {
        self.rounds >= ROUNDS_OF_A_FIGHT
    }
}

impl Opponent {
    pub(super) fn fingerprint(&self) -> Option<Digest> {
        match self {
            Self::Writer { fingerprint, .. } => Some(*fingerprint),
            Self::Outside | Self::Remover => None,
        }
    }
}

impl WriteHistory {
    /// A view may leave out members for good, so only another scalar, or a view whose digest has
    /// `changed`, shows a move.
    pub(super) fn follow(&mut self, state: &State, changed: bool) {
        let whole = state.view.coverage == Coverage::Whole;
        let (mut read, mut lost, mut all_match) = (0u64, false, true);
        for field in &mut self.fields {
            let node = state.tree.at(field.path.steps());
            if !whole && node.is_absent() {
                continue;
            }
            let matches = node.meaning == field.meaning;
            let telling = changed || (!node.is_absent() && node.children.is_empty());
            lost |= telling && field.matches && !matches;
            field.seen |= matches;
            field.matches = matches || (field.matches && !telling);
            all_match &= matches;
            read = read.rotate_left(7) ^ u128::from_le_bytes(node.meaning.0) as u64;
        }
        self.trend.followed = true;
        let moved = changed && self.trend.read != 0 && read != self.trend.read;
        // The whole of a resource also moves with members that the write does not send.
        if moved && self.fields.iter().all(|field| !field.path.is_root()) {
            self.repeats = 0;
        }
        // A write that never quite holds is undone when its fields go back to where they were.
        let wavered = moved && !lost && !all_match && read == self.trend.before;
        self.trend.wavered |= wavered;
        self.trend.undone |= lost || wavered;
        if changed || self.trend.read == 0 {
            self.trend.read = read;
        }
    }

    /// Whether somebody keeps reverting part of a value that never holds as a whole.
    pub(super) fn is_partly_reverted(&self) -> bool {
        self.trend.wavered && self.fight.as_deref().is_some_and(Fight::is_fight)
    }

    /// The resource has been found gone.
    pub(super) fn vanish(&mut self) {
        self.repeats = 0;
        self.trend.undone |= self.kind != Kind::Delete;
    }
}

impl ResourceHistory {
    /// Notes whether the write's last forwarding has been undone, and says if that makes a fight.
    pub(super) fn note_round(&mut self, attempt: &Attempt<'_>, related: &Related) -> Option<Fight> {
        let opponent = self.opponent(attempt, related);
        let write = self.write_mut(attempt.intent.fingerprint)?;
        let (sent, now) = (write.sent_at, attempt.now);
        write.fight.take_if(|fight| match opponent {
            // Machines come and go. Only an unbroken run of pairs is a loop.
            None if fight.opponent == Opponent::Remover => true,
            _ => now.since(fight.undone) > 2 * WATCH,
        });
        let opponent = opponent?;
        write.repeats = 0;
        let fight = write.fight.get_or_insert_with(|| {
            let (cycle, undone) = (Duration::ZERO, Time::default());
            Box::new(Fight { opponent: Opponent::Outside, since: sent, cycle, rounds: 0, undone })
        });
        fight.opponent = opponent;
        if fight.undone != write.accepted_at {
            fight.undone = write.accepted_at;
            fight.cycle = now.since(sent);
            fight.rounds = fight.rounds.saturating_add(1);
        }
        fight.is_fight().then(|| Fight::clone(fight))
    }

    fn opponent(&self, attempt: &Attempt<'_>, related: &Related) -> Option<Opponent> {
        let Attempt { call, intent, now, .. } = *attempt;
        let ours = self.write(intent.fingerprint).filter(|ours| ours.accepted_at > Time(0))?;
        let paired = |theirs: &WriteHistory| match (theirs.kind, call.kind) {
            (Kind::Action, Kind::Action) => theirs.operation != call.operation,
            (Kind::Delete, Kind::Delete) => false,
            (theirs, ours) => theirs == Kind::Delete || ours == Kind::Delete,
        };
        let since_ours = self.writes.iter().filter(|theirs| theirs.accepted_at > ours.accepted_at);
        let opposed = since_ours.filter(|theirs| match (theirs.revises, ours.revises) {
            (false, false) => paired(theirs) || theirs.contradicts(intent),
            (true, true) => theirs.contradicts(intent),
            // Clearing away old revisions does not undo the newest.
            _ => false,
        });
        if let Some(theirs) = opposed.max_by_key(|theirs| theirs.accepted_at) {
            let clears = |write: &WriteHistory| {
                !write.fields.is_empty() && write.fields.iter().all(|f| f.meaning == Digest::ABSENT)
            };
            return Some(Opponent::Writer {
                client: theirs.client.clone(),
                operation: theirs.operation.clone(),
                fingerprint: theirs.fingerprint,
                paired: paired(theirs)
                    || (theirs.operation != call.operation && clears(theirs) != clears(ours)),
            });
        }
        let adds = !matches!(call.kind, Kind::Update | Kind::Delete) && !ours.revises;
        if adds && related.removed_at > ours.accepted_at.max(now - LONGEST_PAIR) {
            return Some(Opponent::Remover);
        }
        ours.trend.undone.then_some(Opponent::Outside)
    }
}
