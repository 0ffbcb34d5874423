//! A resize that the cloud has accepted can still fail, so until it ends a pool's size is a range.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Group;
use super::pool::{LAG, Pool};
use crate::model::{Description, Phase, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Resizing {
    pub at: Time,
    /// In all zones, as are the bounds.
    to: u64,
    /// The zones that `to` was worked out for.
    zones: u64,
    fewest: u64,
    most: u64,
    failed: bool,
}

impl Pool {
    /// The nodes that it can be counted on for.
    pub fn fewest_nodes(&self) -> Option<u64> {
        self.nodes().map(|nodes| self.resizing.as_ref().map_or(nodes, |it| it.fewest.min(nodes)))
    }

    /// The nodes that its delete may take away.
    pub fn most_nodes(&self) -> Option<u64> {
        self.nodes().map(|nodes| self.resizing.as_ref().map_or(nodes, |it| it.most.max(nodes)))
    }

    pub fn begin_resize(&mut self, wanted: &Description, now: Time) {
        let in_zones = wanted.nodes_per_zone.map(|nodes| nodes.saturating_mul(self.zones()));
        let to = if wanted.empties() { Some(0) } else { wanted.nodes.or(in_zones) };
        let Some(to) = to else { return };
        // This replica may not have seen the pool yet, though another has.
        let (fewest, most) = (self.fewest_nodes().unwrap_or(to), self.most_nodes().unwrap_or(to));
        let is_so_already = self.shown.is_some() && (fewest, most) == (to, to);
        let is_repeat = self.resizing.as_ref().is_some_and(|it| it.to == to && !it.failed);
        if !is_repeat && !is_so_already {
            let (fewest, most, zones) = (fewest.min(to), most.max(to), self.zones());
            self.resizing = Some(Resizing { at: now, to, zones, fewest, most, failed: false });
        }
    }

    /// The cloud has said that the resize that was sent at `began` is done.
    pub fn finish_resize(&mut self, wanted: &Description, began: Time, now: Time) {
        let is_latest = self.resizing.as_ref().is_some_and(|it| it.at == began);
        // A pool that states its whole size is left to the next read.
        if let Some(nodes_per_zone) = wanted.nodes_per_zone.filter(|_| is_latest) {
            self.resize(nodes_per_zone, now);
            self.resizing = None;
        }
    }

    pub fn fail_resize(&mut self, began: Time, now: Time) {
        self.resizing.iter_mut().filter(|it| it.at == began).for_each(|it| it.failed = true);
        if self.shown.is_none() || self.shows_end_of_resize(now) {
            self.resizing = None;
        }
    }

    fn has_size_of(&self, Resizing { to, zones, .. }: &Resizing) -> bool {
        self.nodes()
            .is_some_and(|nodes| nodes.saturating_mul(*zones) == to.saturating_mul(self.zones()))
    }

    /// Whether the latest read can be taken at its word.
    pub fn shows_end_of_resize(&self, now: Time) -> bool {
        let (Some(resizing), Some(shown)) = (&self.resizing, &self.shown) else { return false };
        let is_at_rest = matches!(shown.phase, Some(Phase::Running | Phase::Stopped));
        let has_new_size = self.has_size_of(resizing);
        // After a failure, a pool may show the size that it was to have and not the one it has.
        is_at_rest
            && match resizing.failed {
                true => !has_new_size,
                false => has_new_size || (shown.nodes.is_some() && now.since(resizing.at) > LAG),
            }
    }

    /// Its groups show what it really has, whatever became of the resize.
    pub fn groups_show_end_of_resize(&self, groups: &BTreeMap<SmolStr, Group>) -> bool {
        let Some(resizing) = self.resizing.as_ref().filter(|_| self.is_ready()) else {
            return false;
        };
        let after = if self.has_size_of(resizing) { resizing.at } else { resizing.at + LAG };
        let is_recent = |key| groups.get(key).is_some_and(|group: &Group| group.seen > after);
        !self.live.is_empty() && self.groups().all(is_recent)
    }
}
