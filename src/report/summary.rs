//! The report: the calls of a period, by team, client, service or resource.

use std::cmp::Reverse;
use std::time::Duration;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::counts::Figures;
use super::history::{CLIENTS, CLIENTS_AND_RESOURCES, OTHER, Plotter, Subject};
use super::search::Search;
use super::{Incident, Plot, Reporter, Totals, Window, words};
use crate::policy::duration;

const NO_TEAM: &str = "(no team)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupBy {
    Team,
    #[default]
    Client,
    Service,
    Resource,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct ReportQuery {
    #[serde(with = "duration")]
    pub since: Duration,
    pub by: GroupBy,
    /// Words, each of which must be in a row's key.
    pub q: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub by: GroupBy,
    /// Those that were spared the most, or would have been, are first.
    pub rows: Vec<ReportRow>,
    #[serde(flatten)]
    pub plot: Plot,
    /// The store has had to drop records, which may have held counts.
    pub may_lack_counts: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ReportRow {
    pub key: String,
    #[serde(flatten)]
    pub totals: Totals,
    /// Those that had a call or a finding in the period.
    pub incidents: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("the period must be above zero and at most 7d, which is how long counts are kept")]
pub struct PeriodError;

impl GroupBy {
    pub const ALL: [Self; 4] = [Self::Team, Self::Client, Self::Service, Self::Resource];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Team => "team",
            Self::Client => "client",
            Self::Service => "service",
            Self::Resource => "resource",
        }
    }

    /// Only the resources that an incident names are counted one by one.
    pub fn needs_resources(self) -> bool {
        matches!(self, Self::Team | Self::Resource)
    }

    fn keys_of(self, incident: &Incident) -> Vec<SmolStr> {
        let finding = &incident.finding;
        match self {
            Self::Team => vec![incident.team().unwrap_or(NO_TEAM).into()],
            Self::Client => incident.clients().map(SmolStr::from).collect(),
            Self::Service => vec![words::service(&finding.provider, &finding.service)],
            Self::Resource => incident.resources().map(SmolStr::from).collect(),
        }
    }
}

impl Default for ReportQuery {
    fn default() -> Self {
        Self { since: Window::Week.length(), by: GroupBy::default(), q: String::new() }
    }
}

impl ReportQuery {
    /// As the query of a URL.
    pub fn query(&self) -> String {
        let since = words::period(self.since);
        let pairs = [("since", &*since), ("by", self.by.as_str()), ("q", &self.q)];
        let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
        form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
    }
}

impl ReportRow {
    /// Whether the key names something, rather than what has no row of its own.
    pub fn is_named(&self) -> bool {
        ![OTHER, NO_TEAM].contains(&&*self.key)
    }

    fn rank(&self) -> impl Ord + use<> {
        let Totals { calls, spared, spared_by_slowing, would_spare, .. } = self.totals;
        (self.key == OTHER, Reverse((spared + spared_by_slowing + would_spare, calls)))
    }
}

impl Reporter {
    pub async fn report(&self, query: &ReportQuery) -> Result<Report, PeriodError> {
        let ReportQuery { since, by, ref q } = *query;
        Window::covering(since).filter(|_| !since.is_zero()).ok_or(PeriodError)?;
        let (now, search, incidents) = (self.clock.now(), Search::new(q), self.table.all());
        let mut plotter = Plotter::new(since, now);
        let from = plotter.from;

        let with_team = incidents.iter().filter(|_| by == GroupBy::Team);
        let teams: HashMap<&str, &str> =
            with_team.filter_map(|it| Some((&*it.finding.resource, it.team()?))).collect();
        let key_of = |subject: &Subject| match (by, &subject.resource) {
            (GroupBy::Client, None) => Some(subject.client.clone()),
            (GroupBy::Service, None) => Some(subject.service.clone()),
            (GroupBy::Resource, Some(id)) => Some(id.0.clone().into()),
            (GroupBy::Team, Some(id)) => {
                let team = subject.team.as_deref().or(teams.get(id.as_str()).copied());
                Some(team.unwrap_or(NO_TEAM).into())
            }
            _ => None,
        };

        let mut sums = HashMap::<SmolStr, (Figures, u64)>::default();
        let prefix = if by.needs_resources() { CLIENTS_AND_RESOURCES } else { CLIENTS };
        let each_row = self.history.each(prefix, now, |row| {
            let key = key_of(&row.subject).filter(|key| search.finds([&**key], [&**key]));
            let is_plotted =
                if search.is_empty() { row.subject.resource.is_none() } else { key.is_some() };
            if is_plotted {
                plotter.add(&row.series);
            }
            if let Some(key) = key {
                sums.entry(key).or_default().0 += row.series.total_since(from);
            }
        });
        each_row.await;
        let listed = sums.values().map(|(figures, _)| *figures).sum();
        sums.entry(OTHER.into()).or_default().0 += plotter.total().without(listed);

        let recent = incidents.iter().filter(|incident| incident.last_seen >= from);
        for key in recent.flat_map(|incident| by.keys_of(incident)) {
            sums.entry(key).and_modify(|(_, incidents)| *incidents += 1);
        }
        let rows = sums.into_iter().filter(|(_, (figures, _))| !figures.is_empty());
        let rows = rows.map(|(key, (figures, incidents))| ReportRow {
            key: key.into(),
            totals: figures.into(),
            incidents,
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()).then_with(|| a.key.cmp(&b.key)));
        let may_lack_counts = self.store.health().evictions > 0;
        Ok(Report { by, rows, plot: plotter.finish(), may_lack_counts })
    }
}
