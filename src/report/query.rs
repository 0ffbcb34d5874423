//! What people ask of the reporter.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use smol_str::SmolStr;

use super::filter::missing_words;
use super::history::{CLIENTS, Plotter, Row};
use super::search::Search;
use super::{AnswerView, Counts, Filter, Incident, Plot, Reporter, Silence, View, Window};
use crate::model::{IncidentId, Time, Verdict};

/// Every part that is given must match.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AnswerFilter {
    pub q: String,
    pub verdict: Option<Verdict>,
    pub client: Option<String>,
}

pub struct FoundAnswers {
    pub total: usize,
    /// Newest first.
    pub answers: Vec<AnswerView>,
}

impl AnswerFilter {
    /// As the query of a URL.
    pub fn query(&self) -> String {
        let verdict = self.verdict.map(Verdict::as_str);
        let parts =
            [("q", Some(&*self.q)), ("verdict", verdict), ("client", self.client.as_deref())];
        let given = parts.into_iter().filter_map(|(name, value)| Some((name, value?)));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
    }
}

impl Reporter {
    /// An incident, open or resolved.
    pub fn incident(&self, id: &IncidentId) -> Option<Arc<Incident>> {
        self.table.get(id)
    }

    /// The open incidents, most harmful first.
    pub fn incidents(&self) -> Vec<Arc<Incident>> {
        self.find(&Filter::default())
    }

    /// Most harmful first, and the silenced ones after the other open ones.
    pub fn find(&self, filter: &Filter) -> Vec<Arc<Incident>> {
        self.ranked(filter.matcher())
    }

    fn ranked(&self, wanted: impl Fn(&Incident) -> bool) -> Vec<Arc<Incident>> {
        let now = self.clock.now();
        let mut found = self.table.all();
        found.retain(|incident| wanted(incident));
        found.sort_by_cached_key(|incident| {
            let is_calm =
                !incident.is_open() || self.silences.of(&incident.finding.id, now).is_some();
            (is_calm, incident.rank())
        });
        found
    }

    /// An incident with its timeline and latest answers.
    pub fn view(&self, incident: &Incident) -> View {
        self.brief_view(incident).with_history(incident)
    }

    pub fn brief_view(&self, incident: &Incident) -> View {
        View::brief(incident, self.silences.of(&incident.finding.id, self.clock.now()))
    }

    /// The open incidents.
    pub fn views(&self) -> Vec<View> {
        self.incidents().iter().map(|incident| self.view(incident)).collect()
    }

    /// The incidents, open or resolved, that had a call or a finding since `start`.
    pub fn seen_since(&self, start: Time) -> Vec<View> {
        let seen = self.ranked(|incident| incident.last_seen >= start);
        seen.iter().map(|incident| self.view(incident)).collect()
    }

    /// One page of the made-up answers that incidents keep. Past the end, it is the last page.
    pub fn answers(&self, filter: &AnswerFilter, page: usize, per_page: usize) -> FoundAnswers {
        let (search, incidents) = (Search::new(&filter.q), self.table.all());
        let mut found = Vec::new();
        for incident in incidents.iter().filter(|incident| !incident.answers.is_empty()) {
            let missing = missing_words(&search, incident, false);
            // A loop's answers are all alike, so a run of them is searched once.
            let mut latest = None;
            for answer in &incident.answers {
                let names = incident.names_of(answer);
                let [resource, client, _] = names;
                let is_found = match latest {
                    _ if missing.is_empty() => true,
                    Some((earlier, is_found)) if earlier == names => is_found,
                    _ => latest.insert((names, missing.finds(names, [resource]))).1,
                };
                if is_found
                    && filter.verdict.is_none_or(|verdict| verdict == answer.verdict)
                    && filter.client.as_ref().is_none_or(|name| name == client)
                {
                    found.push((Reverse(answer.at), answer, incident));
                }
            }
        }
        let total = found.len();
        let skipped = page.saturating_sub(1).min(total.saturating_sub(1) / per_page) * per_page;
        if skipped + per_page < total {
            found.select_nth_unstable_by_key(skipped + per_page, |(at, ..)| *at);
            found.truncate(skipped + per_page);
        }
        if skipped > 0 {
            found.select_nth_unstable_by_key(skipped, |(at, ..)| *at);
        }
        let shown = &mut found[skipped..];
        shown.sort_unstable_by_key(|(at, ..)| *at);
        let answers = shown.iter().map(|(_, answer, incident)| AnswerView::of(answer, incident));
        FoundAnswers { total, answers: answers.collect() }
    }

    /// The clients that incidents name.
    pub fn clients(&self) -> BTreeSet<SmolStr> {
        let incidents = self.table.all();
        let names: foldhash::HashSet<_> = incidents.iter().flat_map(|it| it.clients()).collect();
        names.into_iter().map(SmolStr::from).collect()
    }

    /// Whether an incident, open or resolved, names the resource or, for a list, one below it.
    pub fn has_incident_on(&self, resource: &str) -> bool {
        let below = resource.find("/*").map(|at| &resource[..=at]);
        let is_meant = |id: &str| below.map_or(id == resource, |below| id.starts_with(below));
        self.table.all().iter().any(|incident| incident.resources().any(is_meant))
    }

    /// The silences in force, each with its incident if that is still kept.
    pub fn silences(&self) -> Vec<(IncidentId, Silence, Option<View>)> {
        let silences = self.silences.all(self.clock.now()).into_iter();
        let view = |id: &IncidentId| self.incident(id).map(|it| self.brief_view(&it));
        silences.map(|(id, silence)| (id.clone(), silence, view(&id))).collect()
    }

    /// This process's calls.
    pub fn totals(&self) -> Counts {
        self.metrics.calls.totals()
    }

    pub async fn has_seen_nothing(&self) -> bool {
        self.totals().total() == 0
            && self.table.all().is_empty()
            && self.plots().await.iter().all(|plot| plot.total.calls == 0)
    }

    /// The calls of all replicas, in each of [`Window::ALL`].
    pub async fn plots(&self) -> [Plot; 4] {
        let now = self.clock.now();
        let mut plotters = Window::ALL.map(|window| Plotter::new(window.length(), now));
        let add = |row: &Row| plotters.iter_mut().for_each(|plotter| plotter.add(&row.series));
        self.history.each(CLIENTS, now, add).await;
        plotters.map(Plotter::finish)
    }

    /// One incident's calls, in each of [`Window::ALL`].
    pub async fn plots_of(&self, id: &IncidentId) -> [Plot; 4] {
        let now = self.clock.now();
        let series = self.history.of_incident(id, now).await;
        Window::ALL.map(|window| {
            let mut plotter = Plotter::new(window.length(), now);
            plotter.add(&series);
            plotter.finish()
        })
    }
}
