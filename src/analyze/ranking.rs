//! From counted repeats to what people read.

use std::cmp::Reverse;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::Serialize;
use smol_str::SmolStr;

use super::judge::Standing;
use super::tally::{Group, Phase};

/// The same write, again and again. A log shows no state, so it is only suspected to be a loop.
#[derive(Debug, Serialize)]
pub struct Repeat {
    pub calls: u64,
    pub failed: u64,
    pub first: Timestamp,
    pub last: Timestamp,
    pub principal: SmolStr,
    pub provider: &'static str,
    pub service: SmolStr,
    pub operation: SmolStr,
    pub resource: String,
    /// The names of the fields that it sets. Values are never reported.
    pub fields: Vec<String>,
    pub fingerprint: String,
    /// noopgate could suppress it, if the controller's reads confirm that it changes nothing.
    pub suppressible: bool,
    pub reason: String,
}

impl Repeat {
    /// The mean time from one call to the next.
    pub fn every(&self) -> String {
        let gap = self.last.duration_since(self.first)
            / (self.calls - 1).clamp(1, i32::MAX as u64) as i32;
        crate::report::words::gap(self.first, self.first + gap)
    }
}

/// Most calls first.
pub(super) fn rank(mut groups: Vec<Group>, fewest_calls: u64) -> Vec<Repeat> {
    fold_ends_into_starts(&mut groups);
    groups.retain(|group| group.calls >= fewest_calls);
    let mut by_field = HashMap::<_, Vec<&Group>>::default();
    for group in &groups {
        let judged = &group.event.judged;
        by_field
            .entry((&judged.resource, &judged.operation, &judged.fields))
            .or_default()
            .push(group);
    }
    let mut repeats = Vec::new();
    for mut writes in by_field.into_values() {
        writes.sort_by_key(|group| group.first);
        let alternate = |a: &Group, b: &Group| {
            b.first < a.last && a.event.judged.fingerprint != b.event.judged.fingerprint
        };
        for (index, group) in writes.iter().enumerate() {
            let earlier =
                index.checked_sub(1).is_some_and(|before| alternate(writes[before], group));
            let later = writes.get(index + 1).is_some_and(|next| alternate(group, next));
            repeats.push(repeat(group, earlier || later));
        }
    }
    repeats.sort_by_cached_key(|one| {
        (Reverse(one.calls), one.resource.clone(), one.principal.clone(), one.fingerprint.clone())
    });
    repeats
}

/// Azure logs a write's request with its start and its result with its end. The ends count as the
/// writes only in an export that was filtered to them.
fn fold_ends_into_starts(groups: &mut Vec<Group>) {
    let call = |group: &Group| {
        let judged = &group.event.judged;
        (group.event.principal.clone(), judged.operation.clone(), judged.resource.clone())
    };
    let ends = groups.extract_if(.., |group| group.event.phase == Phase::End);
    let mut ends: HashMap<_, _> = ends.map(|end| (call(&end), (end, false))).collect();
    for start in groups.iter_mut().filter(|group| group.event.phase == Phase::Start) {
        if let Some((end, started)) = ends.get_mut(&call(start)) {
            start.failed = start.calls * end.failed / end.calls;
            start.event.error.clone_from(&end.event.error);
            *started = true;
        }
    }
    groups.extend(ends.into_values().filter(|(_, started)| !started).map(|(end, _)| end));
}

fn repeat(group: &Group, alternates: bool) -> Repeat {
    let judged = &*group.event.judged;
    let (suppressible, reason) = match (&judged.standing, &group.event.error) {
        (_, Some(error)) if group.failed * 2 > group.calls => {
            (false, format!("it fails with {error}"))
        }
        (Standing::Unlogged, _) => (false, "the log does not hold the request".into()),
        (Standing::Blocked(hazard, Some(field)), _) => {
            (false, format!("it {} ({field})", hazard.describe()))
        }
        (Standing::Blocked(hazard, None), _) => (false, format!("it {}", hazard.describe())),
        _ if alternates => (false, "it alternates with a write of other values: a fight".into()),
        (Standing::Private, _) => {
            (true, "if a policy intercepts its host, and reads confirm it".into())
        }
        (Standing::Declarative, _) => (true, "if reads confirm it".into()),
    };
    let timestamp = |seconds| Timestamp::from_second(seconds).unwrap_or_default();
    Repeat {
        calls: group.calls,
        failed: group.failed,
        first: timestamp(group.first),
        last: timestamp(group.last),
        principal: group.event.principal.clone(),
        provider: judged.provider,
        service: judged.service.clone(),
        operation: judged.operation.clone(),
        resource: judged.resource.clone(),
        fields: judged.fields.clone(),
        fingerprint: judged.fingerprint.short(),
        suppressible,
        reason,
    }
}
