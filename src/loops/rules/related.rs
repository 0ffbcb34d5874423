//! What the records of other resources say that bears on a write.

use super::activity::Activity;
use super::{ClientListing, IndirectWrites, ResourceHistory};
use crate::model::{Intent, Kind, Reach, Time, Write};

#[derive(Clone, Debug, Default)]
pub struct Related {
    pub listed: Vec<ClientListing>,
    /// Until when a write to a relative, or a loss of records, may have changed what the write sets.
    pub(super) disturbed_until: Time,
    /// The same, without the writes that were rejected.
    pub(super) landed_at: Time,
    /// When something below the write's target was last deleted.
    pub(super) removed_at: Time,
    pub(super) ancestor_changed_at: Time,
    pub(super) ancestor_deleted_at: Time,
}

impl Related {
    pub fn add_loss(&mut self, forgotten_at: Time) {
        self.disturbed_until = self.disturbed_until.max(forgotten_at);
        self.landed_at = self.landed_at.max(forgotten_at);
    }

    pub fn add_own_indirect(&mut self, indirect: &IndirectWrites, whole: &Write, intent: &Intent) {
        self.add_inherited_indirect(indirect, whole);
        self.add(indirect.below(whole.fingerprint, intent.reach));
        self.removed_at = indirect.removed_at();
    }

    pub fn add_inherited_indirect(&mut self, indirect: &IndirectWrites, whole: &Write) {
        self.add(indirect.linked(whole.fingerprint));
    }

    pub fn add_ancestor(&mut self, ancestor: &ResourceHistory, whole: &Write, intent: &Intent) {
        self.add_linked(ancestor, whole, intent);
        self.ancestor_changed_at = self.ancestor_changed_at.max(ancestor.changed_at);
        let deletes = ancestor.writes.iter().filter(|write| write.kind == Kind::Delete);
        self.ancestor_deleted_at =
            deletes.map(|write| write.accepted_at).fold(self.ancestor_deleted_at, Time::max);
    }

    pub fn add_linked(&mut self, linked: &ResourceHistory, whole: &Write, intent: &Intent) {
        self.add(linked.activity(|write| {
            // Its descendants came into being with it or after it.
            !write.has_created_resource()
                && (write.spreads || intent.reach == Reach::Everything)
                && whole.intents.iter().all(|member| member.fingerprint != write.fingerprint)
        }));
    }

    fn add(&mut self, activity: Activity) {
        self.disturbed_until = self.disturbed_until.max(activity.until());
        self.landed_at = self.landed_at.max(activity.landed());
    }
}
