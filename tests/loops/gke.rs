//! One GKE node pool behind the gate, and a client of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::support::*;

pub const LOCATION: &str = "https://container.googleapis.com/v1/projects/p/locations/l";
pub const CLUSTER: &str = "/clusters/c";
pub const LIST: &str = "/clusters/c/nodePools";
pub const POOL: &str = "/clusters/c/nodePools/web";
pub const VERSION: &str = "1.30.5-gke.100";
pub const F: &str = "forwarded";
pub const S: &str = "suppressed";

/// What provider-gcp sends for any difference that it sees.
pub fn update() -> Value {
    json!({"imageType": "cos_containerd", "locations": ["l-a"], "nodeVersion": VERSION})
}

pub fn labels(labels: Value) -> Value {
    json!({"labels": {"labels": labels}})
}

pub struct Gke {
    pub pool: Value,
    pub master_version: &'static str,
    pub latency: Duration,
    /// How long an update keeps the pool reconciling and its operation running.
    pub busy_for: Duration,
    pub operations_fail: bool,
    pub drops_labels: bool,
    pub read_error: Option<u16>,
    /// The status, code and message with which writes are rejected.
    pub write_error: Option<(u16, &'static str, &'static str)>,
    pub calls: usize,
    pub writes: usize,
    busy_until: Instant,
}

impl Gke {
    fn serve(&mut self, request: &Request<Bytes>) -> Response<Bytes> {
        let error = |(status, code, message): (u16, &str, &str)| {
            answer(status, json!({"error": {"code": status, "status": code, "message": message}}))
        };
        let (path, busy) = (request.uri().path(), Instant::now() < self.busy_until);
        self.calls += 1;
        if request.method() != "GET" {
            self.writes += 1;
            if let Some(rejection) = self.write_error {
                return error(rejection);
            }
            self.apply(&serde_json::from_slice(request.body()).unwrap_or_default());
            self.busy_until = Instant::now() + self.busy_for;
            return self.operation();
        }
        let mut pool = self.pool.clone();
        pool["status"] = json!(if busy { "RECONCILING" } else { "RUNNING" });
        match self.read_error {
            _ if path.contains("/operations/") => self.operation(),
            Some(status) => error((status, "", "No.")),
            None if path.ends_with(POOL) => ok(pool),
            None => ok(
                json!({"name": "c", "status": "RUNNING", "currentMasterVersion": self.master_version, "nodePools": [pool]}),
            ),
        }
    }

    fn apply(&mut self, body: &Value) {
        if let Some(created) = body.get("nodePool") {
            self.pool["config"] = created["config"].clone();
            if let Some(scopes) = self.pool["config"]["oauthScopes"].as_array_mut() {
                scopes.sort_by_key(Value::to_string);
            }
        }
        if let Some(image) =
            body["imageType"].as_str().or(self.pool["config"]["imageType"].as_str())
        {
            self.pool["config"]["imageType"] = json!(image.to_uppercase());
        }
        if let Some(version) = body["nodeVersion"].as_str().filter(|text| text.contains("-gke.")) {
            self.pool["version"] = json!(version);
        }
        if let Some(labels) = body.pointer("/labels/labels").filter(|_| !self.drops_labels) {
            self.pool["config"]["labels"] = labels.clone();
        }
    }

    fn operation(&self) -> Response<Bytes> {
        let mut operation = json!({"name": format!("operation-{}", self.writes), "status": "DONE"});
        if Instant::now() < self.busy_until {
            operation["status"] = json!("RUNNING");
        } else if self.operations_fail {
            operation["error"] = json!({"code": 13, "message": "Failed."});
        }
        ok(operation)
    }
}

pub struct World {
    pub rig: Rig,
    pub agent: &'static str,
    gke: Arc<Mutex<Gke>>,
    cloud: Cloud,
    token: AtomicU32,
}

impl World {
    pub async fn new(policy: &str) -> Self {
        let gke = Arc::new(Mutex::new(Gke {
            pool: json!({
                "name": "web",
                "version": VERSION,
                "locations": ["l-a"],
                "config": {"imageType": "COS_CONTAINERD"},
            }),
            master_version: VERSION,
            latency: Duration::ZERO,
            busy_for: Duration::ZERO,
            operations_fail: false,
            drops_labels: false,
            read_error: None,
            write_error: None,
            calls: 0,
            writes: 0,
            busy_until: Instant::now(),
        }));
        let served = gke.clone();
        let cloud = Cloud::slow(move |request| {
            let mut gke = served.lock();
            let (response, latency) = (gke.serve(&request), gke.latency);
            async move {
                sleep(latency).await;
                Ok(response)
            }
        });
        let (rig, token) = (Rig::new(policy).await, AtomicU32::new(0));
        Self { rig, agent: "crossplane-provider-gcp", gke, cloud, token }
    }

    /// One in which [`update`] is being suppressed.
    pub async fn proven(policy: &str) -> Self {
        let world = Self::new(policy).await;
        assert_eq!(world.passes(3, &update()).await, [F, F, S]);
        world
    }

    pub fn gke(&self) -> MutexGuard<'_, Gke> {
        self.gke.lock()
    }

    pub fn renew_token(&self) {
        self.token.fetch_add(1, Ordering::Relaxed);
    }

    pub fn request(&self, method: &str, path: &str, body: &str) -> Request<Bytes> {
        let request = request(&format!("{method} {LOCATION}{path}"), body);
        let token = format!("Bearer token-{}", self.token.load(Ordering::Relaxed));
        with_header(with_header(request, "authorization", &token), "user-agent", self.agent)
    }

    pub async fn send(&self, client: &str, request: Request<Bytes>) -> Reply {
        self.rig.send(client, request, &self.cloud).await
    }

    pub async fn call(&self, client: &str, method: &str, path: &str, body: &str) -> Reply {
        self.send(client, self.request(method, path, body)).await
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.call("controller", "GET", path, "").await
    }

    pub async fn put(&self, body: &Value) -> Reply {
        self.call("controller", "PUT", POOL, &body.to_string()).await
    }

    /// Polls a write's operation every two seconds until it is done.
    pub async fn await_operation(&self, reply: &Reply) {
        let mut operation = reply.json();
        while operation["status"] == "RUNNING" {
            wait(2).await;
            let name = operation["name"].as_str().unwrap();
            operation = self.get(&format!("/operations/{name}")).await.json();
        }
    }

    /// A read and a write with a new token. Gives the write's verdict.
    pub async fn pass(&self, body: &Value) -> String {
        self.renew_token();
        self.get(POOL).await;
        self.put(body).await.verdict().into()
    }

    /// Each is followed by 25 seconds of rest.
    pub async fn passes(&self, count: usize, body: &Value) -> Vec<String> {
        let mut verdicts = Vec::new();
        for _ in 0..count {
            verdicts.push(self.pass(body).await);
            wait(25).await;
        }
        verdicts
    }
}

pub fn count(verdicts: &[String], wanted: &str) -> usize {
    verdicts.iter().filter(|verdict| *verdict == wanted).count()
}
