//! A write that fails again and again.

use noopgate::model::IncidentKind;
use serde_json::json;

use crate::gke::*;
use crate::support::*;

const INVALID: (u16, &str, &str) =
    (400, "INVALID_ARGUMENT", "Image type \"hunter2\" is not known.");
const REPLAYING: &str =
    "loops: { unproven: throttle, backoff: { after: 290s }, pace: { max_delay: 0s } }";
const R: &str = "replayed";

/// One in which [`update`] has just had a real try, and its error is being replayed.
async fn backed_off() -> World {
    let world = World::new(REPLAYING).await;
    world.gke().write_error = Some(INVALID);
    assert_eq!(world.passes(13, &update()).await, [F; 13]);
    world
}

#[tokio::test(start_paused = true)]
async fn the_clouds_own_error_is_replayed_and_its_field_is_named() {
    let world = backed_off().await;
    let reply = world.put(&update()).await;
    assert_eq!((reply.verdict(), reply.status.as_u16()), (R, 400));
    assert_eq!(reply.json()["error"]["message"], INVALID.2);

    let finding = world.rig.finding(IncidentKind::FailingLoop);
    assert_eq!(finding.cause.error_code.as_deref(), Some("INVALID_ARGUMENT"));
    assert_eq!(finding.cause.field.as_deref(), Some("config.imageType"));
    assert!(!format!("{finding:?}").contains("hunter2"));
}

#[tokio::test(start_paused = true)]
async fn real_tries_are_a_fifth_of_the_loops_age_apart_and_at_most_five_minutes() {
    let world = backed_off().await;
    let verdicts = world.passes(200, &update()).await;
    let tries = (0..200).filter(|&pass| verdicts[pass] == F).map(|pass| 25 * (13 + pass));
    let tries: Vec<_> = [300].into_iter().chain(tries).collect();
    for pair in tries.windows(2) {
        let gap = (pair[0] / 5).min(300);
        assert!((gap - 1..=gap + 25).contains(&(pair[1] - pair[0])), "{tries:?}");
    }
    assert_eq!(count(&verdicts, R), 200 - (tries.len() - 1));
}

#[tokio::test(start_paused = true)]
async fn a_corrected_request_passes_at_once_and_resolves_the_incident() {
    let world = backed_off().await;
    world.gke().write_error = None;
    let mut corrected = update();
    corrected["imageType"] = json!("ubuntu_containerd");
    assert_eq!(world.pass(&corrected).await, F);
    assert!(world.rig.findings(IncidentKind::FailingLoop).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_related_write_or_a_change_of_state_ends_the_replays() {
    for related in [Some(POOL), Some(CLUSTER), None] {
        let world = backed_off().await;
        assert_eq!(world.pass(&update()).await, R);
        world.gke().write_error = None;
        match related {
            Some(path) => drop(world.call("other", "POST", &format!("{path}:act"), "{}").await),
            None => world.gke().pool["config"]["machineType"] = json!("e2-small"),
        }
        world.gke().write_error = Some(INVALID);
        assert_eq!(world.passes(5, &update()).await, [F; 5], "{related:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_that_may_pass_by_itself_is_reported_and_never_replayed() {
    let errors = [
        (401, "UNAUTHENTICATED", "No."),
        (403, "PERMISSION_DENIED", "No."),
        (404, "NOT_FOUND", "No."),
        (409, "ABORTED", "No."),
        (412, "FAILED_PRECONDITION", "No."),
        (400, "INVALID_ARGUMENT", "Insufficient quota."),
        (429, "RESOURCE_EXHAUSTED", "No."),
        (503, "UNAVAILABLE", "No."),
    ];
    for error in errors {
        let world = World::new(REPLAYING).await;
        world.gke().write_error = Some(error);
        assert_eq!(world.passes(20, &update()).await, [F; 20], "{error:?}");
        assert!(world.rig.finding(IncidentKind::FailingLoop).cause.error_code.is_some());
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_goes_to_no_other_client_nor_to_a_credential_that_the_cloud_has_not_seen() {
    let world = backed_off().await;
    world.renew_token();
    assert_eq!(world.put(&update()).await.verdict(), F);
    assert_eq!(world.call("other", "PUT", POOL, &update().to_string()).await.verdict(), F);
    assert_eq!(world.put(&update()).await.verdict(), R);
}

#[tokio::test(start_paused = true)]
async fn a_create_that_differs_each_time_is_flagged_with_its_field() {
    let world = World::new("").await;
    world.gke().write_error =
        Some((400, "INVALID_ARGUMENT", "max_node_count is under the minimum."));
    for attempt in 0..8 {
        let config = json!({"labels": {"attempt": attempt.to_string()}});
        let autoscaling = json!({"minNodeCount": 2, "maxNodeCount": 1});
        let pool =
            json!({"nodePool": {"name": "web", "config": config, "autoscaling": autoscaling}});
        assert_eq!(world.call("controller", "POST", LIST, &pool.to_string()).await.verdict(), F);
        wait(60).await;
    }
    let cause = world.rig.finding(IncidentKind::FailingLoop).cause;
    assert_eq!(cause.field.unwrap(), "autoscaling.maxNodeCount");
}

#[tokio::test(start_paused = true)]
async fn by_default_every_try_reaches_the_cloud_so_the_first_that_can_succeed_does() {
    let world = World::new("").await;
    world.gke().write_error = Some(INVALID);
    assert_eq!(world.passes(100, &update()).await, [F; 100]);
    world.rig.finding(IncidentKind::FailingLoop);

    world.gke().write_error = None;
    assert!(world.put(&update()).await.status.is_success());
    assert!(world.rig.findings(IncidentKind::FailingLoop).is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_error_that_passes_within_minutes_is_no_loop() {
    let world = World::new("").await;
    world.gke().write_error = Some((409, "ABORTED", "Busy."));
    world.passes(10, &update()).await;
    assert!(world.rig.gate.services.reporter.incidents().is_empty());
}

#[tokio::test(start_paused = true)]
async fn operations_that_keep_failing_are_a_failing_loop_until_one_succeeds() {
    let world = World::new("").await;
    world.gke().busy_for = std::time::Duration::from_secs(10);
    for fails in [true; 12].into_iter().chain([false]) {
        world.gke().operations_fail = fails;
        if !fails {
            world.rig.finding(IncidentKind::FailingLoop);
        }
        world.await_operation(&world.put(&update()).await).await;
        wait(30).await;
    }
    assert!(world.rig.findings(IncidentKind::FailingLoop).is_empty());
}
