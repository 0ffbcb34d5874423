//! Incidents for the objects that loop without the wire showing it.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::{Finder, REFRESH, is_loop};
use crate::catalog::Catalog;
use crate::dialect::intercept_entry_for_provider;
use crate::gate::Gate;
use crate::kubernetes::PROVIDER;
use crate::kubernetes::object::cloud_of;
use crate::kubernetes::scan::{Activities, Cluster};
use crate::model::{Finding, Fix, Time};

impl Finder {
    pub(super) async fn report_unseen(
        &mut self,
        cluster: &Cluster,
        mut activities: Activities,
        now: Time,
    ) {
        let gate = self.gate.clone();
        let (reporter, key) = (&gate.services.reporter, &gate.services.key);
        for incident in reporter.incidents() {
            // Such an object is part of the wire's incident.
            if let Some(owner) =
                self.joins.get(&incident.finding.id).and_then(|it| it.owner.as_ref())
            {
                activities.remove(&owner.id);
            }
        }
        let mut open = HashSet::new();
        for (object, activity) in cluster.read_busy(&mut self.snapshot, activities).await {
            let Some(found) = self.snapshot.find_loop(&object, &activity, key) else { continue };
            // If the cluster goes out of reach, the incident ends by itself.
            let mut finding = Finding { resolves_after: Some(REFRESH * 20), ..found.finding };
            finding.fixes.push(how_to_see_it(&object.reference.id.group, &gate));
            self.post(cluster, &finding.id, &finding.cause, &object, now).await;
            open.insert(finding.id.clone());
            reporter.open(finding);
        }
        for incident in reporter.incidents() {
            let Finding { id, kind, provider, .. } = &incident.finding;
            if provider == PROVIDER && is_loop(*kind) && !open.contains(id) {
                reporter.resolve(id);
            }
        }
    }
}

/// Says what keeps the proxy from seeing the loop of an object in this API group.
fn how_to_see_it(group: &str, gate: &Gate) -> Fix {
    static BUILT_IN: LazyLock<Option<Catalog>> = LazyLock::new(|| Catalog::new(&[]).ok());
    let entry = BUILT_IN.as_ref().and_then(|catalog| intercept_entry_for_provider(group, catalog));
    match entry {
        Some(entry) if gate.policy().intercepts(&entry) != Some(true) => Fix::new(
            "noopgate tunnels this service's calls unread. To let it cut the loop, add this to \
             the policy, and have the controller trust noopgate's CA:",
            Some(format!("hosts:\n  intercept: [{entry}]")),
        ),
        None if cloud_of(group).is_none() => Fix::new(
            "To let noopgate cut the loop, add the host that this controller calls to the \
             policy's `hosts.intercept`.",
            None,
        ),
        _ => Fix::new(
            "noopgate has tied no repeated call to this object. If no other incident is about its \
             resource, check that the controller's HTTPS_PROXY points at noopgate.",
            None,
        ),
    }
}
