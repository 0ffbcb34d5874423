//! Incidents for the objects that loop without the wire showing it.

use std::collections::HashSet;

use super::{Finder, REFRESH, is_loop};
use crate::kubernetes::PROVIDER;
use crate::kubernetes::scan::{Activities, Cluster};
use crate::model::{Finding, Time};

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
            let finding = Finding { resolves_after: Some(REFRESH * 20), ..found.finding };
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
