//! How much of the traffic noopgate can act on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Reporter, words};
use crate::model::IncidentId;

#[derive(Debug, Serialize, Deserialize)]
pub struct Coverage {
    /// Since start-up.
    pub services: Vec<ServiceCoverage>,
    /// Those of the last week, with the most calls first.
    pub loops: Vec<LoopGroup>,
    /// The connections since start-up that were passed on unread.
    pub tunnelled: u64,
    /// The busiest is first.
    pub tunnelled_hosts: Vec<TunnelledHost>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ServiceCoverage {
    pub provider: SmolStr,
    pub service: SmolStr,
    pub writes: u64,
    pub suppressible: u64,
    pub suppressed: u64,
    pub uninspected: u64,
}

/// The loops on one operation that noopgate treats alike.
#[derive(Debug, Serialize, Deserialize)]
pub struct LoopGroup {
    /// With its provider.
    pub service: SmolStr,
    pub operation: SmolStr,
    /// What noopgate does about them or, in `observe` mode, would do.
    pub action: String,
    /// The first condition for suppression that does not hold.
    pub unmet: Option<SmolStr>,
    pub loops: u64,
    pub calls: u64,
    pub example: IncidentId,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TunnelledHost {
    pub host: SmolStr,
    pub connections: u64,
}

impl Reporter {
    pub fn coverage(&self) -> Coverage {
        let tunnels = self.connections.tunnels.lock().clone().into_iter();
        let mut hosts: Vec<_> =
            tunnels.map(|(host, connections)| TunnelledHost { host, connections }).collect();
        hosts.sort_by_key(|it| (Reverse(it.connections), it.host.clone()));
        Coverage {
            services: self.metrics.calls.by_service(),
            loops: self.loop_groups(),
            tunnelled: hosts.iter().map(|it| it.connections).sum(),
            tunnelled_hosts: hosts,
        }
    }

    fn loop_groups(&self) -> Vec<LoopGroup> {
        let incidents = self.table.all();
        let mut groups = BTreeMap::new();
        for incident in incidents.iter().filter(|incident| incident.is_loop()) {
            let finding = &incident.finding;
            let unmet = finding.evidence.iter().find(|it| !it.holds).map(|it| &it.condition);
            let key = (&finding.provider, &finding.service, &finding.operation, &finding.action);
            let group = groups.entry((key, unmet)).or_insert_with(|| LoopGroup {
                service: words::service(&finding.provider, &finding.service),
                operation: finding.operation.clone(),
                action: finding.action.clone(),
                unmet: unmet.cloned(),
                loops: 0,
                calls: 0,
                example: finding.id.clone(),
            });
            group.loops += 1;
            group.calls += incident.calls.total();
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| Reverse(group.calls));
        groups
    }
}
