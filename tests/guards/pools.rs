//! `undrained_delete`.

use noopgate::model::IncidentKind::RiskyChange;
use serde_json::json;

use crate::clouds::Pools::{Aks, Eks, Gke};
use crate::clouds::{AKS, ALL_POOLS, running};
use crate::support::{Rig, request};
use crate::{PROTECT, assert_forwarded, assert_held};

#[tokio::test(start_paused = true)]
async fn a_plain_delete_of_a_pool_with_nodes_is_flagged_and_under_protect_held() {
    for cloud in ALL_POOLS {
        let rig = Rig::new("").await;
        cloud.read(&rig, "web", running(3)).await;
        assert_forwarded(&cloud.delete(&rig, "web").await);
        assert!(rig.finding(RiskyChange).cause.summary.contains("undrained_delete"));

        let rig = Rig::new(PROTECT).await;
        cloud.read(&rig, "web", running(3)).await;
        assert_held(&cloud.delete(&rig, "web").await, "undrained_delete");
        cloud.read(&rig, "web", running(0)).await;
        assert_forwarded(&cloud.delete(&rig, "web").await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_gke_pool_passes_once_it_respects_disruption_budgets() {
    let rig = Gke.replacing(PROTECT, running(10)).await;
    assert_held(&Gke.delete(&rig, "old").await, "respectPdbDuringNodePoolDeletion");
    let mut pool = Gke.body("old", running(10));
    pool["nodeDrainConfig"] = json!({"respectPdbDuringNodePoolDeletion": true});
    Gke.show(&rig, "old", pool).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
}

#[tokio::test(start_paused = true)]
async fn a_replaced_pool_that_is_drained_passes() {
    let rig = Eks.replacing(PROTECT, running(10)).await;
    assert_forwarded(&Eks.delete(&rig, "old").await);

    let rig = Aks.replacing(PROTECT, running(10)).await;
    let line = format!("DELETE {AKS}/old?api-version=2025-05-01&ignore-pod-disruption-budget=true");
    assert_held(&rig.exchange(request(&line, ""), Aks.accepted()).await, "Leave ignore-pod");
    assert_forwarded(&Aks.delete(&rig, "old").await);
}

#[tokio::test(start_paused = true)]
async fn a_guard_that_is_off_stays_off_under_protect() {
    let rig =
        Rig::new(&format!("{PROTECT}\nguards: {{ undrained_delete: {{ action: off }} }}")).await;
    Gke.read(&rig, "web", running(3)).await;
    assert_forwarded(&Gke.delete(&rig, "web").await);
    assert_eq!(rig.findings(RiskyChange), []);
}
