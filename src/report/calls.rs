//! The counters that every call passes, with a bound on each label's values.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::mem::take;

use foldhash::HashMap;
use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::counter::ConstCounter;
use smol_str::SmolStr;

use super::counts::{Counts, Figures, VERDICTS};
use super::metrics::encode_family;
use super::{CallReport, ServiceCoverage, Totals};
use crate::codec::DecodeError;
use crate::model::{Call, Kind};

const MAX_CLIENTS: usize = 100;
const MAX_SERIES: usize = 2000;
const MAX_LABEL_BYTES: usize = 100;
const OTHER: SmolStr = SmolStr::new_static("other");

#[derive(Debug, Default)]
pub struct Calls(Mutex<Table>);

#[derive(Debug, Default)]
struct Table {
    series: HashMap<Labels, SeriesCounts>,
    clients: HashSet<SmolStr>,
    totals: Counts,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Labels {
    client: SmolStr,
    provider: SmolStr,
    service: SmolStr,
    kind: Kind,
}

#[derive(Clone, Debug, Default)]
struct SeriesCounts {
    figures: Figures,
    uninspected: BTreeMap<DecodeError, u64>,
    suppressible: u64,
    is_active: bool,
}

impl SeriesCounts {
    fn add(&mut self, report: &CallReport<'_>, figures: Figures) {
        self.figures += figures;
        if let Some(error) = report.uninspected {
            *self.uninspected.entry(error).or_default() += 1;
        }
        self.suppressible += u64::from(report.suppressible);
        self.is_active = true;
    }
}

impl Table {
    fn client_label(&mut self, client: &SmolStr) -> SmolStr {
        if self.clients.len() < MAX_CLIENTS && client.len() <= MAX_LABEL_BYTES {
            self.clients.insert(client.clone());
        }
        self.clients.get(client).cloned().unwrap_or(OTHER)
    }

    fn bounded(&mut self, labels: Labels) -> Labels {
        let labels = Labels { client: self.client_label(&labels.client), ..labels };
        let has_room = self.series.len() < MAX_SERIES && labels.service.len() <= MAX_LABEL_BYTES;
        if has_room || self.series.contains_key(&labels) {
            labels
        } else {
            Labels { service: OTHER, ..labels }
        }
    }
}

impl Calls {
    pub(super) fn count(&self, report: &CallReport<'_>, figures: Figures) {
        self.change(report.call, |counts| counts.add(report, figures), figures.calls);
    }

    /// Adds to a call's figures, apart from its count.
    pub(super) fn amend(&self, call: &Call, figures: Figures) {
        self.change(call, |counts| counts.figures += figures, figures.calls);
    }

    fn change(&self, call: &Call, change: impl FnOnce(&mut SeriesCounts), calls: Counts) {
        let labels = Labels {
            client: call.client.name.clone(),
            provider: call.provider.clone(),
            service: call.service.clone(),
            kind: call.kind,
        };
        let mut table = self.0.lock();
        table.totals += calls;
        if let Some(counts) = table.series.get_mut(&labels) {
            return change(counts);
        }
        let labels = table.bounded(labels);
        change(table.series.entry(labels).or_default());
    }

    pub fn client_label(&self, client: &SmolStr) -> SmolStr {
        self.0.lock().client_label(client)
    }

    pub fn totals(&self) -> Counts {
        self.0.lock().totals
    }

    pub fn of_client(&self, client: &str) -> u64 {
        let table = self.0.lock();
        let own = table.series.iter().filter(|(labels, _)| labels.client == client);
        own.map(|(_, counts)| counts.figures.calls.total()).sum()
    }

    pub fn by_service(&self) -> Vec<ServiceCoverage> {
        let mut services = BTreeMap::new();
        for (Labels { provider, service, kind, .. }, counts) in &self.0.lock().series {
            let (provider, service) = (provider.clone(), service.clone());
            let sum = services.entry((provider.clone(), service.clone()));
            let sum = sum.or_insert(ServiceCoverage { provider, service, ..Default::default() });
            sum.writes += if kind.is_write() { counts.figures.calls.total() } else { 0 };
            sum.suppressible += counts.suppressible;
            sum.suppressed += counts.figures.calls.suppressed;
            sum.uninspected += counts.uninspected.values().sum::<u64>();
        }
        services.into_values().collect()
    }

    /// If labels have run out, frees those of the series that counted nothing since the last time.
    /// Otherwise the addresses of pods that are long gone would keep them for ever.
    pub fn retire_idle(&self) {
        let table = &mut *self.0.lock();
        let has_room = table.clients.len() < MAX_CLIENTS && table.series.len() < MAX_SERIES;
        table.series.retain(|_, counts| take(&mut counts.is_active) || has_room);
        table.clients = table.series.keys().map(|labels| labels.client.clone()).collect();
    }
}

impl Collector for Calls {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let series = self.0.lock().series.clone();
        let calls = series.iter().flat_map(|(labels, counts)| {
            let seen = VERDICTS.into_iter().filter(|verdict| counts.figures.calls.of(*verdict) > 0);
            seen.map(move |verdict| {
                let labels = [
                    ("client", labels.client.as_str()),
                    ("provider", &labels.provider),
                    ("service", &labels.service),
                    ("kind", labels.kind.as_str()),
                    ("verdict", verdict.as_str()),
                ];
                (labels, ConstCounter::new(counts.figures.calls.of(verdict)))
            })
        });
        encode_family(&mut encoder, "calls", "Calls, by what became of them.", calls)?;

        let mut estimates = BTreeMap::<_, Figures>::new();
        for (Labels { client, provider, service, .. }, counts) in &series {
            let labels = [("client", &**client), ("provider", provider), ("service", service)];
            *estimates.entry(labels).or_default() += counts.figures;
        }
        let mut estimate = |name, help, value: fn(Totals) -> u64| {
            let series = (estimates.iter())
                .map(|(labels, sum)| (*labels, ConstCounter::new(value((*sum).into()))));
            encode_family(&mut encoder, name, help, series)
        };
        let help = "An estimate of the calls that loops never sent, because they were slowed.";
        estimate("spared_by_slowing", help, |totals| totals.spared_by_slowing)?;
        let help = "An estimate of the calls that enforce mode would have spared.";
        estimate("would_spare", help, |totals| totals.would_spare)?;

        let mut uninspected = BTreeMap::new();
        for (Labels { provider, service, .. }, counts) in &series {
            for (error, count) in &counts.uninspected {
                let labels =
                    [("provider", &**provider), ("service", service), ("reason", error.as_str())];
                *uninspected.entry(labels).or_insert(0) += count;
            }
        }
        let uninspected = uninspected.into_iter().map(|(labels, n)| (labels, ConstCounter::new(n)));
        let help = "Calls that were passed on without being understood, by reason.";
        encode_family(&mut encoder, "uninspected_calls", help, uninspected)?;

        let services = self.by_service();
        let suppressible = services.iter().map(|it| {
            let labels = [("provider", it.provider.as_str()), ("service", &it.service)];
            (labels, ConstCounter::new(it.suppressible))
        });
        let help = "Writes that the catalog knows to be declarative.";
        encode_family(&mut encoder, "suppressible_writes", help, suppressible)
    }
}
