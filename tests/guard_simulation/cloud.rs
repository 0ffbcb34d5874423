//! One GKE cluster: its pools as they really are, and the calls that read and change them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Pair, answer, ok, request};

const LOCATION: &str = "https://container.googleapis.com/v1/projects/p/locations/r";

#[derive(Clone, Debug)]
pub struct Pool {
    pub status: &'static str,
    pub nodes: u64,
    pub minor: u64,
    pub taint: Option<&'static str>,
}

impl Pool {
    pub fn running(nodes: u64) -> Self {
        Self { status: "RUNNING", nodes, minor: 33, taint: None }
    }

    pub fn body(&self, name: &str) -> Value {
        let taint = |key| json!({"key": key, "value": "true", "effect": "NO_SCHEDULE"});
        json!({
            "name": name, "status": self.status, "initialNodeCount": self.nodes, "locations": ["r-a"],
            "version": format!("1.{}.1-gke.100", self.minor),
            "config": {"machineType": "n2-standard-4", "taints": Vec::from_iter(self.taint.map(taint))},
        })
    }
}

pub struct Cluster {
    pub name: String,
    pub pools: BTreeMap<String, Pool>,
    operations: u64,
}

impl Cluster {
    pub fn new(name: String) -> Self {
        Self { name, pools: BTreeMap::new(), operations: 0 }
    }

    pub fn pool(&mut self, name: &str) -> &mut Pool {
        self.pools.get_mut(name).expect("the pool exists")
    }

    pub fn list(&self) -> Pair {
        let pools: Vec<_> = self.pools.iter().map(|(name, pool)| pool.body(name)).collect();
        let url = format!("GET {LOCATION}/clusters/{}/nodePools", self.name);
        (request(&url, ""), ok(json!({"nodePools": pools})))
    }

    pub fn get(&self, name: &str) -> Pair {
        let gone = || answer(404, json!({"error": {"code": 404, "status": "NOT_FOUND"}}));
        let url = format!("GET {LOCATION}/clusters/{}/nodePools/{name}", self.name);
        (request(&url, ""), self.pools.get(name).map_or_else(gone, |pool| ok(pool.body(name))))
    }

    /// A write below the cluster, which the cloud answers with a new operation.
    pub fn write(&mut self, method: &str, path: &str, body: Value) -> Pair {
        self.operations += 1;
        let call = request(&format!("{method} {LOCATION}/clusters/{}{path}", self.name), body);
        (call, ok(json!({"name": self.operation(), "status": "RUNNING"})))
    }

    pub fn create(&mut self, name: &str, pool: Pool) -> Pair {
        let body = json!({"nodePool": {"name": name, "initialNodeCount": pool.nodes}});
        self.pools.insert(name.into(), Pool { status: "PROVISIONING", ..pool });
        self.write("POST", "/nodePools", body)
    }

    pub fn resize(&mut self, name: &str, nodes: u64) -> Pair {
        self.write("POST", &format!("/nodePools/{name}:setSize"), json!({"nodeCount": nodes}))
    }

    pub fn delete(&mut self, name: &str) -> Pair {
        self.write("DELETE", &format!("/nodePools/{name}"), json!({}))
    }

    /// A poll of the latest operation, which has ended.
    pub fn poll(&self, succeeded: bool) -> Pair {
        let mut operation = json!({"name": self.operation(), "status": "DONE"});
        if !succeeded {
            operation["error"] = json!({"code": 8, "message": "Insufficient quota"});
        }
        (request(&format!("GET {LOCATION}/operations/{}", self.operation()), ""), ok(operation))
    }

    fn operation(&self) -> String {
        format!("operation-{}-{}", self.name, self.operations)
    }
}
