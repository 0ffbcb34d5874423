//! Which incidents somebody asks for.

use serde::{Deserialize, Serialize};

use super::Incident;
use crate::model::{Finding, IncidentKind};

/// The fewest digits of an id that stand for it.
const SHORTEST_ID: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Open,
    Resolved,
    All,
}

/// Every part that is given must match.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub status: Status,
    pub kind: Option<IncidentKind>,
    pub client: Option<String>,
    /// The start of an id, a resource's id or the end of it, or an owner's name.
    pub about: Option<String>,
    /// Words, each of which must be somewhere in the incident's names or cause.
    pub q: String,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Resolved => "resolved",
            Self::All => "all",
        }
    }
}

impl Filter {
    /// As the query of a URL.
    pub fn query(&self) -> String {
        let parts = [
            ("status", Some(self.status.as_str())),
            ("kind", self.kind.map(IncidentKind::as_str)),
            ("client", self.client.as_deref()),
            ("about", self.about.as_deref()),
            ("q", Some(self.q.as_str()).filter(|q| !q.is_empty())),
        ];
        let given = parts.into_iter().filter_map(|(name, value)| Some((name, value?)));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
    }

    pub fn matcher(&self) -> impl Fn(&Incident) -> bool {
        let words = Words::new(&self.q);
        move |incident| {
            let finding = &incident.finding;
            let is_wanted = match self.status {
                Status::Open => incident.is_open(),
                Status::Resolved => !incident.is_open(),
                Status::All => true,
            };
            is_wanted
                && self.kind.is_none_or(|kind| kind == finding.kind)
                && self.client.as_ref().is_none_or(|client| *client == finding.client)
                && self.about.as_ref().is_none_or(|name| is_about(finding, name))
                && words.missing_from(searchable(finding)).is_empty()
        }
    }
}

fn is_about(finding: &Finding, name: &str) -> bool {
    let name = name.trim().trim_matches('/');
    let mut tails = finding.resource.match_indices('/').map(|(at, _)| &finding.resource[at + 1..]);
    (name.len() >= SHORTEST_ID && finding.id.0.starts_with(name))
        || finding.resource.eq_ignore_ascii_case(name)
        || tails.any(|tail| tail.eq_ignore_ascii_case(name))
        || owner_names(finding).any(|owner| owner == name)
}

fn owner_names(finding: &Finding) -> impl Iterator<Item = &str> {
    std::iter::successors(finding.owner.as_ref(), |owner| owner.composite.as_deref())
        .map(|owner| owner.name.as_str())
}

/// The texts of an incident that a search looks at.
pub fn searchable(finding: &Finding) -> impl Iterator<Item = &str> {
    let Finding { id, kind, resource, client, operation, cause, .. } = finding;
    [&id.0, kind.as_str(), resource, client, operation]
        .into_iter()
        .chain(cause.field.as_deref())
        .chain(cause.error_code.as_deref())
        .chain(owner_names(finding))
}

/// The words of a search. Case does not count.
pub struct Words(Vec<String>);

impl Words {
    /// A pasted paragraph must not cost a pass over every incident for each of its words.
    const MOST: usize = 8;

    pub fn new(query: &str) -> Self {
        Words(query.split_whitespace().take(Self::MOST).map(str::to_lowercase).collect())
    }

    /// The words that are in none of `texts`.
    pub fn missing_from<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Words {
        if self.is_empty() {
            return Words(Vec::new());
        }
        let all = texts.into_iter().collect::<Vec<_>>().join(" ").to_lowercase();
        Words(self.0.iter().filter(|word| !all.contains(*word)).cloned().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
