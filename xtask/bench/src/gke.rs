//! GKE's paths and bodies.

pub const HOST: &str = "container.googleapis.com";
pub const SERVER_CONFIG: &str = "/v1/projects/bench/locations/europe-west3/serverConfig?alt=json";
pub const POOL_LIST: &str =
    "/v1/projects/bench/locations/europe-west3/clusters/c0/nodePools?alt=json";
pub const OPERATION: &str =
    r#"{"name":"operation-1700000000000-5f3a","operationType":"UPGRADE_NODES","status":"DONE"}"#;

const POOLS_A_CLUSTER: u64 = 16;

pub fn pool_path(number: u64) -> String {
    let (cluster, pool) = (number / POOLS_A_CLUSTER, number % POOLS_A_CLUSTER);
    format!(
        "/v1/projects/bench/locations/europe-west3/clusters/c{cluster}/nodePools/p{pool}?alt=json&prettyPrint=false"
    )
}

/// About 300 bytes.
pub fn update(revision: u64) -> String {
    include_str!("update.json").replace("@REVISION@", &revision.to_string())
}

/// About 2 KB.
pub fn pool(name: &str, revision: u64) -> String {
    include_str!("pool.json").replace("@NAME@", name).replace("@REVISION@", &revision.to_string())
}

/// The revision that an update sets.
pub fn revision_of(update: &str) -> Option<u64> {
    update.split_once(r#""revision":""#)?.1.split_once('"')?.0.parse().ok()
}

/// The list of a cluster's pools, of which one has this revision.
pub fn pool_list(bytes: usize, revision: u64) -> String {
    let count = (bytes / pool("p0", 0).len()) as u64;
    let pools =
        (0..count).map(|n| pool(&format!("p{n}"), if n == count / 2 { revision } else { 0 }));
    format!(r#"{{"nodePools":[{}]}}"#, Vec::from_iter(pools).join(","))
}
