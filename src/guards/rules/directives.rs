//! What operators have decided in advance: approvals and freezes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::safe_text::is_misread;
use super::{Breach, ClusterRef, Guard, Proposal};
use crate::model::Time;

/// Who decided, why and when.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attribution {
    pub by: String,
    pub reason: Option<String>,
    pub at: Time,
}

/// An approval or a freeze, for a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Directive {
    /// A name, an id or a pattern, as is `resource`.
    pub cluster: String,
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Directives {
    pub approvals: Vec<Directive>,
    pub freezes: Vec<Directive>,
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
        write!(f, "cluster {} until {}", self.cluster, self.until.timestamp())
    }
}

impl Directive {
    fn applies_to(&self, cluster: &ClusterRef, now: Time) -> bool {
        now < self.until && names(&self.cluster, &cluster.name, &cluster.id)
    }

    /// An approval overrides only a freeze that was there when it was given, or one that it names.
    pub(super) fn excuses(
        &self,
        proposal: &Proposal,
        guard: Guard,
        freeze: Option<&Directive>,
        now: Time,
    ) -> bool {
        let covers_guard = match (self.guard, freeze) {
            (Some(named), _) => named == guard,
            (None, Some(freeze)) if guard == Guard::Freeze => freeze.given.at < self.given.at,
            (None, _) => true,
        };
        let covers = |pattern: &String| {
            proposal.subjects.iter().all(|subject| {
                let last_segment = subject.id.rsplit('/').next().unwrap_or_default();
                names(pattern, &subject.name, &subject.id) || names(pattern, last_segment, "")
            })
        };
        covers_guard && self.applies_to(&proposal.cluster, now) && self.resource.iter().all(covers)
    }

    pub(super) fn as_freeze(&self) -> Breach {
        let Attribution { by, reason, .. } = &self.given;
        let until = self.until.timestamp();
        let why = match reason {
            Some(reason) if !is_misread(reason) => format!(" ({reason})"),
            _ => String::new(),
        };
        Breach::new(
            Guard::Freeze,
            format!("the cluster is frozen until {until}{why}"),
            "Wait, or end the freeze with `noopgate freeze --lift`",
        )
        .with_detail(format!("Frozen by {by}: {}.", reason.as_deref().unwrap_or("no reason given")))
    }
}

impl Directives {
    pub fn expires_at(&self) -> Time {
        let all = self.approvals.iter().chain(&self.freezes);
        all.map(|directive| directive.until).max().unwrap_or_default()
    }

    pub fn of_kind(&mut self, kind: DirectiveKind) -> &mut Vec<Directive> {
        match kind {
            DirectiveKind::Approval => &mut self.approvals,
            DirectiveKind::Freeze => &mut self.freezes,
        }
    }

    /// The latest one in force.
    pub(super) fn freeze_of(&self, cluster: &ClusterRef, now: Time) -> Option<&Directive> {
        let applying = self.freezes.iter().filter(|freeze| freeze.applies_to(cluster, now));
        applying.max_by_key(|freeze| freeze.given.at)
    }
}
