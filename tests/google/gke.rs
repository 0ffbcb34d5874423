//! Clusters and node pools.

use noopgate::model::IncidentKind::NoopLoop;
use serde_json::{Value, json};

use crate::support::{Rig, ok, request, verdicts, wait};
use crate::{CLUSTER, Loop, POOL, SUPPRESS_IGNORED, assert_names};

const VERSION: &str = "1.30.5-gke.100";

fn pool() -> Value {
    json!({
        "name": "np", "status": "RUNNING", "etag": "e1", "version": VERSION, "initialNodeCount": 3,
        "config": {"imageType": "COS_CONTAINERD", "labels": {"team": "a"}, "oauthScopes": ["a", "b"]},
    })
}

fn same_image() -> Value {
    json!({"imageType": "cos_containerd", "nodeVersion": VERSION})
}

#[tokio::test(start_paused = true)]
async fn a_pool_is_read_by_get_list_or_parent_and_written_on_either_route() {
    let cluster = json!({"name": "c", "location": "l", "status": "RUNNING", "nodePools": [pool()]});
    let every_cluster = "https://container.googleapis.com/v1/projects/p/locations/-/clusters";
    let zonal = POOL.replace("locations", "zones");
    let reads = [
        (POOL.to_owned(), pool()),
        (zonal.clone(), pool()),
        (format!("{CLUSTER}/nodePools"), json!({"nodePools": [pool()]})),
        (CLUSTER.to_owned(), cluster.clone()),
        (every_cluster.to_owned(), json!({"clusters": [cluster]})),
    ];
    for (url, state) in reads {
        for write in [format!("PUT {POOL}"), format!("POST {zonal}/update")] {
            for version in ["/v1/", "/v1beta1/"] {
                let (url, write) = (url.replace("/v1/", version), write.replace("/v1/", version));
                let rig = Rig::new("").await;
                Loop::new(&url, state.clone(), &write, same_image()).suppressed(&rig).await;
                let id = rig.finding(NoopLoop).resource.to_string();
                assert_eq!(id, "gcp/container/projects/p/locations/l/clusters/c/nodePools/np");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_seen_create_names_the_scopes_that_the_update_does_not_carry() {
    let rig = Rig::new("").await;
    let create = json!({"nodePool": {"name": "np", "config": {"oauthScopes": ["b", "a"]}}});
    let done = ok(json!({"name": "operation-0", "status": "DONE"}));
    rig.exchange(request(&format!("POST {CLUSTER}/nodePools"), create), done).await;
    wait(120).await;
    Loop::put(POOL, pool(), same_image()).suppressed(&rig).await;
    assert_names(&rig, NoopLoop, "config.oauthScopes");
}

#[tokio::test(start_paused = true)]
async fn a_version_alias_is_never_suppressed() {
    for alias in ["-", "latest", "1.30", "1.30.5"] {
        let of_pool = json!({"desiredNodePoolId": "np", "desiredNodeVersion": alias});
        let cluster = json!({"currentMasterVersion": alias});
        let loops = [
            Loop::put(POOL, pool(), json!({"nodeVersion": alias})),
            Loop::put(POOL, json!({"version": alias}), json!({"nodeVersion": alias})),
            Loop::new(POOL, pool(), &format!("PUT {CLUSTER}"), json!({"update": of_pool})),
            Loop::put(CLUSTER, cluster.clone(), json!({"update": {"desiredMasterVersion": alias}})),
            Loop::new(
                CLUSTER,
                cluster,
                &format!("POST {CLUSTER}:updateMaster"),
                json!({"masterVersion": alias}),
            ),
        ];
        for (index, one) in loops.iter().enumerate() {
            for policy in ["", SUPPRESS_IGNORED] {
                assert!(one.is_never_suppressed(policy).await, "{alias} in loop {index}");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_etag_is_forwarded() {
    for policy in ["", SUPPRESS_IGNORED] {
        let rig = Rig::new(policy).await;
        let update = |etag| json!({"imageType": "cos_containerd", "etag": etag});
        let current = Loop::put(POOL, pool(), update("e1"));
        current.suppressed(&rig).await;
        assert_eq!(current.then_writes(&rig, update("e0")).await, "forwarded");
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_that_may_do_work_is_never_suppressed() {
    let with = |name: &str, value: Value| {
        let mut state = pool();
        state[name] = value;
        Loop::put(POOL, state, same_image())
    };
    let loops = [
        with("status", json!("RUNNING_WITH_ERROR")),
        with("status", json!("RECONCILING")),
        with("updateInfo", json!({"blueGreenInfo": {"phase": "CORDONING_BLUE_POOL"}})),
        Loop::put(POOL, pool(), json!({"imageType": "cos_containerd", "fieldOfTomorrow": 1})),
        Loop::put(POOL, pool(), json!({})),
        Loop::new(POOL, pool(), &format!("POST {POOL}:setSize"), json!({"nodeCount": 3})),
        Loop::new(POOL, pool(), &format!("POST {POOL}:rollback"), json!({})),
    ];
    for (index, one) in loops.iter().enumerate() {
        assert!(one.is_never_suppressed(SUPPRESS_IGNORED).await, "loop {index}");
    }
}

#[tokio::test(start_paused = true)]
async fn zeros_and_empty_wrappers_equal_what_a_read_leaves_out() {
    let autoscaling = json!({"autoscaling": {"enabled": false, "minNodeCount": 0}});
    for one in [
        Loop::put(POOL, pool(), json!({"taints": {}, "nodeVersion": "", "locations": []})),
        Loop::put(POOL, pool(), json!({"tags": {"tags": []}, "gvnic": {"enabled": false}})),
        Loop::new(POOL, pool(), &format!("POST {POOL}:setAutoscaling"), autoscaling),
    ] {
        one.suppressed(&Rig::new("").await).await;
    }
    assert!(Loop::put(POOL, pool(), json!({"labels": {}})).is_never_suppressed("").await);
}

#[tokio::test(start_paused = true)]
async fn two_loops_on_other_fields_of_one_pool_are_both_suppressed() {
    let rig = Rig::new("").await;
    let labels =
        Loop::put(POOL, pool(), json!({"name": "np", "labels": {"labels": {"team": "a"}}}));
    let image = Loop::put(POOL, pool(), same_image());
    let mut replies = Vec::new();
    for one in [&labels, &image].repeat(6) {
        replies.extend(rig.repeat(1, &one.read, &one.write).await);
    }
    assert_eq!(verdicts(&replies)[8..], ["suppressed"; 4]);
}

#[tokio::test(start_paused = true)]
async fn a_change_to_a_pool_through_its_cluster_makes_the_pools_own_write_owed() {
    let rig = Rig::new("").await;
    let image = Loop::put(POOL, pool(), same_image());
    image.suppressed(&rig).await;
    let update = json!({"update": {"desiredNodePoolId": "np", "desiredImageType": "UBUNTU"}});
    rig.exchange(request(&format!("PUT {CLUSTER}"), update), image.write.1.clone()).await;
    assert_eq!(image.then_writes(&rig, same_image()).await, "forwarded");
}
