//! The validating admission webhook.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, State};
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use smol_str::SmolStr;

use super::api::{JSON, KubeApi, collection};
use super::manifest::{Manifest, text};
use crate::gate::Gate;
use crate::guards::rules::{Change, Deployment, Edit};
use crate::model::{Call, Client, Controller, Digest, Kind};
use crate::policy::Mode;

/// A review holds two objects, of at most 3 MiB each.
const LARGEST_REVIEW: usize = 8 << 20;
/// Well inside the API server's own time-out.
const LIST_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
struct Webhook {
    gate: Arc<Gate>,
    api: KubeApi,
}

#[derive(Deserialize)]
struct Review {
    request: Request,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    uid: String,
    operation: SmolStr,
    user_info: Value,
    object: Value,
    old_object: Value,
    dry_run: bool,
}

pub(super) fn router(gate: Arc<Gate>, api: KubeApi) -> Router {
    Router::new()
        .route("/validate", post(validate))
        .layer(DefaultBodyLimit::max(LARGEST_REVIEW))
        .with_state(Webhook { gate, api })
}

async fn validate(State(webhook): State<Webhook>, Json(review): Json<Review>) -> Json<Value> {
    let uid = review.request.uid.clone();
    let response = match webhook.judge(review.request).await {
        Ok(warnings) => json!({"uid": uid, "allowed": true, "warnings": warnings}),
        Err(message) => {
            let status = json!({"code": 403, "reason": "Forbidden", "message": message});
            json!({"uid": uid, "allowed": false, "status": status})
        }
    };
    Json(
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
    )
}

impl Webhook {
    /// The warnings for an update that may go on, or the reason why it may not.
    async fn judge(&self, request: Request) -> Result<Vec<String>, String> {
        let Some(old) = Manifest::new(request.old_object) else { return Ok(Vec::new()) };
        let new = Manifest::new(request.object);
        let user = text(&request.user_info, "/username").unwrap_or_default();
        let mut call = call(&old, user, &request.operation);
        let Some(mut proposal) = old.propose(new.as_ref(), &self.gate.services.key, (&call).into())
        else {
            return Ok(Vec::new());
        };
        call.resource = Some(proposal.subject().id.as_str().into());
        let policy = self.gate.policy();
        let (mode, _) = policy.for_call(&call);
        if mode == Mode::Bypass {
            return Ok(Vec::new());
        }

        let mut warnings = Vec::new();
        if let Change::Edit(Edit { turn: Some(turn), .. }) = &mut proposal.change {
            match self.siblings(&old).await {
                Ok(others) => turn.others = others,
                Err(error) => {
                    tracing::warn!("cannot list MachineDeployments: {error:#}");
                    warnings
                        .push("noopgate cannot see which MachineDeployments are rolling".into());
                }
            }
        }
        warnings.extend(self.gate.guards.admit(&policy, mode, &proposal, request.dry_run).await?);
        Ok(warnings)
    }

    /// Read anew each time, since a cache could miss the rollout that began a moment ago.
    async fn siblings(&self, own: &Manifest) -> anyhow::Result<BTreeMap<SmolStr, Deployment>> {
        let (name, cluster) = (own.name(), own.cluster_name());
        let sibling = |object| {
            let other = Manifest::new(object)?;
            let belongs = other.cluster_name() == cluster && other.name() != name;
            belongs.then(|| (other.name(), other.progress()))
        };
        let path = collection(&own.api_version(), own.namespace().as_deref(), "machinedeployments");
        let listed = tokio::time::timeout(LIST_TIMEOUT, self.api.list(&path, "", JSON, sibling));
        Ok(listed.await??.into_iter().collect())
    }
}

/// The update in the terms that a policy's `overrides` match.
fn call(object: &Manifest, user: SmolStr, operation: &str) -> Call {
    Call {
        client: Client { name: user, signed_in: false },
        credential: Digest::ABSENT,
        controller: Controller::Unknown,
        provider: super::PROVIDER.into(),
        account: object.namespace().unwrap_or_default(),
        region: SmolStr::default(),
        service: object.api_version().split('/').next().unwrap_or_default().into(),
        operation: operation.into(),
        kind: if operation == "DELETE" { Kind::Delete } else { Kind::Update },
        resource: None,
    }
}
