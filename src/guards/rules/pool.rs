//! What is known of one node pool, from the reads and writes that concerned it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::resize::Resizing;
use crate::model::{Description, Digest, IncidentId, Phase, Time};

/// How long a read may still show the state from before a write.
pub(super) const LAG: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Pool {
    /// What the latest read showed.
    pub shown: Option<Description>,
    /// The sizes of its groups.
    pub live: BTreeMap<SmolStr, u64>,
    /// `None` for a pool that was there before noopgate looked.
    pub made: Option<Time>,
    /// The client whose create made it.
    pub made_by: Option<SmolStr>,
    /// Its create has not been seen to finish.
    pub starting: bool,
    /// The pools that were being made along with it. It replaces none of them.
    pub siblings: Vec<SmolStr>,
    pub was_ready: bool,
    pub resized: Option<Resize>,
    pub resizing: Option<Resizing>,
    pub roll: Option<Roll>,
    pub last_update: Option<AcceptedUpdate>,
    /// When its delete was forwarded.
    pub deleted: Option<Time>,
    /// When a read first showed that it is not there.
    pub gone: Option<Time>,
}

/// A size that the pool is known to have been given, which outdates what its groups showed before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Resize {
    pub at: Time,
    pub nodes_per_zone: u64,
}

/// A forwarded write that replaces the pool's nodes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Roll {
    pub began: Time,
    pub answered: bool,
    /// The version that it moves away from.
    pub from: Option<SmolStr>,
}

/// A hot loop repeats one update, and its repeats need not be judged or saved again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AcceptedUpdate {
    pub fingerprint: Digest,
    pub at: Time,
    pub flagged_in: Option<IncidentId>,
}

/// The live size of a part of a pool.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Group {
    pub nodes: u64,
    pub seen: Time,
}

/// `zone/type/name`, which a group's id and a pool's link to it share.
pub fn group_key(link: &str) -> &str {
    link.rmatch_indices('/').nth(2).map_or(link, |(slash, _)| &link[slash + 1..])
}

impl Roll {
    /// Whether the pool's phase now tells if it rolls. A crash leaves a roll unanswered.
    fn has_shown(&self, shown: &Description, now: Time) -> bool {
        let is_behind = shown.phase == Some(Phase::Running)
            && self.from.is_some()
            && self.from == shown.version;
        (self.answered && !is_behind) || now.since(self.began) > LAG
    }
}

impl Pool {
    /// `key` is the end of its id.
    pub fn name<'p>(&'p self, key: &'p str) -> &'p str {
        self.shown.as_ref().and_then(|shown| shown.name.as_deref()).unwrap_or(key)
    }

    pub fn phase(&self) -> Option<Phase> {
        self.shown.as_ref()?.phase
    }

    pub fn version(&self) -> Option<&SmolStr> {
        self.shown.as_ref()?.version.as_ref()
    }

    pub fn vcpus(&self) -> Option<u64> {
        self.shown.as_ref()?.vcpus
    }

    /// It is neither gone nor on its way out.
    pub fn is_staying(&self) -> bool {
        self.deleted.is_none() && self.gone.is_none() && self.phase() != Some(Phase::Leaving)
    }

    pub fn is_ready(&self) -> bool {
        self.is_staying() && self.phase() == Some(Phase::Running)
    }

    pub fn is_rolling(&self) -> bool {
        self.is_staying() && (self.roll.is_some() || self.phase() == Some(Phase::Rolling))
    }

    /// Its live size where a read showed it, else its configured count times its zones.
    pub fn nodes(&self) -> Option<u64> {
        let shown = self.shown.as_ref()?;
        if shown.phase == Some(Phase::Stopped) {
            return Some(0);
        }
        let configured = self.resized.as_ref().map(|resize| resize.nodes_per_zone);
        let per_zone = configured.or(shown.nodes_per_zone);
        let per_zone = per_zone.filter(|nodes| *nodes > 0 || !shown.autoscaled);
        if !self.live.is_empty() {
            let size = |link: &SmolStr| self.live.get(group_key(link)).copied().or(per_zone);
            return shown.groups.iter().try_fold(0, |sum, link| size(link)?.checked_add(sum));
        }
        shown.nodes.or(per_zone.map(|nodes| nodes.saturating_mul(self.zones())))
    }

    pub fn zones(&self) -> u64 {
        self.shown.as_ref().map_or(1, |it| it.zones.unwrap_or(it.groups.len().max(1) as u64))
    }

    /// Whether this pool was made, after `since`, in a way that may replace `old`.
    pub fn succeeds(&self, old_name: &str, old: &Pool, since: Time) -> bool {
        self.made >= Some(since)
            && self.made > old.made
            && !self.siblings.iter().any(|sibling| sibling == old_name)
    }

    pub fn is_unchanged_by(&self, shown: &Description, now: Time) -> bool {
        self.shown.as_ref() == Some(shown)
            && self.gone.is_none()
            && !self.shows_end_of_resize(now)
            && !self.delete_has_failed(shown, now)
            && !self.roll.as_ref().is_some_and(|roll| roll.has_shown(shown, now))
    }

    /// A delete can fail after it was accepted.
    fn delete_has_failed(&self, shown: &Description, now: Time) -> bool {
        shown.phase == Some(Phase::Running) && self.deleted.is_some_and(|at| now.since(at) > LAG)
    }

    pub fn see(&mut self, shown: &Description, now: Time) {
        self.starting = shown.phase == Some(Phase::Starting);
        self.was_ready |= shown.phase == Some(Phase::Running);
        self.gone = None;
        self.deleted = self.deleted.filter(|_| !self.delete_has_failed(shown, now));
        self.roll.take_if(|roll| roll.has_shown(shown, now));
        let before = self.shown.as_ref().and_then(|before| before.nodes_per_zone);
        if let Some(nodes) = shown.nodes_per_zone.filter(|now| before.is_some_and(|n| n != *now)) {
            self.resize(nodes, now);
        }
        self.live.retain(|group, _| shown.groups.iter().any(|link| group_key(link) == group));
        self.shown = Some(shown.clone());
        if self.shows_end_of_resize(now) {
            self.resizing = None;
        }
    }

    pub fn resize(&mut self, nodes_per_zone: u64, now: Time) {
        if self.resized.as_ref().is_none_or(|last| last.nodes_per_zone != nodes_per_zone) {
            self.resized = Some(Resize { at: now, nodes_per_zone });
            self.live.clear();
        }
    }

    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.shown.iter().flat_map(|shown| &shown.groups).map(|link| group_key(link))
    }

    pub fn measure(&mut self, groups: &BTreeMap<SmolStr, Group>) {
        let since = self.resized.as_ref().map(|resize| resize.at);
        let current = self.groups().filter_map(|key| groups.get_key_value(key));
        let current = current.filter(|(_, group)| Some(group.seen) > since);
        let sizes: Vec<_> = current.map(|(key, group)| (key.clone(), group.nodes)).collect();
        self.live.extend(sizes);
        if self.groups_show_end_of_resize(groups) {
            self.resizing = None;
        }
    }
}
