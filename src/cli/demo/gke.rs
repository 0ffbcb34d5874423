//! A stand-in for GKE's node pool API.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub const HOST: &str = "container.googleapis.com";
pub const POOLS: &str = "/v1/projects/demo/locations/europe-west3-a/clusters/shop/nodePools";

#[derive(Clone, Default)]
pub struct Gke(Arc<Mutex<Cluster>>);

#[derive(Default)]
struct Cluster {
    pools: BTreeMap<String, Value>,
    updates: u64,
    operations: u64,
}

type Answer = Result<Json<Value>, (StatusCode, Json<Value>)>;

impl Gke {
    pub fn router(&self) -> Router {
        Router::new()
            .route(POOLS, get(list).post(create))
            .route(&format!("{POOLS}/{{pool}}"), get(read).put(update).delete(delete))
            .with_state(self.clone())
    }

    /// Counts the updates that have arrived.
    pub fn updates(&self) -> u64 {
        self.0.lock().updates
    }

    /// Looks at or edits a pool as someone in the console would, without the proxy seeing it.
    pub fn in_console<T>(&self, pool: &str, act: impl FnOnce(&mut Value) -> T) -> Option<T> {
        self.0.lock().pools.get_mut(pool).map(act)
    }
}

impl Cluster {
    fn done(&mut self, kind: &str) -> Answer {
        self.operations += 1;
        Ok(Json(
            json!({"name": format!("operation-{}", self.operations), "operationType": kind, "status": "DONE"}),
        ))
    }
}

fn not_found() -> (StatusCode, Json<Value>) {
    let error = json!({"code": 404, "message": "Not found: node pool", "status": "NOT_FOUND"});
    (StatusCode::NOT_FOUND, Json(json!({"error": error})))
}

async fn list(State(gke): State<Gke>) -> Json<Value> {
    Json(json!({"nodePools": gke.0.lock().pools.values().collect::<Vec<_>>()}))
}

async fn read(State(gke): State<Gke>, Path(name): Path<String>) -> Answer {
    gke.0.lock().pools.get(&name).cloned().map(Json).ok_or_else(not_found)
}

async fn create(State(gke): State<Gke>, Json(mut request): Json<Value>) -> Answer {
    let mut pool = request["nodePool"].take();
    // The cause of the loop: the same scopes come back in another order.
    if let Some(scopes) = pool["config"]["oauthScopes"].as_array_mut() {
        scopes.sort_by_key(Value::to_string);
    }
    pool["status"] = "RUNNING".into();
    let mut cluster = gke.0.lock();
    cluster.pools.insert(pool["name"].as_str().unwrap_or_default().into(), pool);
    cluster.done("CREATE_NODE_POOL")
}

async fn update(
    State(gke): State<Gke>,
    Path(name): Path<String>,
    Json(request): Json<Value>,
) -> Answer {
    let mut cluster = gke.0.lock();
    cluster.updates += 1;
    let pool = cluster.pools.get_mut(&name).ok_or_else(not_found)?;
    pool["config"]["imageType"] = request["imageType"].clone();
    pool["version"] = request["nodeVersion"].clone();
    pool["locations"] = request["locations"].clone();
    cluster.done("UPGRADE_NODES")
}

async fn delete(State(gke): State<Gke>, Path(name): Path<String>) -> Answer {
    let mut cluster = gke.0.lock();
    cluster.pools.remove(&name).ok_or_else(not_found)?;
    cluster.done("DELETE_NODE_POOL")
}
