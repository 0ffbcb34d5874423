//! What people ask of the reporter.

use std::cmp::Reverse;
use std::sync::Arc;

use super::filter::{Words, searchable};
use super::{AnswerView, Counts, Coverage, Filter, History, Incident, Reporter, View};
use crate::model::{IncidentId, Time, Verdict};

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

    /// The newest made-up answers that have every word of `query`.
    pub fn answers(&self, query: &str, verdict: Option<Verdict>, limit: usize) -> Vec<AnswerView> {
        let words = Words::new(query);
        let incidents = self.table.all();
        let mut found = Vec::new();
        for incident in incidents.iter().filter(|incident| !incident.answers.is_empty()) {
            let missing = words.missing_from(searchable(&incident.finding));
            // A loop's answers are all alike, so only a storm's need a look of their own.
            let wanted = incident.answers.iter().filter(|answer| {
                let is_found = missing.is_empty()
                    || answer.resource.as_ref().is_some_and(|resource| {
                        missing.missing_from([resource.as_str(), &answer.operation]).is_empty()
                    });
                is_found && verdict.is_none_or(|verdict| verdict == answer.verdict)
            });
            found.extend(wanted.map(|answer| (Reverse(answer.at), answer, incident)));
        }
        if found.len() > limit {
            found.select_nth_unstable_by_key(limit, |(at, ..)| *at);
            found.truncate(limit);
        }
        found.sort_unstable_by_key(|(at, ..)| *at);
        found.into_iter().map(|(_, answer, incident)| AnswerView::of(answer, incident)).collect()
    }

    /// This process's calls.
    pub fn totals(&self) -> Counts {
        self.metrics.calls.totals()
    }

    pub fn coverage(&self) -> Coverage {
        self.metrics.calls.coverage()
    }

    pub async fn history(&self) -> History {
        self.plot_calls();
        self.traffic.history(&self.store, self.clock.now()).await
    }
}
