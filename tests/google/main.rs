//! Google's APIs through the real gate.

#[path = "../support/mod.rs"]
mod support;

mod alternate_names;
mod answers;
mod field_cases;
mod gke;
mod grpc;
mod models;
mod rest;
mod rivals;
mod services;
mod shape;

use noopgate::model::IncidentKind;
use serde_json::{Value, json};
use support::{Pair, Reply, Rig, ok, request, suspects, verdicts};

const CLUSTER: &str = "https://container.googleapis.com/v1/projects/p/locations/l/clusters/c";
const POOL: &str =
    "https://container.googleapis.com/v1/projects/p/locations/l/clusters/c/nodePools/np";

const SUPPRESS_IGNORED: &str = "loops: { ignored: suppress }";
const PASSES: usize = 8;

/// A controller that reads and then writes, against a cloud that never changes.
#[derive(Clone)]
struct Loop {
    read: Pair,
    write: Pair,
}

impl Loop {
    /// The write's answer says only that it is done, in the words of every kind of operation.
    fn new(url: &str, state: Value, write: &str, body: Value) -> Self {
        let done = json!({"status": "DONE", "done": true});
        Loop {
            read: (request(&format!("GET {url}"), ""), ok(state)),
            write: (request(write, body), ok(done)),
        }
    }

    fn answered(self, answer: &Value) -> Self {
        Loop { write: (self.write.0, ok(answer)), ..self }
    }

    fn put(url: &str, state: Value, body: Value) -> Self {
        Self::new(url, state, &format!("PUT {url}"), body)
    }

    /// The last reply, which must be a suppression, after a first write that was forwarded.
    async fn suppressed(&self, rig: &Rig) -> Reply {
        let mut replies = rig.repeat(PASSES, &self.read, &self.write).await;
        let seen = verdicts(&replies);
        let findings = rig.findings(IncidentKind::NoopLoop);
        assert!(seen[0] == "forwarded" && seen[4..] == ["suppressed"; 4], "{seen:?} {findings:#?}");
        replies.remove(PASSES - 1)
    }

    async fn is_never_suppressed(&self, policy: &str) -> bool {
        let replies = Rig::new(policy).await.repeat(PASSES, &self.read, &self.write).await;
        verdicts(&replies) == ["forwarded"; PASSES]
    }

    /// The verdict on one more pass whose write has another body.
    async fn then_writes(&self, rig: &Rig, body: Value) -> String {
        let write = (self.write.0.clone().map(|_| body.to_string().into()), self.write.1.clone());
        rig.repeat(1, &self.read, &write).await[0].verdict().to_owned()
    }
}

#[track_caller]
fn assert_names(rig: &Rig, kind: IncidentKind, field: &str) {
    let finding = rig.finding(kind);
    assert!(suspects(&finding).contains(&field), "{field} is not in {:#?}", finding.cause);
}
