//! Tells a resource that keeps being replaced from one that is made, used and destroyed on purpose.
//!
//! A test job sends the same creates, updates and deletes in each run, and none of them is a loop.

use std::time::Duration;

use super::write_history::WriteHistory;
use super::{Attempt, Related, ResourceHistory};
use crate::model::{Kind, Time};

/// A controller that replaces a resource creates it within this time of the end of its delete.
const LONGEST_REPLACEMENT_GAP: Duration = Duration::from_secs(10);

impl ResourceHistory {
    /// Whether the resource that this write was last sent to has since been destroyed on purpose.
    pub(super) fn is_new_life(&self, attempt: &Attempt<'_>, related: &Related) -> bool {
        let Some(ours) = self.write(attempt.intent.fingerprint) else { return false };
        let accepted = ours.accepted_at;
        if accepted == Time::default() {
            return false;
        }
        let later = || self.writes.iter().filter(|other| other.accepted_at > accepted);
        if related.ancestor_deleted_at > accepted {
            return true;
        }
        if ours.kind == Kind::Delete {
            // If the two do fight, the write that puts the resource back reports it.
            return later().next().is_some() || related.landed_at > accepted;
        }
        if ours.revises {
            return later().any(|other| other.kind == Kind::Create && !other.revises);
        }
        let is_teardown = |deleted: Time, ended: Time| {
            let gap = attempt.now.since(ended);
            gap > LONGEST_REPLACEMENT_GAP || 2 * gap > deleted.since(accepted)
        };
        let is_own_delete =
            |it: &&WriteHistory| it.kind == Kind::Delete && it.client == ours.client;
        match later().filter(is_own_delete).max_by_key(|delete| delete.accepted_at) {
            Some(delete) => {
                is_teardown(delete.accepted_at, delete.activity.landed().max(self.vanished_at))
            }
            // The cloud picks a new id each time, so the delete is in another resource's history.
            None => {
                let removed = related.removed_at;
                ours.kind == Kind::Create && removed > accepted && is_teardown(removed, removed)
            }
        }
    }
}
