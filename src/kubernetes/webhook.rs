//! The validating admission webhook.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, State};
use axum::routing::post;
use axum::{Json, Router};
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview, Operation};
use kube::core::{DynamicObject, Status};
use serde_json::json;
use smol_str::SmolStr;

use super::api::{JSON, KubeApi, collection};
use super::manifest::Manifest;
use crate::gate::Gate;
use crate::guards::rules::{Change, Deployment, Edit};
use crate::model::{Call, Client, Controller, Digest, Kind};
use crate::policy::Mode;

/// A review holds two objects, of at most 3 MiB each.
const MAX_REVIEW_BYTES: usize = 8 << 20;
/// This is well inside the API server's own time-out.
const LIST_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
struct Webhook {
    gate: Arc<Gate>,
    api: KubeApi,
}

pub(super) fn router(gate: Arc<Gate>, api: KubeApi) -> Router {
    Router::new()
        .route("/validate", post(validate))
        .layer(DefaultBodyLimit::max(MAX_REVIEW_BYTES))
        .with_state(Webhook { gate, api })
}

async fn validate(
    State(webhook): State<Webhook>,
    Json(review): Json<AdmissionReview<DynamicObject>>,
) -> Json<AdmissionReview<DynamicObject>> {
    let request: AdmissionRequest<_> = match review.try_into() {
        Ok(request) => request,
        Err(error) => return Json(AdmissionResponse::invalid(error).into_review()),
    };
    let mut response = AdmissionResponse::from(&request);
    match webhook.judge(request).await {
        Ok(warnings) => response.warnings = Some(warnings),
        Err(message) => {
            response.allowed = false;
            response.result = Status::failure(&message, "Forbidden").with_code(403);
        }
    }
    Json(response.into_review())
}

impl Webhook {
    /// Returns the warnings for an update that is admitted, or the reason why it is refused.
    async fn judge(&self, request: AdmissionRequest<DynamicObject>) -> Result<Vec<String>, String> {
        let [old, new] = [request.old_object, request.object].map(|it| Manifest::new(json!(it)));
        let Some(old) = old else { return Ok(Vec::new()) };
        let user = request.user_info.username.unwrap_or_default();
        let mut call = call(&old, user.into(), request.operation == Operation::Delete);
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

    /// Lists them each time, because a cache could miss the rollout that began a moment ago.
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

/// Describes the update in the terms that a policy's `overrides` match.
fn call(object: &Manifest, user: SmolStr, is_delete: bool) -> Call {
    Call {
        client: Client { name: user, signed_in: false },
        credential: Digest::ABSENT,
        controller: Controller::Unknown,
        provider: super::PROVIDER.into(),
        account: object.namespace().unwrap_or_default(),
        region: SmolStr::default(),
        service: object.api_version().split('/').next().unwrap_or_default().into(),
        operation: if is_delete { "DELETE" } else { "UPDATE" }.into(),
        kind: if is_delete { Kind::Delete } else { Kind::Update },
        resource: None,
    }
}
