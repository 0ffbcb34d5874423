//! The metrics that alerts rest on. All exist from start-up, so that the first change is seen.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Weak;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use smol_str::SmolStr;

use super::{Reporter, encode_family};
use crate::model::IncidentKind;

const NO_LABELS: [(&str, &str); 0] = [];

/// Weak, since the reporter owns the registry that owns this.
#[derive(Debug)]
pub struct Gauges(pub Weak<Reporter>);

#[derive(Default)]
struct Group {
    open: u64,
    silenced: u64,
    oldest_seconds: u64,
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let Some(reporter) = self.0.upgrade() else { return Ok(()) };
        let groups = groups(&reporter);
        let mut by_group = |name, help, value: fn(&Group) -> u64| {
            let series = groups.iter().map(|((kind, client), group)| {
                ([("kind", kind.as_str()), ("client", client)], ConstGauge::new(value(group)))
            });
            encode_family(&mut encoder, name, help, series)
        };
        by_group("open_incidents", "Open incidents that are not silenced.", |it| it.open)?;
        by_group("silenced_incidents", "Open incidents that are silenced.", |it| it.silenced)?;
        let help = "The age of the oldest open incident that is not silenced.";
        by_group("incident_age_seconds", help, |it| it.oldest_seconds)?;

        let store = reporter.store.health();
        let alone = |value: u64| [(NO_LABELS, ConstGauge::new(value))];
        let help = "1 while the store saves what it is given.";
        encode_family(&mut encoder, "store_available", help, alone(store.available.into()))?;
        let help = "1 while suppression is paused, since a replica may have written unseen.";
        encode_family(&mut encoder, "store_in_doubt", help, alone(store.in_doubt.into()))?;
        let help = "The memory that the store's records take.";
        encode_family(&mut encoder, "store_bytes", help, alone(store.bytes as u64))?;
        let help = "Records in the store.";
        encode_family(&mut encoder, "store_records", help, alone(store.records as u64))?;
        let evictions = [(NO_LABELS, ConstCounter::new(store.evictions))];
        let help = "Records that were dropped for lack of room.";
        encode_family(&mut encoder, "store_evictions", help, evictions)
    }
}

fn groups(reporter: &Reporter) -> BTreeMap<(IncidentKind, SmolStr), Group> {
    let now = reporter.clock.now();
    let kinds = IncidentKind::ALL.iter();
    let mut groups: BTreeMap<_, _> =
        kinds.map(|kind| ((*kind, SmolStr::default()), Group::default())).collect();
    for incident in reporter.table.all().iter().filter(|incident| incident.is_open()) {
        let finding = &incident.finding;
        let client = reporter.metrics.client_label(&finding.client);
        let group = groups.entry((finding.kind, client)).or_default();
        if reporter.silences.of(&finding.id, now).is_some() {
            group.silenced += 1;
        } else {
            group.open += 1;
            let began =
                if incident.times_reopened > 0 { incident.opened_at } else { finding.since };
            group.oldest_seconds = group.oldest_seconds.max(now.since(began).as_secs());
        }
    }
    groups
}
