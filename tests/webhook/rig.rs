//! The webhook without sockets, before an API server that only lists MachineDeployments.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http::Response;
use http_body_util::BodyExt;
use noopgate::guards::DirectiveKind;
use noopgate::guards::rules::Attribution;
use noopgate::kubernetes::{Manifests, webhook};
use noopgate::model::{IncidentId, IncidentKind};
use noopgate::policy::Policy;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::support::{Rig, request};

pub const PROTECT: &str = "protect: ['prod*']";
pub const DEFAULTS: &str = "mode: enforce";

#[derive(Debug, PartialEq)]
pub enum Answer {
    Admitted,
    Warned(String),
    Refused(String),
}

impl Answer {
    #[track_caller]
    pub fn assert_refused(&self, reason: &str) {
        assert!(matches!(self, Self::Refused(text) if text.contains(reason)), "{self:?}");
    }

    #[track_caller]
    pub fn assert_warned(&self, reason: &str) {
        assert!(matches!(self, Self::Warned(text) if text.contains(reason)), "{self:?}");
    }

    #[track_caller]
    pub fn hold(&self) -> IncidentId {
        let (Self::Refused(text) | Self::Warned(text)) = self else { panic!("it was admitted") };
        let (_, rest) = text.split_once("noopgate approve ").expect(text);
        IncidentId(rest.split(' ').next().unwrap().into())
    }
}

pub struct Webhook {
    pub rig: Rig,
    pub router: axum::Router,
    /// `None` while the API server fails.
    listed: Arc<Mutex<Option<Vec<Value>>>>,
}

impl Webhook {
    pub async fn new(policy: &str) -> Self {
        let (rig, listed) = (Rig::new(policy).await, Arc::new(Mutex::new(Some(Vec::new()))));
        let items = Arc::clone(&listed);
        let api = tower::service_fn(move |_| {
            let (status, body) = match &*items.lock() {
                Some(items) => (200, json!({"items": items})),
                None => (500, json!({"kind": "Status", "code": 500})),
            };
            let response = Response::builder().status(status).body(body.to_string()).unwrap();
            std::future::ready(Ok::<_, Infallible>(response))
        });
        let router = webhook::router(rig.gate.clone(), kube::Client::new(api, "default"));
        Self { rig, router, listed }
    }

    pub fn store(&self, deployments: &[&Value]) {
        *self.listed.lock() = Some(deployments.iter().copied().cloned().collect());
    }

    pub fn break_api_server(&self) {
        *self.listed.lock() = None;
    }

    pub async fn update(&self, old: &Value, new: &Value) -> Answer {
        self.send(old, new, json!({})).await
    }

    /// `new` is null for a delete, and `changes` is laid over the review's request.
    pub async fn send(&self, old: &Value, new: &Value, changes: Value) -> Answer {
        let review = request("POST /validate", review(old, new, changes));
        let response = self.router.clone().oneshot(review.map(axum::body::Body::from)).await;
        let body = response.unwrap().into_body().collect().await.unwrap().to_bytes();
        let response = &serde_json::from_slice::<Value>(&body).unwrap()["response"];
        let warnings = response["warnings"].as_array().into_iter().flatten();
        let warnings: Vec<_> = warnings.filter_map(Value::as_str).collect();
        match response["status"]["message"].as_str() {
            Some(message) if response["allowed"] == false => Answer::Refused(message.into()),
            _ if warnings.is_empty() => Answer::Admitted,
            _ => Answer::Warned(warnings.join(" ")),
        }
    }

    pub async fn approve(&self, hold: &IncidentId) {
        let given = Attribution { at: self.rig.gate.services.clock.now(), ..Default::default() };
        self.rig.gate.guards.approve(hold, given, Duration::from_hours(24)).await.unwrap();
    }

    pub async fn freeze(&self) {
        let now = self.rig.gate.services.clock.now();
        let (given, until) = (json!({"by": "ops", "at": now}), now + Duration::from_hours(1));
        let freeze = json!({"cluster": "*", "until": until, "signature": given});
        let freeze = serde_json::from_value(freeze).unwrap();
        self.rig.gate.guards.give(DirectiveKind::Freeze, freeze).await.unwrap();
    }

    pub fn holds(&self) -> Vec<IncidentId> {
        self.rig.findings(IncidentKind::HeldChange).into_iter().map(|it| it.id).collect()
    }
}

pub fn review(old: &Value, new: &Value, changes: Value) -> Value {
    let (group, version) = old["apiVersion"].as_str().unwrap().split_once('/').unwrap();
    let plural = format!("{}s", old["kind"].as_str().unwrap().to_lowercase());
    let request = json!({
        "uid": "1",
        "kind": {"group": group, "version": version, "kind": old["kind"]},
        "resource": {"group": group, "version": version, "resource": plural},
        "name": old["metadata"]["name"],
        "namespace": old["metadata"]["namespace"],
        "operation": if new.is_null() { "DELETE" } else { "UPDATE" },
        "userInfo": {"username": "alice"},
        "oldObject": old,
        "object": new,
    });
    let request = patched(&request, changes);
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

/// Returns the webhook's answer to one change, and asserts that `noopgate check` gives the same.
pub async fn judged(policy: &str, old: &Value, new: &Value, siblings: &[&Value]) -> Answer {
    let webhook = Webhook::new(policy).await;
    webhook.store(&[&[old], siblings].concat());
    let answer = webhook.update(old, new).await;

    let [old, new] = [old, new].map(|object| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, json!([object, siblings]).to_string()).unwrap();
        Manifests::read(file.path()).unwrap()
    });
    let objections = old.objections(&new, &Policy::parse(policy).unwrap());
    let messages = |refused| {
        let chosen = objections.iter().filter(|it| it.refused == refused);
        chosen.map(|it| it.message.as_str()).collect::<Vec<_>>().join(" ")
    };
    match (messages(true), messages(false)) {
        (refusals, _) if !refusals.is_empty() => answer.assert_refused(&refusals),
        (_, warnings) if !warnings.is_empty() => assert_eq!(answer, Answer::Warned(warnings)),
        _ => assert_eq!(answer, Answer::Admitted),
    }
    answer
}

/// Applies a merge patch in which a list's items are patched by position.
pub fn patched(object: &Value, patch: Value) -> Value {
    match (object.clone(), patch) {
        (Value::Object(mut members), Value::Object(patch)) => {
            for (name, value) in patch {
                match patched(&object[&name], value) {
                    Value::Null => members.remove(&name),
                    value => members.insert(name, value),
                };
            }
            members.into()
        }
        (Value::Array(items), Value::Array(patch)) => {
            items.iter().zip(patch).map(|(item, patch)| patched(item, patch)).collect()
        }
        (_, patch) => patch,
    }
}

/// A Shoot with the worker groups `a` and `b`.
pub fn shoot() -> Value {
    let machine = json!({"type": "m5.large", "image": {"name": "linux", "version": "1.0.0"}});
    let worker = |name| json!({"name": name, "machine": machine, "maximum": 3});
    json!({
        "apiVersion": "core.gardener.cloud/v1beta1",
        "kind": "Shoot",
        "metadata": {"name": "prod", "namespace": "garden-a", "generation": 1},
        "spec": {
            "kubernetes": {"version": "1.33.4", "kubelet": {"kubeReserved": {"memory": "1Gi"}}},
            "provider": {"workers": [worker("a"), worker("b")]},
        },
    })
}

/// A MachineDeployment of the cluster `prod`, at rest.
pub fn deployment(name: &str) -> Value {
    let template = json!({"version": "v1.33.4", "infrastructureRef": {"kind": "T", "name": "old"}});
    json!({
        "apiVersion": "cluster.x-k8s.io/v1beta2",
        "kind": "MachineDeployment",
        "metadata": {"name": name, "namespace": "fleet", "generation": 1},
        "spec": {"clusterName": "prod", "replicas": 3, "template": {"spec": template}},
        "status": {"observedGeneration": 1, "replicas": 3, "upToDateReplicas": 3, "availableReplicas": 3},
    })
}

pub fn with_template(deployment: &Value, name: &str) -> Value {
    let template = json!({"spec": {"infrastructureRef": {"name": name}}});
    patched(deployment, json!({"spec": {"template": template}}))
}

pub fn with_old_machines(deployment: &Value) -> Value {
    patched(deployment, json!({"status": {"upToDateReplicas": 1}}))
}

pub fn annotated(object: &Value, name: &str, value: &str) -> Value {
    patched(object, json!({"metadata": {"annotations": {name: value}}}))
}
