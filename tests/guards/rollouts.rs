use futures_util::future::join_all;
use noopgate::guards::DirectiveKind;
use noopgate::model::IncidentKind::RiskyChange;
use noopgate::model::Verdict;
use serde_json::json;

use crate::clouds::Pools::{Aks, Gke};
use crate::clouds::{ALL_POOLS, GKE, Pool, Pools, Status, running};
use crate::directives::give;
use crate::support::{Rig, answer, request};
use crate::{PROTECT, assert_forwarded, assert_held};

const ROLLING: &str = "is still rolling";

async fn two_pools(cloud: Pools, policy: &str) -> Rig {
    let rig = Rig::new(policy).await;
    cloud.read(&rig, "a", running(3)).await;
    cloud.read(&rig, "b", running(3)).await;
    rig
}

#[tokio::test(start_paused = true)]
async fn the_next_pool_rolls_once_a_read_shows_the_first_one_done() {
    for cloud in ALL_POOLS {
        let rig = two_pools(cloud, PROTECT).await;
        assert_forwarded(&cloud.upgrade(&rig, "a", 34).await);
        assert_held(&cloud.upgrade(&rig, "b", 34).await, ROLLING);
        for lagging in [running(3), Pool { status: Status::Upgrading, ..running(3) }] {
            cloud.read(&rig, "a", lagging).await;
            assert_held(&cloud.upgrade(&rig, "b", 34).await, ROLLING);
        }
        cloud.read(&rig, "a", Pool { minor: 34, ..running(3) }).await;
        assert_forwarded(&cloud.upgrade(&rig, "b", 34).await);
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_racing_rollouts_one_goes_and_a_rejected_one_frees_its_turn() {
    for cloud in ALL_POOLS {
        let rig = two_pools(cloud, PROTECT).await;
        rig.exchange(cloud.upgrading("a", 99), answer(400, "{}")).await;
        let replies = join_all(["b", "a"].map(|name| cloud.upgrade(&rig, name, 34))).await;
        assert_eq!(crate::support::verdicts(&replies), ["forwarded", "held"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_downgrade_and_a_scale_to_zero_are_flagged_and_under_protect_held() {
    for cloud in ALL_POOLS {
        let rig = two_pools(cloud, PROTECT).await;
        assert_held(&cloud.upgrade(&rig, "a", 32).await, "downgrade");
        assert_held(&cloud.scale(&rig, "b", 0).await, "to zero");
        assert_forwarded(&cloud.scale(&rig, "b", 1).await);

        let rig = two_pools(cloud, "").await;
        assert_forwarded(&cloud.upgrade(&rig, "a", 32).await);
        assert_forwarded(&cloud.scale(&rig, "b", 0).await);
        assert_eq!(rig.findings(RiskyChange).len(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_that_changes_no_node_takes_no_turn() {
    for cloud in [Gke, Aks] {
        let rig = two_pools(cloud, PROTECT).await;
        assert_forwarded(&cloud.upgrade(&rig, "a", 33).await);
        assert_forwarded(&cloud.upgrade(&rig, "b", 34).await);
        assert_forwarded(&cloud.upgrade(&rig, "a", 33).await);
    }
}

#[tokio::test(start_paused = true)]
async fn repeating_the_version_beside_another_change_is_no_rollout() {
    let rig = two_pools(Gke, PROTECT).await;
    Gke.upgrade(&rig, "a", 34).await;
    let update = json!({"nodeVersion": "1.33.1-gke.100", "locations": ["r-a", "r-b"]});
    assert_forwarded(&rig.exchange(Gke.request("PUT", "/b", update), Gke.accepted()).await);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_passed_a_moment_ago_is_judged_again_when_that_matters() {
    let rig = two_pools(Gke, PROTECT).await;
    assert_forwarded(&Gke.upgrade(&rig, "a", 33).await);
    Gke.read(&rig, "a", Pool { minor: 34, ..running(3) }).await;
    assert_held(&Gke.upgrade(&rig, "a", 33).await, "downgrade");

    let rig = two_pools(Gke, "").await;
    Gke.upgrade(&rig, "a", 34).await;
    for _ in 0..3 {
        assert_forwarded(&Gke.upgrade(&rig, "b", 34).await);
    }
    let incident = rig.gate.services.reporter.incident(&rig.finding(RiskyChange).id).unwrap();
    assert_eq!(incident.calls.of(Verdict::Forwarded), 3);
    give(&rig, DirectiveKind::Freeze, "prod", "").await;
    assert_held(&Gke.upgrade(&rig, "b", 34).await, "frozen");
}

#[tokio::test(start_paused = true)]
async fn a_broken_pool_may_be_repaired_while_another_rolls() {
    for cloud in ALL_POOLS {
        let rig = two_pools(cloud, PROTECT).await;
        cloud.upgrade(&rig, "a", 34).await;
        cloud.read(&rig, "b", Pool { status: Status::Failed, ..running(3) }).await;
        assert_forwarded(&cloud.upgrade(&rig, "b", 32).await);
    }
}

#[tokio::test(start_paused = true)]
async fn other_ways_to_roll_a_pool_wait_their_turn_too() {
    let update = json!({"update": {"desiredNodePoolId": "b", "desiredNodeVersion": "-"}});
    for (cloud, roll) in [
        (Gke, request(&format!("PUT {GKE}"), update)),
        (Gke, Gke.request("PUT", "/b", json!({"machineType": "n2-standard-4"}))),
        (Aks, Aks.request("POST", "/b/upgradeNodeImageVersion", "")),
    ] {
        let rig = two_pools(cloud, PROTECT).await;
        cloud.upgrade(&rig, "a", 34).await;
        assert_held(&rig.exchange(roll, cloud.accepted()).await, ROLLING);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_update_is_held_only_under_protect() {
    for cloud in ALL_POOLS {
        for (policy, verdict) in
            [("guards: { rollouts: { action: hold } }", "forwarded"), (PROTECT, "held")]
        {
            let rig = two_pools(cloud, policy).await;
            let garbled = cloud.upgrading("a", 34).map(|_| "{\"nodeVer".into());
            assert_eq!(
                rig.exchange(garbled, cloud.accepted()).await.verdict(),
                verdict,
                "{cloud:?}"
            );
        }
    }
}
