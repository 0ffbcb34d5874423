//! Which cluster a call is about: under another name, after a namesake, or through the cluster itself.

use bytes::Bytes;
use http::Request;
use noopgate::model::IncidentKind::HeldChange;
use serde_json::{Value, json};

use crate::clouds::Pools::{Aks, Gke};
use crate::clouds::{AKS, GKE, running};
use crate::support::{Rig, answer, ok, request};
use crate::{PROTECT, assert_forwarded, assert_held};

const TOO_SMALL: &str = "has under 80% of its capacity";

#[tokio::test(start_paused = true)]
async fn a_new_cluster_inherits_nothing_from_a_dead_one_of_its_name() {
    let get = || request(&format!("GET {GKE}"), "");
    let create = format!("POST {}", GKE.trim_end_matches("/prod"));
    for (sign, reply) in [
        (request(&format!("DELETE {GKE}"), ""), Gke.accepted()),
        (get(), answer(404, json!({"error": {"code": 404, "status": "NOT_FOUND"}}))),
        (get(), ok(json!({"name": "prod", "id": "second"}))),
        (request(&create, json!({"cluster": {"name": "prod"}})), Gke.accepted()),
        (Gke.creation("old"), Gke.accepted()),
    ] {
        let rig = Gke.replacing("", running(1)).await;
        rig.exchange(get(), ok(json!({"name": "prod", "id": "first"}))).await;
        assert_held(&Gke.delete(&rig, "old").await, TOO_SMALL);
        assert_forwarded(&rig.exchange(sign, reply).await);
        assert_eq!(rig.findings(HeldChange), []);
        Gke.read(&rig, "old", running(10)).await;
        assert_forwarded(&Gke.delete(&rig, "old").await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_create_or_delete_of_the_cluster_lifts_no_hold() {
    let rig = Gke.replacing("", running(1)).await;
    Gke.delete(&rig, "old").await;
    let create = format!("POST {}", GKE.trim_end_matches("/prod"));
    rig.exchange(request(&create, json!({"cluster": {"name": "prod"}})), answer(409, "{}")).await;
    rig.exchange(request(&format!("DELETE {GKE}"), ""), answer(403, "{}")).await;
    assert_held(&Gke.delete(&rig, "old").await, TOO_SMALL);
}

fn in_project(number: &str, call: Request<Bytes>) -> Request<Bytes> {
    let url = call.uri().to_string().replace("/projects/p/", &format!("/projects/{number}/"));
    request(&format!("{} {url}", call.method()), String::from_utf8_lossy(call.body()))
}

#[tokio::test(start_paused = true)]
async fn a_projects_number_reaches_the_same_hold_and_the_same_evidence() {
    let linked = |project: &str, name: &str, nodes| {
        let mut pool = Gke.body(name, running(nodes));
        pool["selfLink"] =
            json!(format!("{GKE}/nodePools/{name}").replace("/p/", &format!("/{project}/")));
        ok(pool)
    };
    let rig = Gke.replacing("", running(1)).await;
    let by_id = Gke.delete(&rig, "old").await;
    let by_number = rig.exchange(in_project("123", Gke.deletion("old")), Gke.accepted()).await;
    assert_eq!((by_number.verdict(), by_number.text()), ("held", by_id.text()));

    let read = |number| in_project(number, Gke.request("GET", "/new", ""));
    rig.exchange(read("456"), linked("another", "new", 10)).await;
    assert_held(&Gke.delete(&rig, "old").await, TOO_SMALL);
    assert_forwarded(&rig.exchange(in_project("456", Gke.deletion("old")), Gke.accepted()).await);
    rig.exchange(read("123"), linked("p", "new", 10)).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
}

fn managed_cluster(method: &str, pools: &[(&str, u64, &str)]) -> (Request<Bytes>, Value) {
    let profile = |&(name, count, version): &(&str, u64, &str)| {
        json!({"name": name, "count": count, "orchestratorVersion": version,
               "vmSize": "Standard_D2s_v5", "provisioningState": "Succeeded"})
    };
    let profiles: Vec<_> = pools.iter().map(profile).collect();
    let body = json!({"name": "prod", "properties": {"agentPoolProfiles": profiles}});
    let line = format!("{method} {}?api-version=2025-05-01", AKS.trim_end_matches("/agentPools"));
    (request(&line, if method == "GET" { String::new() } else { body.to_string() }), body)
}

#[tokio::test(start_paused = true)]
async fn aks_pools_are_seen_and_guarded_through_their_cluster() {
    let rig = Rig::new(PROTECT).await;
    let (read, cluster) = managed_cluster("GET", &[("a", 3, "1.33.1"), ("b", 3, "1.33.1")]);
    rig.exchange(read, ok(cluster)).await;
    let put = async |pools| rig.exchange(managed_cluster("PUT", pools).0, Aks.accepted()).await;
    assert_forwarded(&put(&[("a", 3, "1.33.1")]).await);
    assert_held(&put(&[("a", 3, "1.33.1"), ("b", 0, "1.33.1")]).await, "scale \\\"b\\\" to zero");
    assert_held(&put(&[("a", 3, "1.32.1")]).await, "downgrade");
    assert_held(&put(&[("a", 3, "1.34.1"), ("b", 3, "1.34.1")]).await, "is still rolling");
    assert_forwarded(&put(&[("a", 3, "1.34.1"), ("b", 3, "1.33.1")]).await);
    assert_held(&Aks.upgrade(&rig, "b", 34).await, "is still rolling");
}

#[tokio::test(start_paused = true)]
async fn digitaloceans_managed_pools_are_guarded_under_their_names() {
    const CLUSTER: &str = "https://api.digitalocean.com/v2/kubernetes/clusters/c-1";
    let pool = |id: &str, name: &str, count: usize, state: &str| {
        let nodes = vec![json!({"status": {"state": state}}); count];
        json!({"id": id, "name": name, "size": "s-2vcpu-4gb", "count": count, "nodes": nodes})
    };
    let rig = Rig::new(PROTECT).await;
    let call = async |method: &str, path: &str, body: Value| {
        let (sent, shown) =
            if method == "GET" { (String::new(), body) } else { (body.to_string(), json!({})) };
        rig.exchange(request(&format!("{method} {CLUSTER}{path}"), sent), ok(shown)).await
    };
    let pools = [pool("p-1", "web", 5, "running")];
    call(
        "GET",
        "",
        json!({"kubernetes_cluster": {"id": "c-1", "name": "prod", "node_pools": pools}}),
    )
    .await;
    assert_held(&call("PUT", "/node_pools/p-1", json!({"count": 0})).await, "to zero");
    assert_held(&call("DELETE", "", json!({})).await, "protected_delete");

    call("POST", "/node_pools", json!({"name": "web-2", "count": 5})).await;
    for (count, state, reason) in [(5, "provisioning", "is not ready"), (1, "running", TOO_SMALL)] {
        call("GET", "/node_pools/p-2", json!({"node_pool": pool("p-2", "web-2", count, state)}))
            .await;
        let reply = call("DELETE", "/node_pools/p-1", json!({})).await;
        assert_held(&reply, reason);
        assert_held(&reply, "web-2");
    }
    call("GET", "/node_pools/p-2", json!({"node_pool": pool("p-2", "web-2", 5, "running")})).await;
    assert_forwarded(&call("DELETE", "/node_pools/p-1", json!({})).await);
}
