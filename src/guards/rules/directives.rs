//! What operators have decided in advance: approvals and freezes.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::safe_text::is_misread;
use super::{Breach, Change, ClusterRef, Guard, Proposal};
use crate::model::Time;

/// Who decided, why and when.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attribution {
    pub by: String,
    pub reason: Option<String>,
    pub at: Time,
}

/// An approval or a freeze, for a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Directive {
    /// A name, an id or a pattern, as is `resource`. Empty if `client` is set.
    pub cluster: String,
    /// A name or a pattern.
    #[serde(default)]
    pub client: Option<String>,
    pub resource: Option<String>,
    pub guard: Option<Guard>,
    pub until: Time,
    #[serde(rename = "signature")]
    pub given: Attribution,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectiveKind {
    Approval,
    Freeze,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Directives {
    pub approvals: Vec<Directive>,
    pub freezes: Vec<Directive>,
    /// When each directive that was revoked, replaced or used was given, and until when it would have lasted.
    /// No copy of it counts, whichever replica or snapshot it comes from.
    ended: BTreeMap<Time, Time>,
}

/// `GUARD:RESOURCE`: an approval that lasts as long as the process.
#[derive(Clone, Debug)]
pub struct RunApproval(pub Directive);

impl FromStr for RunApproval {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some((guard, resource)) = text.split_once(':').filter(|(_, name)| !name.is_empty())
        else {
            return Err("expected GUARD:RESOURCE, such as `replacement:web-*`".into());
        };
        let unknown = || {
            let names = Guard::ALL.map(Guard::as_str).join(", ");
            format!("no guard is named `{guard}`; there are {names}, and `*`")
        };
        let is_meant = |it: &Guard| it.as_str().eq_ignore_ascii_case(&guard.replace('-', "_"));
        let guard =
            (guard != "*").then(|| Guard::ALL.into_iter().find(is_meant).ok_or_else(unknown));
        Ok(Self(Directive {
            cluster: "*".into(),
            client: None,
            resource: Some(resource.into()),
            guard: guard.transpose()?,
            until: Time(u64::MAX),
            given: Attribution { by: "--allow".into(), ..Attribution::default() },
        }))
    }
}

/// A pattern matches a name, a whole id, or an id's last segments.
fn names(pattern: &str, name: &str, id: &str) -> bool {
    let pattern = pattern.trim_start_matches('/');
    let matches = |pattern: &str, text| WildMatch::new_case_insensitive(pattern).matches(text);
    matches(pattern, name)
        || (pattern.contains('/') && (matches(pattern, id) || matches(&format!("*/{pattern}"), id)))
}

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(guard) = self.guard {
            write!(f, "guard {guard} for ")?;
        }
        if let Some(resource) = &self.resource {
            write!(f, "{resource} in ")?;
        }
        match &self.client {
            Some(client) => write!(f, "client {client} until {}", self.until.timestamp()),
            None => write!(f, "cluster {} until {}", self.cluster, self.until.timestamp()),
        }
    }
}

impl Directive {
    /// No two are given at the same instant, so that tells them apart.
    pub fn id(&self) -> String {
        format!("{:x}", self.given.at.0)
    }

    fn scope(&self) -> impl PartialEq {
        (&self.cluster, &self.client, &self.resource, self.guard)
    }

    fn names_client(&self, client: &str) -> bool {
        self.client.as_ref().is_some_and(|pattern| names(pattern, client, ""))
    }

    fn names_cluster(&self, cluster: &ClusterRef) -> bool {
        self.client.is_none() && names(&self.cluster, &cluster.name, &cluster.id)
    }

    /// Whether an approval that was given in advance is about this change.
    pub(super) fn covers(&self, proposal: &Proposal) -> bool {
        let covers = |pattern: &String| {
            proposal.subjects.iter().all(|subject| {
                let last_segment = subject.id.rsplit('/').next().unwrap_or_default();
                names(pattern, &subject.name, &subject.id) || names(pattern, last_segment, "")
            })
        };
        let by_cluster =
            proposal.change != Change::FrozenWrite && self.names_cluster(&proposal.cluster);
        (by_cluster || self.names_client(&proposal.sender.client))
            && self.resource.iter().all(covers)
    }

    /// An approval overrides only a freeze that was there when it was given, or one that it names.
    pub(super) fn excuses(&self, guard: Guard, freeze: Option<&Directive>, now: Time) -> bool {
        now < self.until
            && match (self.guard, freeze) {
                (Some(named), _) => named == guard,
                (None, Some(freeze)) if guard == Guard::Freeze => freeze.given.at < self.given.at,
                (None, _) => true,
            }
    }

    pub(super) fn as_freeze(&self) -> Breach {
        let Attribution { by, reason, .. } = &self.given;
        let until = self.until.timestamp();
        let why = match reason {
            Some(reason) if !is_misread(reason) => format!(" ({reason})"),
            _ => String::new(),
        };
        let what = if self.client.is_some() { "the client" } else { "the cluster or resource" };
        let advice = "Wait, or end the freeze with `noopgate freeze --lift`";
        Breach::new(Guard::Freeze, format!("{what} is frozen until {until}{why}"), advice)
            .with_detail(format!(
                "Frozen by {by}: {}.",
                reason.as_deref().unwrap_or("no reason given")
            ))
    }
}

impl Directives {
    pub fn expires_at(&self) -> Time {
        let ends = self.approvals.iter().chain(&self.freezes).map(|directive| directive.until);
        ends.chain(self.ended.values().copied()).max().unwrap_or_default()
    }

    pub fn count(&self) -> usize {
        self.approvals.len() + self.freezes.len() + self.ended.len()
    }

    fn of_kind(&mut self, kind: DirectiveKind) -> &mut Vec<Directive> {
        match kind {
            DirectiveKind::Approval => &mut self.approvals,
            DirectiveKind::Freeze => &mut self.freezes,
        }
    }

    /// Replaces any of the same kind and scope. False if `most` others are in force.
    pub fn give(&mut self, kind: DirectiveKind, new: &Directive, most: usize) -> bool {
        let in_force = self.of_kind(kind).iter().filter(|old| new.given.at < old.until);
        let (replaced, others): (Vec<_>, Vec<_>) =
            in_force.cloned().partition(|old| old.scope() == new.scope());
        if others.len() >= most {
            return false;
        }
        replaced.iter().for_each(|old| self.end(old));
        self.of_kind(kind).push(new.clone());
        self.tidy();
        true
    }

    /// It may also be a hold's approval, which is kept with the hold.
    pub fn end(&mut self, directive: &Directive) {
        self.ended.insert(directive.given.at, directive.until);
        self.tidy();
    }

    pub fn has_ended(&self, directive: &Directive) -> bool {
        self.ended.contains_key(&directive.given.at)
    }

    pub fn merge(&mut self, other: &Self) {
        self.approvals.extend_from_slice(&other.approvals);
        self.freezes.extend_from_slice(&other.freezes);
        self.ended.extend(&other.ended);
        self.tidy();
    }

    /// It goes by the latest time in the record and not by a clock, so that all replicas agree.
    fn tidy(&mut self) {
        let given = self.approvals.iter().chain(&self.freezes).map(|directive| directive.given.at);
        let latest = given.chain(self.ended.keys().copied()).max().unwrap_or_default();
        for all in [&mut self.approvals, &mut self.freezes] {
            all.retain(|it| latest < it.until && !self.ended.contains_key(&it.given.at));
            all.sort_by_key(|it| it.given.at);
            all.dedup_by_key(|it| it.given.at);
        }
        self.ended.retain(|_, until| latest < *until);
    }

    pub fn freezes_client(&self, client: &str, now: Time) -> bool {
        self.freezes.iter().any(|freeze| now < freeze.until && freeze.names_client(client))
    }

    /// Those in force over a change.
    pub fn freezes_of(&self, proposal: &Proposal, now: Time) -> impl Iterator<Item = &Directive> {
        let applies = |freeze: &&Directive| match proposal.change {
            Change::FrozenWrite => freeze.names_client(&proposal.sender.client),
            _ => freeze.names_cluster(&proposal.cluster),
        };
        self.freezes.iter().filter(move |freeze| now < freeze.until).filter(applies)
    }

    pub fn approves(&self, proposal: &Proposal, now: Time) -> bool {
        self.approvals.iter().any(|approval| now < approval.until && approval.covers(proposal))
    }
}
