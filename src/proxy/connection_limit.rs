//! A limit on connections that no one client or cloud can use up.

use std::sync::Arc;

use parking_lot::Mutex;
use smol_str::SmolStr;

use crate::budgets::rules::FairShare;

/// Each connection belongs to a member of a group: a client at an address, or a host of a cloud.
/// A member gets at most three quarters of what the others leave, and a group seven eighths.
pub struct ConnectionLimit {
    capacity: usize,
    held: Arc<Mutex<Held>>,
}

#[derive(Default)]
struct Held {
    groups: FairShare<SmolStr, 7>,
    members: FairShare<SmolStr, 3>,
}

/// Counts against the limit until it is dropped.
pub struct Permit {
    held: Arc<Mutex<Held>>,
    group: SmolStr,
    member: SmolStr,
    sockets: usize,
}

impl ConnectionLimit {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, held: Arc::default() }
    }

    pub fn take(&self, group: SmolStr, member: SmolStr, sockets: usize) -> Option<Permit> {
        let Held { groups, members } = &mut *self.held.lock();
        if !groups.has_room(&group, self.capacity) || !members.has_room(&member, self.capacity) {
            return None;
        }
        groups.take(group.clone(), sockets);
        members.take(member.clone(), sockets);
        Some(Permit { held: Arc::clone(&self.held), group, member, sockets })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut held = self.held.lock();
        held.groups.release(&self.group, self.sockets);
        held.members.release(&self.member, self.sockets);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take_all(limit: &ConnectionLimit, group: &str, member: &str) -> Vec<Permit> {
        std::iter::from_fn(|| limit.take(group.into(), member.into(), 1)).collect()
    }

    #[test]
    fn neither_one_member_nor_a_whole_group_takes_the_last_connections() {
        let limit = ConnectionLimit::new(1024);
        let regions = Vec::from_iter((0..30).map(|n| take_all(&limit, "aws", &format!("ec2-{n}"))));
        assert_eq!(regions[0].len(), 768);
        assert_eq!(regions.iter().map(Vec::len).sum::<usize>(), 896);
        assert_eq!(take_all(&limit, "gcp", "container").len(), 96);
        drop(regions);
        assert_eq!(take_all(&limit, "aws", "ec2-0").len(), 768);
    }
}
