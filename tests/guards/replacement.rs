use noopgate::model::IncidentKind::{HeldChange, RiskyChange};
use serde_json::json;

use crate::clouds::Pools::Gke;
use crate::clouds::{ALL_POOLS, COMPUTE, Pool, Status, running};
use crate::support::{Rig, answer, ok, request, wait, with_header};
use crate::{PROTECT, assert_forwarded, assert_held};

const TOO_SMALL: &str = "has under 80% of its capacity";

#[tokio::test(start_paused = true)]
async fn the_old_pool_stays_until_a_read_shows_the_new_one_ready_and_big_enough() {
    for cloud in ALL_POOLS {
        let rig = cloud.replacing("", Pool { status: Status::Starting, ..running(10) }).await;
        assert_held(&cloud.delete(&rig, "old").await, "is not ready");
        cloud.read(&rig, "new", running(7)).await;
        assert_held(&cloud.delete(&rig, "old").await, TOO_SMALL);
        assert!(rig.finding(HeldChange).cause.summary.contains("14 vCPUs to replace 20"));

        cloud.read(&rig, "new", running(8)).await;
        assert_eq!(rig.findings(HeldChange), []);
        assert_forwarded(&cloud.delete(&rig, "old").await);
    }
}

#[tokio::test(start_paused = true)]
async fn capacity_is_counted_in_vcpus() {
    for cloud in ALL_POOLS {
        let rig = cloud.replacing("", Pool { vcpus: 8, ..running(2) }).await;
        assert_forwarded(&cloud.delete(&rig, "old").await);
    }
}

#[tokio::test(start_paused = true)]
async fn neither_time_nor_losing_the_new_pool_lifts_the_hold() {
    for cloud in ALL_POOLS {
        let rig = cloud.replacing("", running(1)).await;
        let first = cloud.delete(&rig, "old").await;
        wait(60 * 24 * 3600).await;
        cloud.read(&rig, "new", running(2)).await;
        assert_eq!(cloud.delete(&rig, "old").await.text(), first.text());

        assert_forwarded(&cloud.delete(&rig, "new").await);
        assert_held(&cloud.delete(&rig, "old").await, "has been removed");
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_made_before_the_window_or_refused_by_the_cloud_replaces_nothing() {
    for cloud in ALL_POOLS {
        let rig = cloud.replacing("", running(1)).await;
        wait(3601).await;
        rig.exchange(cloud.creation("refused"), answer(400, "{}")).await;
        assert_forwarded(&cloud.delete(&rig, "old").await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_is_never_held() {
    for cloud in ALL_POOLS {
        for status in [Status::Starting, Status::Failed] {
            let rig = cloud.replacing(PROTECT, Pool { status, ..running(10) }).await;
            assert_forwarded(&cloud.delete(&rig, "new").await);
            assert_eq!(rig.findings(RiskyChange), []);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn pools_that_were_made_together_can_be_destroyed() {
    let rig = Rig::new("").await;
    for name in ["big", "small"] {
        rig.exchange(Gke.creation(name), Gke.accepted()).await;
    }
    Gke.read(&rig, "big", running(10)).await;
    Gke.read(&rig, "small", running(1)).await;
    assert_forwarded(&Gke.delete(&rig, "big").await);
    assert_forwarded(&Gke.delete(&rig, "small").await);
}

#[tokio::test(start_paused = true)]
async fn a_pool_made_elsewhere_counts_if_it_is_seen_starting_or_comes_to_the_rescue() {
    let rig = Rig::new("").await;
    let list = async |pools: &[(&str, Pool)]| {
        let pools: Vec<_> = pools.iter().map(|(name, pool)| Gke.body(name, *pool)).collect();
        rig.exchange(Gke.request("GET", "", ""), ok(json!({"nodePools": pools}))).await;
    };
    list(&[("old", running(10)), ("new", Pool { status: Status::Starting, ..running(1) })]).await;
    assert_held(&Gke.delete(&rig, "old").await, "is not ready");
    list(&[("old", running(10)), ("new", running(1)), ("rescue", running(7))]).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
}

#[tokio::test(start_paused = true)]
async fn new_capacity_is_not_promised_to_two_old_pools() {
    let rig = Gke.replacing("", running(10)).await;
    Gke.read(&rig, "old-too", running(10)).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
    assert_held(&Gke.delete(&rig, "old-too").await, TOO_SMALL);
}

#[tokio::test(start_paused = true)]
async fn a_finished_replacement_does_not_hold_up_other_deletes() {
    let rig = Gke.replacing("", running(10)).await;
    Gke.read(&rig, "batch", running(5)).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
    Gke.miss(&rig, "old").await;
    assert_forwarded(&Gke.delete(&rig, "batch").await);
}

#[tokio::test(start_paused = true)]
async fn instance_groups_outrank_the_configured_count() {
    const ZONES: [&str; 2] = ["r-a", "r-b"];
    let rig = Rig::new("").await;
    let regional = |name: &str| {
        let mut pool = Gke.body(name, running(1));
        pool["locations"] = json!(ZONES);
        pool["instanceGroupUrls"] =
            json!(ZONES.map(|zone| format!("{COMPUTE}/{zone}/instanceGroupManagers/{name}-grp")));
        pool
    };
    let list_groups = async |new_size: u64, creating: u64| {
        let new = json!({"name": "new-grp", "targetSize": new_size, "currentActions": {"creating": creating}});
        let groups = json!({"items": [{"name": "old-grp", "targetSize": 9}, new]});
        for zone in ZONES {
            let list = request(&format!("GET {COMPUTE}/{zone}/instanceGroupManagers?alt=json"), "");
            rig.exchange(list, ok(&groups)).await;
        }
    };
    Gke.show(&rig, "old", regional("old")).await;
    rig.exchange(Gke.creation("new"), Gke.accepted()).await;
    Gke.show(&rig, "new", regional("new")).await;

    list_groups(1, 0).await;
    assert_held(&Gke.delete(&rig, "old").await, TOO_SMALL);
    assert!(rig.finding(HeldChange).cause.summary.contains("4 vCPUs to replace 36"));
    rig.gate.services.store.evict_all();
    assert_held(&Gke.delete(&rig, "old").await, TOO_SMALL);
    list_groups(9, 6).await;
    assert_held(&Gke.delete(&rig, "old").await, TOO_SMALL);
    list_groups(9, 0).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
}

#[tokio::test(start_paused = true)]
async fn an_unread_old_pool_is_flagged_and_under_protect_held() {
    for cloud in ALL_POOLS {
        for (policy, verdict, kind) in
            [("", "forwarded", RiskyChange), (PROTECT, "held", HeldChange)]
        {
            let rig = Rig::new(policy).await;
            cloud.create(&rig, "new", running(1)).await;
            assert_eq!(cloud.delete(&rig, "old").await.verdict(), verdict);
            assert!(rig.finding(kind).cause.summary.contains("no read has shown"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn observe_mode_forwards_and_says_what_it_would_have_done() {
    let rig = Gke.replacing("mode: observe", running(1)).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
    assert!(rig.finding(HeldChange).action.starts_with("Would have refused"));
}

#[tokio::test(start_paused = true)]
async fn a_hold_speaks_its_controllers_terms_and_no_phrase_that_is_misread() {
    let rig = Rig::new("").await;
    Gke.read(&rig, "old", running(10)).await;
    Gke.create(&rig, "not-found-pages", running(1)).await;
    let delete = with_header(Gke.deletion("old"), "user-agent", "crossplane-provider-gcp/v1");
    let reply = rig.exchange(delete, Gke.accepted()).await;

    let id = reply.headers["x-noopgate-incident"].to_str().unwrap();
    assert_held(&reply, &format!("noopgate approve {id}"));
    assert_held(&reply, "Crossplane will keep trying");
    assert_eq!(rig.finding(HeldChange).cause.error_code, None);
    assert!(!reply.text().contains("not-found") && !reply.text().contains("failedPrecondition"));
    assert!(rig.finding(HeldChange).cause.summary.contains("not-found-pages"));
}

#[tokio::test(start_paused = true)]
async fn a_test_clusters_pools_can_be_torn_down_in_any_order() {
    for cloud in ALL_POOLS {
        for order in [["main", "spot"], ["spot", "main"]] {
            let rig = Rig::new("").await;
            for (name, nodes) in [("main", 3), ("spot", 1)] {
                cloud.create(&rig, name, running(nodes)).await;
                wait(90).await;
            }
            for name in order {
                assert_forwarded(&cloud.delete(&rig, name).await);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_recent_pool_is_held_for_its_next_version_only_until_that_goes_too() {
    let rig = Rig::new("").await;
    Gke.create(&rig, "web-1", running(3)).await;
    wait(90).await;
    Gke.create(&rig, "web-2", running(1)).await;
    assert_held(&Gke.delete(&rig, "web-1").await, TOO_SMALL);
    assert_forwarded(&Gke.delete(&rig, "web-2").await);
    assert_forwarded(&Gke.delete(&rig, "web-1").await);
}

#[tokio::test(start_paused = true)]
async fn a_pool_of_another_name_replaces_only_its_own_clients_pool_of_the_same_purpose() {
    let taint = json!([{"key": "dedicated", "value": "ml", "effect": "NO_SCHEDULE"}]);
    for (name, maker, taints, verdict) in [
        ("ingress", "controller", json!([]), "held"),
        ("ingress", "10.0.0.7", json!([]), "held"),
        ("ingress", "team-ml", json!([]), "forwarded"),
        ("ingress", "controller", taint.clone(), "forwarded"),
        ("batch-2", "team-ml", taint, "held"),
    ] {
        let rig = Rig::new("").await;
        Gke.read(&rig, "batch", running(10)).await;
        rig.exchange_as(maker, Gke.creation(name), Gke.accepted()).await;
        let mut pool = Gke.body(name, running(1));
        pool["config"]["taints"] = taints;
        Gke.show(&rig, name, pool).await;
        assert_eq!(Gke.delete(&rig, "batch").await.verdict(), verdict, "{name} by {maker}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_takes_other_pods_neither_keeps_a_hold_nor_lifts_one() {
    let mut gpus = Gke.body("gpus", running(10));
    gpus["config"]["accelerators"] = json!([{"acceleratorCount": "1"}]);
    let rig = Rig::new("").await;
    Gke.read(&rig, "old", running(10)).await;
    rig.exchange(Gke.creation("gpus"), Gke.accepted()).await;
    assert_held(&Gke.delete(&rig, "old").await, "is not ready");
    Gke.show(&rig, "gpus", gpus).await;
    assert_eq!(rig.findings(HeldChange), []);

    Gke.create(&rig, "new", running(1)).await;
    assert_held(&Gke.delete(&rig, "old").await, TOO_SMALL);
}
