//! Each condition alone stands between a proven write and its suppression.

use std::time::Duration;

use noopgate::model::{Clock, IncidentKind};
use noopgate::store::Store;
use serde_json::json;

use crate::gke::*;
use crate::support::*;

fn failed_conditions(world: &World) -> Vec<String> {
    let evidence = world.rig.finding(IncidentKind::NoopLoop).evidence;
    evidence.iter().filter(|one| !one.holds).map(|one| one.condition.to_string()).collect()
}

async fn assert_forwarded_for(world: &World, condition: &str) {
    assert_eq!(world.put(&update()).await.verdict(), F);
    assert_eq!(failed_conditions(world), [condition]);
}

#[tokio::test(start_paused = true)]
async fn a_moving_alias_is_flagged_and_never_suppressed() {
    let world = World::new("").await;
    assert_eq!(world.passes(6, &json!({"nodeVersion": "latest"})).await, [F; 6]);
    assert!(failed_conditions(&world).contains(&"declarative".into()));
    assert_eq!(world.rig.finding(IncidentKind::NoopLoop).cause.field.unwrap(), "version");
}

#[tokio::test(start_paused = true)]
async fn drift_is_repaired_at_once_and_the_loop_is_proven_anew() {
    let world = World::proven("").await;
    world.gke().pool["config"]["imageType"] = json!("UBUNTU_CONTAINERD");
    assert_eq!(world.passes(4, &update()).await, [F, F, F, S]);
    assert!(world.rig.findings(IncidentKind::Fight).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_change_to_any_other_field_drops_the_proof() {
    let world = World::proven("").await;
    world.gke().pool["config"]["machineType"] = json!("e2-small");
    assert_eq!(world.passes(3, &update()).await, [F, F, S]);
}

#[tokio::test(start_paused = true)]
async fn a_hot_loop_is_proven_once_settle_has_passed() {
    let world = World::new("").await;
    let mut verdicts = Vec::new();
    for _ in 0..20 {
        verdicts.push(world.pass(&update()).await);
        tokio::time::sleep(Duration::from_millis(600)).await;
    }
    assert_eq!(verdicts, [[F; 10], [S; 10]].concat());
}

#[tokio::test(start_paused = true)]
async fn one_read_licenses_one_write() {
    let world = World::proven("").await;
    assert_eq!(world.pass(&update()).await, S);
    assert_forwarded_for(&world, "fresh").await;
}

#[tokio::test(start_paused = true)]
async fn an_old_read_licenses_nothing() {
    let world = World::proven("").await;
    world.get(POOL).await;
    wait(61).await;
    assert_forwarded_for(&world, "fresh").await;
}

#[tokio::test(start_paused = true)]
async fn a_read_by_another_client_or_credential_licenses_nothing() {
    let world = World::proven("").await;
    world.call("other", "GET", POOL, "").await;
    assert_forwarded_for(&world, "fresh").await;
    world.get(POOL).await;
    world.renew_token();
    assert_forwarded_for(&world, "fresh").await;
}

#[tokio::test(start_paused = true)]
async fn a_later_failed_read_of_any_kind_ends_freshness() {
    for path in [POOL, LIST, CLUSTER] {
        let world = World::proven("").await;
        world.get(POOL).await;
        world.gke().read_error = Some(503);
        world.get(path).await;
        assert_forwarded_for(&world, "fresh").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_later_list_that_leaves_the_pool_out_ends_freshness() {
    let world = World::proven("").await;
    world.get(POOL).await;
    world.gke().pool["name"] = json!("another");
    world.get(LIST).await;
    assert_forwarded_for(&world, "fresh").await;
}

#[tokio::test(start_paused = true)]
async fn an_overtaken_read_that_disagrees_ends_freshness() {
    let world = World::proven("").await;
    let slow_failure = async {
        world.gke().read_error = Some(503);
        world.gke().latency = Duration::from_secs(2);
        world.get(POOL).await
    };
    let quick_success = async {
        wait(1).await;
        world.gke().read_error = None;
        world.gke().latency = Duration::ZERO;
        world.get(POOL).await
    };
    tokio::join!(biased; slow_failure, quick_success);
    assert_forwarded_for(&world, "fresh").await;
}

#[tokio::test(start_paused = true)]
async fn a_stale_concurrency_token_is_left_for_the_cloud_to_refuse() {
    let world = World::new("").await;
    world.gke().pool["etag"] = json!("current");
    let with_token = |etag| json!({"imageType": "cos_containerd", "etag": etag});
    assert_eq!(world.passes(3, &with_token("current")).await, [F, F, S]);
    assert_eq!(world.pass(&with_token("stale")).await, F);
}

#[tokio::test(start_paused = true)]
async fn a_rival_makes_it_owed_until_one_is_accepted_after_linger() {
    let rivals = [
        ("PUT", POOL, json!({"locations": ["l-b"]})),
        ("PUT", CLUSTER, json!({"update": {"desiredLocations": ["l-b"]}})),
        ("POST", "/clusters/c/nodePools/web:rollback", json!({})),
        ("POST", "/unheardOf:act", json!({})),
    ];
    for (method, path, body) in rivals {
        let world = World::proven("").await;
        world.call("other", method, path, &body.to_string()).await;
        assert_eq!(world.passes(5, &update()).await, [F, F, F, F, S], "{path}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_of_other_fields_the_same_values_or_another_pool_is_no_rival() {
    let world = World::proven("").await;
    world.gke().drops_labels = true;
    world.put(&labels(json!({"team": "a"}))).await;
    world.put(&json!({"imageType": "COS_CONTAINERD"})).await;
    world.call("other", "POST", "/clusters/c/nodePools/batch:rollback", "{}").await;
    assert_eq!(world.pass(&update()).await, S);
}

#[tokio::test(start_paused = true)]
async fn a_rival_counts_for_as_long_as_it_is_in_flight() {
    let world = World::proven("").await;
    world.gke().latency = Duration::from_secs(210);
    let looping = async {
        wait(1).await;
        world.gke().latency = Duration::ZERO;
        world.passes(13, &update()).await
    };
    let rival = world.call("other", "PUT", POOL, r#"{"locations": ["l-b"]}"#);
    let (_, verdicts) = tokio::join!(biased; rival, looping);
    assert_eq!(verdicts, [&[F; 12][..], &[S]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_rival_lasts_until_its_operation_is_seen_to_end() {
    let world = World::proven("").await;
    world.gke().busy_for = Duration::from_secs(200);
    let rival = world.put(&json!({"locations": ["l-b"]})).await;
    world.gke().busy_for = Duration::ZERO;
    world.await_operation(&rival).await;
    assert_eq!(world.passes(5, &update()).await, [F, F, F, F, S]);
}

#[tokio::test(start_paused = true)]
async fn a_rival_is_remembered_among_any_number_of_other_writes() {
    let world = World::proven("").await;
    world.gke().drops_labels = true;
    world.put(&json!({"locations": ["l-b"]})).await;
    for number in 0..100 {
        world.put(&labels(json!({"n": number.to_string()}))).await;
        assert_eq!(world.pass(&update()).await, F);
    }
}

#[tokio::test(start_paused = true)]
async fn an_eviction_counts_as_a_rival_even_of_a_write_not_yet_proven() {
    let world = World::new("").await;
    world.get(POOL).await;
    world.rig.gate.services.store.evict_all();
    assert_eq!(world.passes(5, &update()).await, [F, F, F, F, S]);
}

#[tokio::test(start_paused = true)]
async fn probes_come_at_doubling_gaps_up_to_the_longest() {
    let world =
        World::proven("loops: { probe: { first: 90s, max: 290s }, pace: { max_delay: 0s } }").await;
    let verdicts = world.passes(40, &update()).await;
    let probes: Vec<_> = (0..40).filter(|&pass| verdicts[pass] == F).collect();
    assert_eq!(probes, [2, 10, 22, 34]);

    let world = World::proven("loops: { probe: off }").await;
    wait(24 * 3600).await;
    assert_eq!(world.pass(&update()).await, S);
}

#[tokio::test(start_paused = true)]
async fn a_refused_probe_lets_the_client_hear_every_refusal() {
    let world = World::proven("").await;
    world.gke().write_error = Some((403, "PERMISSION_DENIED", "No."));
    wait(900).await;
    assert_eq!(world.passes(4, &update()).await, [F; 4]);
}

#[tokio::test(start_paused = true)]
async fn a_proof_is_built_across_clean_runs_in_the_order_of_opentofu() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::starting_at(START));
    let mut world = World::new("").await;
    world.gke().drops_labels = true;
    let mut verdicts = Vec::new();
    for _ in 0..4 {
        let store = Store::open(&folder.path().join("state"), clock.clone()).await.unwrap();
        world.rig =
            Rig::on_store("loops: { ignored: suppress }", clock.clone(), store.clone()).await;
        world.get(LIST).await;
        verdicts.push(world.pass(&labels(json!({"team": "a"}))).await);
        for path in [CLUSTER, POOL, LIST] {
            world.get(path).await;
        }
        store.close().await;
        world.rig = Rig::new("").await;
        wait(6).await;
    }
    assert_eq!(verdicts, [F, F, S, S]);
}

#[tokio::test(start_paused = true)]
async fn a_change_of_the_cluster_drops_its_pools_proof() {
    let world = World::proven("").await;
    world.get(CLUSTER).await;
    assert_eq!(world.passes(3, &update()).await.last().unwrap(), S);
    world.gke().master_version = "1.31.1-gke.1";
    world.get(CLUSTER).await;
    assert_eq!(world.passes(3, &update()).await, [F, F, S]);
}

#[tokio::test(start_paused = true)]
async fn an_edit_resolves_the_incident_of_the_request_that_it_replaces() {
    let world = World::proven("").await;
    let mut edited = update();
    edited["imageType"] = json!("ubuntu_containerd");
    assert_eq!(world.pass(&edited).await, F);
    assert!(world.rig.findings(IncidentKind::NoopLoop).is_empty());
}
