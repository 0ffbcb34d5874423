//! Posts a loop's cause as an Event on its object and on its claim, where their team will see it.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::json;

use crate::kubernetes::api::{KubeApi, events_path};
use crate::kubernetes::object::Reference;
use crate::model::{Cause, IncidentId, Time};

/// The API server drops an Event an hour after its last write.
const REPOST_AFTER: Duration = Duration::from_mins(20);
/// The API server takes no longer message from `events.k8s.io`, and tools expect none.
const MAX_SUMMARY_BYTES: usize = 900;

#[derive(Default)]
pub(super) struct Poster {
    posted: HashMap<IncidentId, (String, Time)>,
}

impl Poster {
    /// `subjects` are the object and then its ancestors, of which only the outermost is told.
    pub async fn post(
        &mut self,
        api: &KubeApi,
        id: &IncidentId,
        cause: &Cause,
        subjects: &[Reference],
        now: Time,
    ) {
        self.posted.retain(|_, (_, at)| now.since(*at) < REPOST_AFTER);
        let summary = &cause.summary[..cause.summary.floor_char_boundary(MAX_SUMMARY_BYTES)];
        let message = format!("{summary} For the fix, run: noopgate explain {id}");
        let Some((object, ancestors)) = subjects.split_first() else { return };
        if self.posted.get(id).is_some_and(|(posted, _)| *posted == message) {
            return;
        }
        // A claim that only a label names has no kind, so no Event can refer to it.
        let outermost = ancestors.iter().rfind(|it| !it.version.is_empty());
        let for_claim =
            outermost.map(|it| (it, format!("{} {}: {message}", object.kind, object.id.name)));
        for (subject, message) in std::iter::once((object, message.clone())).chain(for_claim) {
            if let Err(error) = apply(api, id, subject, &message, now).await {
                tracing::warn!(incident = %id, "cannot post an Event: {error:#}");
            }
        }
        self.posted.insert(id.clone(), (message, now));
    }
}

/// The Event's name follows from the incident, so replicas and restarts write the same one.
async fn apply(
    api: &KubeApi,
    id: &IncidentId,
    subject: &Reference,
    message: &str,
    now: Time,
) -> anyhow::Result<()> {
    let namespace = subject.id.namespace.as_deref();
    let name = format!("noopgate-{id}.{}", subject.id.kind);
    let event = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": name},
        "involvedObject": {
            "apiVersion": subject.api_version(),
            "kind": subject.kind,
            "namespace": namespace,
            "name": subject.id.name,
            "uid": subject.uid,
        },
        "type": "Warning",
        "reason": "ReconcileLoop",
        "message": message,
        "source": {"component": "noopgate"},
        "count": 1,
        "firstTimestamp": now.timestamp(),
        "lastTimestamp": now.timestamp(),
    });
    api.apply(&format!("{}/{name}", events_path(namespace.or(Some("default")))), &event).await
}
