//! What the cloud has accepted can still fail.

use noopgate::model::IncidentKind::HeldChange;
use serde_json::json;

use crate::clouds::Pools::{Aks, Eks, Gke};
use crate::clouds::running;
use crate::directives::approve_the_hold;
use crate::support::{Rig, answer, ok, request, wait};
use crate::{assert_forwarded, assert_held};

const TOO_SMALL: &str = "has under 80% of its capacity";

async fn poll(rig: &Rig, succeeded: bool) {
    let mut operation = json!({"name": "operation-1", "status": "DONE"});
    if !succeeded {
        operation["error"] = json!({"code": 8, "message": "Insufficient quota"});
    }
    let url = "https://container.googleapis.com/v1/projects/p/locations/r/operations/operation-1";
    rig.exchange(request(&format!("GET {url}"), ""), ok(operation)).await;
}

#[tokio::test(start_paused = true)]
async fn a_scale_up_counts_once_its_operation_or_a_read_shows_that_it_succeeded() {
    for (polled, shown, verdict) in [
        (Some(true), 1, "forwarded"),
        (None, 10, "forwarded"),
        (None, 1, "held"),
        (Some(false), 1, "held"),
        (Some(false), 10, "held"),
    ] {
        let rig = Gke.replacing("", running(1)).await;
        assert_forwarded(&Gke.scale(&rig, "new", 10).await);
        assert_held(&Gke.delete(&rig, "old").await, "is not ready");
        if let Some(succeeded) = polled {
            poll(&rig, succeeded).await;
        }
        wait(600).await;
        Gke.read(&rig, "new", running(shown)).await;
        assert_eq!(Gke.delete(&rig, "old").await.verdict(), verdict, "{polled:?}, {shown}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_scale_down_counts_at_once_for_the_new_pool_and_only_when_seen_for_the_old() {
    for cloud in [Gke, Eks, Aks] {
        let rig = cloud.replacing("", running(10)).await;
        cloud.scale(&rig, "new", 1).await;
        cloud.read(&rig, "new", running(10)).await;
        assert_held(&cloud.delete(&rig, "old").await, TOO_SMALL);

        let rig = cloud.replacing("", running(1)).await;
        cloud.scale(&rig, "old", 0).await;
        assert_held(&cloud.delete(&rig, "old").await, TOO_SMALL);
        cloud.read(&rig, "old", running(0)).await;
        assert_forwarded(&cloud.delete(&rig, "old").await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_scale_down_that_the_cloud_refuses_changes_nothing() {
    let rig = Gke.replacing("", running(10)).await;
    let scale = Gke.request("POST", "/new:setSize", json!({"nodeCount": 1}));
    rig.exchange(scale, answer(400, "{}")).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
}

#[tokio::test(start_paused = true)]
async fn an_approved_delete_whose_operation_fails_is_held_again() {
    let rig = Gke.replacing("", running(1)).await;
    Gke.delete(&rig, "old").await;
    approve_the_hold(&rig).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
    poll(&rig, false).await;
    rig.finding(HeldChange);
    wait(7200).await;
    assert_held(&Gke.delete(&rig, "old").await, TOO_SMALL);
}
