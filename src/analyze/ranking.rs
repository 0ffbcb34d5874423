//! Ranks the counted repeats, and says what the default policy would do about each.

use std::cmp::Reverse;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use smol_str::SmolStr;

use super::decoder::{Effect, LoggedWrite, Unknown};
use super::tally::Group;
use crate::model::Obstacle;
use crate::policy::{LoopPolicy, Policy, duration};
use crate::report::words::gap;

/// A client that gives up or succeeds within so many calls and so long was only retrying.
const MOST_RETRIES: u64 = 7;
const LONGEST_RETRYING: Duration = Duration::from_secs(60);

/// One principal's calls of one operation on the same resources.
#[derive(Debug, Serialize)]
pub struct Repeat {
    pub calls: u64,
    pub failed: u64,
    pub first: Timestamp,
    pub last: Timestamp,
    pub period_seconds: u64,
    pub principal: SmolStr,
    pub provider: &'static str,
    pub service: SmolStr,
    pub operation: SmolStr,
    /// The first of `resources`.
    pub resource: String,
    pub resources: Vec<String>,
    /// A large batch has more resources than are listed.
    pub resource_count: usize,
    /// The names of the fields that it sets. Values are never reported.
    pub fields: Vec<String>,
    pub fingerprint: String,
    pub reason: String,
}

/// The same write, again and again. A log shows no state, so it is only suspected to be a loop.
#[derive(Debug, Serialize)]
pub struct SuspectedLoop {
    #[serde(flatten)]
    pub repeat: Repeat,
    /// noopgate could suppress it, if the controller's reads confirm that it changes nothing.
    pub suppressible: bool,
    pub remedy: Remedy,
    /// The remedy in words, with its conditions and its reason.
    pub explanation: String,
    /// What a policy must add to `hosts.intercept` before the proxy sees this write.
    pub intercept: Option<SmolStr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    Suppress,
    Slow,
    Flag,
}

impl Repeat {
    fn new(group: &Group, reason: String) -> Self {
        let timestamp = |seconds: u32| Timestamp::from_second(seconds.into()).unwrap_or_default();
        let write = &*group.write;
        Self {
            calls: group.calls,
            failed: group.failed,
            first: timestamp(group.first),
            last: timestamp(group.last()),
            period_seconds: group.period().as_secs(),
            principal: group.principal.clone(),
            provider: write.provider,
            service: write.service.clone(),
            operation: write.operation.clone(),
            resource: write.resources.first().cloned().unwrap_or_default(),
            resources: write.resources.clone(),
            resource_count: write.resource_count,
            fields: write.fields.clone(),
            fingerprint: write.fingerprint.short().into(),
            reason,
        }
    }

    /// The usual time from one call to the next.
    pub fn every(&self) -> String {
        match self.period_seconds {
            0 => "<1s".into(),
            seconds => gap(self.first, self.first + Duration::from_secs(seconds)),
        }
    }
}

/// Returns the suspected loops and the repeats whose requests are unknown, each worst first.
pub(super) fn rank(mut groups: Vec<Group>) -> (Vec<SuspectedLoop>, Vec<Repeat>) {
    let policy = Policy::default().loops;
    groups.retain(|group| !is_retrying(group));
    let (mut unknown, mut known): (Vec<_>, Vec<_>) =
        groups.iter().partition(|group| group.write.unknown.is_some());
    known.sort_by_key(|group| (written_fields(&group.write), group.first));
    let mut loops: Vec<_> = (known.iter().enumerate())
        .map(|(index, &group)| {
            let earlier = index.checked_sub(1).is_some_and(|at| alternate(known[at], group));
            (group, earlier || known.get(index + 1).is_some_and(|next| alternate(group, next)))
        })
        .collect();
    loops.sort_by_key(|(group, _)| (may_be_heartbeat(group, &policy), most_calls_first(group)));
    unknown.sort_by_key(|group| most_calls_first(group));
    (
        loops.into_iter().map(|(group, is_fight)| suspect(group, is_fight, &policy)).collect(),
        unknown.into_iter().map(|group| Repeat::new(group, why_unknown(group))).collect(),
    )
}

fn most_calls_first(group: &Group) -> impl Ord + use<'_> {
    let write = &*group.write;
    (Reverse(group.calls), &write.resources, &group.principal, write.fingerprint.0)
}

fn written_fields(write: &LoggedWrite) -> (&[String], &str, &[String]) {
    (&write.resources, &write.operation, &write.fields)
}

/// Whether two updates set the same fields to different values during the same time.
fn alternate(earlier: &Group, later: &Group) -> bool {
    written_fields(&earlier.write) == written_fields(&later.write)
        && later.first < earlier.last()
        && earlier.write.fingerprint != later.write.fingerprint
}

fn is_retrying(group: &Group) -> bool {
    group.failed > 0 && group.calls <= MOST_RETRIES && group.duration() < LONGEST_RETRYING
}

/// An agent's report succeeds, comes on a timer, and changes no resource that the catalog knows.
fn may_be_heartbeat(group: &Group, policy: &LoopPolicy) -> bool {
    !group.write.has_known_target
        && failure(group).is_none()
        && group.period() >= policy.pace.min_period
}

fn failure(group: &Group) -> Option<String> {
    let (_, code) = group.error.as_ref().filter(|_| group.failed * 2 > group.calls)?;
    Some(if code.is_empty() { "it fails".into() } else { format!("it fails with {code}") })
}

fn why_unknown(group: &Group) -> String {
    let reason = match &group.write.unknown {
        Some(Unknown::Masked(field)) => format!("the log masks {field}"),
        _ => "the log does not hold the request".into(),
    };
    failure(group).map_or(reason.clone(), |failure| format!("{reason}, and {failure}"))
}

fn why_not_suppressible(group: &Group, is_fight: bool) -> Option<String> {
    failure(group).or_else(|| match &group.write.effect {
        _ if group.write.is_delete => Some("it is a delete".into()),
        Effect::Blocked(Obstacle { hazard, field: Some(field) }) => {
            Some(format!("it {} ({field})", hazard.describe()))
        }
        Effect::Blocked(obstacle) => Some(format!("it {}", obstacle.hazard.describe())),
        Effect::Unrecognised => Some("the catalog does not describe it as the log has it".into()),
        Effect::Declarative => {
            is_fight.then(|| "it alternates with a write of other values: a fight".into())
        }
    })
}

fn why_not_slowed(group: &Group, policy: &LoopPolicy) -> Option<String> {
    let (min_period, after) = (policy.pace.min_period, policy.backoff.after);
    if group.write.is_delete {
        Some("a delete is never slowed".into())
    } else if group.period() >= min_period {
        Some(format!("its calls are already {} or more apart", duration::format(min_period)))
    } else {
        (group.duration() < after).then(|| format!("it ended within {}", duration::format(after)))
    }
}

fn suspect(group: &Group, is_fight: bool, policy: &LoopPolicy) -> SuspectedLoop {
    let obstacle = why_not_suppressible(group, is_fight);
    let (remedy, mut explanation) = match (&obstacle, why_not_slowed(group, policy)) {
        (None, None) => {
            (Remedy::Suppress, "suppress it if reads confirm it, or else slow it".into())
        }
        (None, Some(_)) => (Remedy::Suppress, "suppress it if reads confirm it".into()),
        (Some(obstacle), None) => (Remedy::Slow, format!("slow it: {obstacle}")),
        (Some(obstacle), Some(why)) => (Remedy::Flag, format!("flag it: {obstacle}, and {why}")),
    };
    let intercept = group.write.intercept.clone();
    explanation.extend(intercept.iter().map(|entry| format!(" (with {entry} in hosts.intercept)")));
    let reason = obstacle.unwrap_or_else(|| match intercept {
        Some(_) => "if a policy intercepts its host, and reads confirm it".into(),
        None => "if reads confirm it".into(),
    });
    let suppressible = remedy == Remedy::Suppress;
    SuspectedLoop {
        repeat: Repeat::new(group, reason),
        suppressible,
        remedy,
        explanation,
        intercept,
    }
}
