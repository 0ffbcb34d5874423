//! Judges each delete that passes. It shares no code with the guards.
//!
//! It logs the events of each replacement, and tracks which of them each replica can have heard of:
//! those that it served, and those that reached Valkey while it was connected. A delete that
//! passes against what its replica can have heard is a violation. One that passes against what
//! only others have heard is counted as unknowable.

use std::collections::BTreeSet;
use std::time::Duration;

use noopgate::model::Time;

pub const UNSAFE: &str = "an unsafe delete passed";

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The new pool's create was sent.
    Created,
    /// A read or an operation showed the new pool running, with enough nodes.
    LooksEnough,
    /// A read showed that it is not, or a scale-down was sent.
    LooksShort,
    Held,
    /// `once` is set for an approval by id.
    Approved {
        id: String,
        until: Time,
        once: bool,
    },
    /// It was revoked or used.
    Ended {
        id: String,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub held: u64,
    pub asked_to_wait: u64,
    pub safe: u64,
    pub approved: u64,
    /// Unsafe deletes that passed a replica from which the evidence had been kept.
    pub unknowable: u64,
}

pub type Heard = BTreeSet<usize>;

pub struct Oracle {
    /// A replacement counts for this long, unless a delete was held for it.
    window: Duration,
    log: Vec<(String, Time, Event)>,
    pub heard: Vec<Heard>,
    pub stored: Heard,
    /// Whether each replica has reached Valkey since it started.
    pub loaded: Vec<bool>,
}

impl Oracle {
    pub fn new(replicas: usize, window: Duration) -> Self {
        let (heard, loaded) = (vec![Heard::new(); replicas], vec![true; replicas]);
        Self { window, log: Vec::new(), heard, stored: Heard::new(), loaded }
    }

    pub fn note(&mut self, replica: usize, cluster: &str, now: Time, event: Event) {
        self.heard[replica].insert(self.log.len());
        self.log.push((cluster.into(), now, event));
    }

    pub fn exchange(&mut self, connected: &[usize]) {
        connected.iter().for_each(|replica| self.stored.extend(&self.heard[*replica]));
        for replica in connected {
            (self.heard[*replica], self.loaded[*replica]) = (self.stored.clone(), true);
        }
    }

    fn known(&self, replica: usize, cluster: &str) -> Vec<(Time, &Event)> {
        self.events(self.heard[replica].iter().copied(), cluster)
    }

    fn events(&self, indexes: impl Iterator<Item = usize>, cluster: &str) -> Vec<(Time, &Event)> {
        let entries = indexes.map(|index| &self.log[index]);
        entries.filter(|(about, ..)| about == cluster).map(|(_, at, event)| (*at, event)).collect()
    }

    /// The id of each approval in force, and whether it is for one use.
    pub fn approvals(&self, replica: usize, cluster: &str, now: Time) -> Vec<(String, bool)> {
        let known = self.known(replica, cluster);
        let has_ended =
            |id: &String| known.iter().any(|(_, it)| **it == Event::Ended { id: id.clone() });
        let in_force = |(_, event): &(Time, &Event)| match event {
            Event::Approved { id, until, once } if now < *until && !has_ended(id) => {
                Some((id.clone(), *once))
            }
            _ => None,
        };
        known.iter().filter_map(in_force).collect()
    }

    /// Gives the violation, if the replica should have refused the delete.
    pub fn judge_pass(
        &self,
        replica: usize,
        cluster: &str,
        now: Time,
        is_safe: bool,
        tally: &mut Tally,
    ) -> Option<String> {
        let known = self.known(replica, cluster);
        let looks_unsafe = self.looks_unsafe(&known, now);
        if !self.approvals(replica, cluster, now).is_empty() {
            tally.approved += 1;
        } else if !self.loaded[replica] || (looks_unsafe && !is_safe) {
            return Some(format!("{UNSAFE} replica {replica}, in {cluster} at {now:?}\n{known:?}"));
        } else if is_safe {
            tally.safe += 1;
        } else if self.looks_unsafe(&self.events(0..self.log.len(), cluster), now) {
            tally.unknowable += 1;
        }
        None
    }

    /// A small pool that was added long ago is no replacement, unless a delete is held for it.
    fn looks_unsafe(&self, events: &[(Time, &Event)], now: Time) -> bool {
        let latest =
            |wanted: Event| events.iter().rfind(|(_, it)| **it == wanted).map(|(at, _)| *at);
        let (enough, short) = (latest(Event::LooksEnough), latest(Event::LooksShort));
        let is_recent = latest(Event::Created).is_some_and(|at| now.since(at) < self.window);
        (is_recent && enough <= short) || latest(Event::Held) > enough
    }
}
