//! Which incidents somebody asks for.

use serde::{Deserialize, Serialize};

use super::search::{Link, Search};
use super::{Incident, words};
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
    /// The whole name, as is the team's.
    pub client: Option<String>,
    pub team: Option<String>,
    /// The start of an id; a resource's name, link, id or the end of its id; or an owner.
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
            ("team", self.team.as_deref()),
            ("about", self.about.as_deref()),
            ("q", Some(self.q.as_str()).filter(|q| !q.is_empty())),
        ];
        let given = parts.into_iter().filter_map(|(name, value)| Some((name, value?)));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
    }

    pub fn matcher(&self) -> impl Fn(&Incident) -> bool {
        let search = Search::new(&self.q);
        let about = self.about.as_deref().map(|name| (name.trim(), Link::parse(name.trim())));
        move |incident| {
            let finding = &incident.finding;
            let is_wanted = match self.status {
                Status::Open => incident.is_open(),
                Status::Resolved => !incident.is_open(),
                Status::All => true,
            };
            is_wanted
                && self.kind.is_none_or(|kind| kind == finding.kind)
                && self.client.as_ref().is_none_or(|name| incident.clients().any(|it| it == name))
                && self.team.as_deref().is_none_or(|team| incident.team() == Some(team))
                && about.as_ref().is_none_or(|(name, link)| is_about(incident, name, link.as_ref()))
                && missing_words(&search, incident, true).is_empty()
        }
    }
}

fn is_about(incident: &Incident, name: &str, link: Option<&Link>) -> bool {
    let (finding, name) = (&incident.finding, name.trim_matches('/'));
    let is_named = |resource: &str| {
        let mut tails = resource.match_indices('/').map(|(at, _)| &resource[at + 1..]);
        resource.eq_ignore_ascii_case(name)
            || tails.any(|tail| tail.eq_ignore_ascii_case(name))
            || link.is_some_and(|link| link.names(resource))
    };
    (name.len() >= SHORTEST_ID && finding.id.0.starts_with(name))
        || (!name.is_empty() && finding.name == name)
        || incident.resources().any(is_named)
        || incident.owners().any(|owner| {
            let printed = words::object(owner);
            owner.name == name
                || printed == name
                || printed.strip_prefix(&owner.kind).is_some_and(|rest| rest.trim() == name)
                || words::owner(owner) == name
        })
}

/// The words that are not in the incident. `with_names` includes its resources and its clients.
pub fn missing_words(search: &Search, incident: &Incident, with_names: bool) -> Search {
    if search.is_empty() {
        return search.clone();
    }
    let Finding { id, kind, name, provider, service, operation, cause, owner, .. } =
        &incident.finding;
    let owner = owner.as_ref().map(words::owner);
    let service = words::service(provider, service);
    let resources = incident.resources().filter(|_| with_names);
    let names =
        resources.clone().chain(incident.clients().chain([&*cause.summary]).filter(|_| with_names));
    let from_object = incident.from_object.as_ref().map(|object| &object.cause);
    let causes = [cause].into_iter().chain(from_object).flat_map(|cause| {
        let suspects = cause.suspects.iter().map(|suspect| &*suspect.field);
        suspects.chain(cause.field.as_deref()).chain(cause.error_code.as_deref())
    });
    let texts =
        [&id.0, kind.as_str(), name, &service, operation].into_iter().chain(causes).chain(names);
    search.missing_from(texts.chain(owner.as_deref()).chain(incident.team()), resources)
}
