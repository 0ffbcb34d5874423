//! The validating admission webhook.

mod listener;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, State};
use axum::routing::post;
use axum::{Json, Router};
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use kube::core::{DynamicObject, Status};
use serde_json::{Value, json};

pub use listener::WebhookListener;

use super::api::{JSON, KubeApi, collection};
use super::manifest::Manifest;
use crate::gate::Gate;
use crate::guards::rules::{Change, Edit, Siblings};

/// A review holds two objects, of at most 3 MiB each.
const MAX_REVIEW_BYTES: usize = 8 << 20;
/// This is well inside the API server's own time-out.
const LIST_TIMEOUT: Duration = Duration::from_secs(3);
const FLUX_FIELD_MANAGER: &str = "kustomize-controller";

type Request = AdmissionRequest<DynamicObject>;

#[derive(Clone)]
struct Webhook {
    gate: Arc<Gate>,
    api: KubeApi,
}

/// Answers reviews at `/validate`. It does not authenticate its callers: [`WebhookListener`] does.
pub fn router(gate: Arc<Gate>, client: kube::Client) -> Router {
    Router::new()
        .route("/validate", post(validate))
        .layer(DefaultBodyLimit::max(MAX_REVIEW_BYTES))
        .with_state(Webhook { gate, api: KubeApi(client) })
}

async fn validate(
    State(webhook): State<Webhook>,
    Json(review): Json<AdmissionReview<DynamicObject>>,
) -> Json<AdmissionReview<DynamicObject>> {
    let request: Request = match review.try_into() {
        Ok(request) => request,
        Err(error) => return Json(AdmissionResponse::invalid(error).into_review()),
    };
    let mut response = AdmissionResponse::from(&request);
    match webhook.judge(&request).await {
        Ok(warnings) => response.warnings = Some(warnings),
        Err(message) => {
            response.allowed = false;
            response.result = Status::failure(&message, "Forbidden").with_code(403);
        }
    }
    Json(response.into_review())
}

impl Webhook {
    /// Returns the warnings for a change that is admitted, or the reason why it is refused.
    async fn judge(&self, request: &Request) -> Result<Vec<String>, String> {
        let Some((old, new)) = self.before_and_after(request).await else { return Ok(Vec::new()) };
        let user = request.user_info.username.as_deref().unwrap_or_default();
        let (key, policy) = (&self.gate.services.key, self.gate.policy());
        let Some((mut proposal, mode)) = old.propose(new.as_ref(), user, key, &policy) else {
            return Ok(Vec::new());
        };
        let mut takes_turns = false;
        if let Change::Edit(Edit { turn: Some(turn), .. }) = &mut proposal.change {
            takes_turns = true;
            match self.siblings(&old).await {
                Some(others) => turn.others = others,
                None => turn.others_unknown = true,
            }
        }
        match self.gate.guards.admit(&policy, mode, &proposal, request.dry_run).await {
            // Flux applies nothing if one dry run fails, not even the repair of the deployment that
            // this one waits for. The real request follows, and is refused.
            Err(message) if takes_turns && is_flux_dry_run(request) => Ok(vec![message]),
            answer => answer,
        }
    }

    /// Returns `None` for a request that cannot affect a node.
    async fn before_and_after(&self, request: &Request) -> Option<(Manifest, Option<Manifest>)> {
        match request.sub_resource.as_deref().unwrap_or_default() {
            "" => {
                let old = Manifest::new(json!(request.old_object))?;
                Some((old, Manifest::new(json!(request.object))))
            }
            "scale" if request.resource.resource == "machinedeployments" => {
                // A Scale leaves out a count of zero.
                let [from, to] = [&request.old_object, &request.object].map(|scale| {
                    scale.as_ref().and_then(|it| it.data["spec"]["replicas"].as_i64()).unwrap_or(0)
                });
                if from == 0 || to != 0 {
                    return None;
                }
                let scaled = self.scaled_deployment(request).await?;
                Some((scaled.clone().with_replicas(from), Some(scaled.with_replicas(to))))
            }
            _ => None,
        }
    }

    /// A Scale does not name its cluster. If the deployment cannot be read, its own name stands in
    /// for that, since it usually begins with the cluster's.
    async fn scaled_deployment(&self, request: &Request) -> Option<Manifest> {
        let unread = Manifest::new(json!({
            "apiVersion": format!("{}/{}", request.resource.group, request.resource.version),
            "kind": "MachineDeployment",
            "metadata": {"name": request.name, "namespace": request.namespace},
            "spec": {},
        }))?;
        let named = |other: Manifest| (other.name() == request.name).then_some(other);
        let found = self.list(&unread, &format!("metadata.name={}", request.name), named).await;
        Some(found.and_then(|mut found| found.pop()).unwrap_or(unread))
    }

    /// Lists them each time, because a cache could miss the rollout that began a moment ago.
    async fn siblings(&self, own: &Manifest) -> Option<Siblings> {
        let (name, cluster) = (own.name(), own.cluster_name());
        let sibling = |other: Manifest| {
            let belongs = other.cluster_name() == cluster && other.name() != name;
            belongs.then(|| (other.name(), other.progress()))
        };
        Some(self.list(own, "", sibling).await?.into_iter().collect())
    }

    /// Lists the MachineDeployments in the namespace of `beside`.
    async fn list<T>(
        &self,
        beside: &Manifest,
        fields: &str,
        keep: impl Fn(Manifest) -> Option<T>,
    ) -> Option<Vec<T>> {
        let namespace = beside.namespace();
        let path = collection(&beside.api_version(), namespace.as_deref(), "machinedeployments");
        let listing = self.api.list(&path, fields, JSON, |it: Value| keep(Manifest::new(it)?));
        let listed = async { tokio::time::timeout(LIST_TIMEOUT, listing).await? }.await;
        listed.inspect_err(|error| tracing::warn!("cannot list MachineDeployments: {error:#}")).ok()
    }
}

fn is_flux_dry_run(request: &Request) -> bool {
    request.dry_run && request.options.iter().any(|it| it.0["fieldManager"] == FLUX_FIELD_MANAGER)
}
