//! A loop is slowed by holding back its answers.

use std::time::Duration;

use noopgate::model::IncidentKind;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::gke::*;
use crate::support::*;

const TEN_MINUTES: Duration = Duration::from_mins(10);

fn alias() -> Value {
    json!({"nodeVersion": "latest"})
}

/// Runs a pass a second for `span`.
async fn run_hot(world: &World, body: &Value, span: Duration) {
    let began = Instant::now();
    while began.elapsed() < span {
        world.pass(body).await;
        wait(1).await;
    }
}

/// A world in which [`alias`] has been looping for long enough to be slowed.
async fn slowed(policy: &str) -> World {
    let world = World::new(policy).await;
    run_hot(&world, &alias(), Duration::from_mins(6)).await;
    world
}

/// The reply, and the whole seconds that it took.
async fn timed(call: impl Future<Output = Reply>) -> (Reply, u64) {
    let began = Instant::now();
    (call.await, began.elapsed().as_secs())
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_hot_loop_loses_nine_tenths_of_its_calls() {
    let refused = Some((403, "PERMISSION_DENIED", "No."));
    let broken = Some((500, "INTERNAL", "No."));
    let team = labels(json!({"team": "a"}));
    for (body, error) in
        [(update(), None), (alias(), None), (team, None), (update(), refused), (update(), broken)]
    {
        let world = World::new("").await;
        (world.gke().drops_labels, world.gke().write_error) = (true, error);
        run_hot(&world, &body, Duration::from_mins(5)).await;
        let before = world.gke().calls;
        run_hot(&world, &body, TEN_MINUTES).await;
        let calls = world.gke().calls - before;
        assert!(calls <= 2 * 600 / 10, "{calls} calls with {body} and {error:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_slowed_write_reaches_the_cloud_at_once_and_gets_the_clouds_own_answer() {
    let world = slowed("").await;
    let writes = world.gke().writes;
    let meanwhile = async {
        sleep(Duration::from_millis(1)).await;
        assert_eq!(world.gke().writes, writes + 1);
    };
    let body = alias();
    let ((reply, took), ()) = tokio::join!(timed(world.put(&body)), meanwhile);
    assert_eq!((reply.verdict(), took), (F, 20));
    assert_eq!(reply.json()["name"], format!("operation-{}", writes + 1));
    assert_eq!(reply.headers["x-noopgate-delay"], "20.000");

    let finding = world.rig.finding(IncidentKind::NoopLoop);
    assert_eq!(reply.headers["x-noopgate-incident"], *finding.id.0);
    assert!(finding.action.contains("is held back for up to 20s"), "{}", finding.action);
}

#[tokio::test(start_paused = true)]
async fn nothing_waits_before_the_loop_has_lasted_or_once_it_has_rested() {
    let world = World::new("").await;
    for _ in 0..2 {
        for _ in 0..290 {
            assert_eq!(timed(world.put(&alias())).await.1, 0);
            wait(1).await;
        }
        wait(90).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_loop_waits_only_for_the_rest_of_the_period() {
    for (rest, delay) in [(25, 5), (31, 0), (60, 0)] {
        let world = World::new("").await;
        let mut took = Vec::new();
        for _ in 0..20 {
            took.push(timed(world.put(&alias())).await.1);
            wait(rest).await;
        }
        assert_eq!(took[15..], [delay; 5], "resting {rest} s");
    }
}

#[tokio::test(start_paused = true)]
async fn one_worker_with_a_hundred_loops_is_held_up_by_one_period() {
    let world = World::new("").await;
    let (began, mut longest) = (Instant::now(), Duration::ZERO);
    while began.elapsed() < TEN_MINUTES {
        let round = Instant::now();
        for pool in 0..100 {
            world.call("worker", "PUT", &format!("{LIST}/p{pool}"), &alias().to_string()).await;
            sleep(Duration::from_millis(20)).await;
        }
        longest = longest.max(round.elapsed());
    }
    assert!((30..=32).contains(&longest.as_secs()), "{longest:?}");
}

#[tokio::test(start_paused = true)]
async fn a_changed_request_and_a_changed_outcome_leave_at_once() {
    let world = slowed("").await;
    assert_eq!(timed(world.put(&update())).await.1, 0);
    for error in [Some((403, "PERMISSION_DENIED", "No.")), None] {
        world.gke().write_error = error;
        let (reply, took) = timed(world.put(&alias())).await;
        assert_eq!((took, reply.headers.get("x-noopgate-delay")), (0, None));
        assert_eq!(timed(world.put(&alias())).await.1, 20);
    }
}

#[tokio::test(start_paused = true)]
async fn of_a_pair_only_the_half_that_adds_is_held_back() {
    let world = World::new("").await;
    let (remove, add) = (labels(json!({})), labels(json!({"team": "a"})));
    let mut last = 0;
    for _ in 0..320 {
        assert_eq!(timed(world.put(&remove)).await.1, 0);
        last = timed(world.put(&add)).await.1;
        wait(1).await;
    }
    assert_eq!(last, 20);
}

#[tokio::test(start_paused = true)]
async fn a_removal_with_no_other_half_is_slowed_but_a_delete_never_is() {
    let world = World::new("").await;
    let mut last = 0;
    for _ in 0..320 {
        let delete = world.call("controller", "DELETE", "/clusters/d/nodePools/stuck", "");
        assert_eq!(timed(delete).await.1, 0);
        last = timed(world.put(&labels(json!({})))).await.1;
        wait(1).await;
    }
    assert_eq!(last, 20);
}

#[tokio::test(start_paused = true)]
async fn two_loops_that_are_each_others_rivals_are_slowed() {
    let world = World::new("").await;
    let of_cluster = json!({"update": {"desiredLocations": ["l-a", "l-b"]}}).to_string();
    let began = Instant::now();
    while began.elapsed() < TEN_MINUTES {
        assert_eq!(world.pass(&update()).await, F);
        assert_eq!(world.call("controller", "PUT", CLUSTER, &of_cluster).await.verdict(), F);
        wait(1).await;
    }
    assert!(world.gke().writes < 2 * (300 + 15), "{}", world.gke().writes);
}

#[tokio::test(start_paused = true)]
async fn the_wait_stays_within_half_of_a_stated_deadline() {
    let world = slowed("").await;
    let request = world.request("PUT", POOL, &alias().to_string());
    let request = with_header(request, "x-server-timeout", "12");
    assert_eq!(timed(world.send("controller", request)).await.1, 6);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_hangs_up_gets_half_as_long_from_then_on() {
    let world = slowed("").await;
    timeout(Duration::from_secs(8), world.put(&alias())).await.unwrap_err();
    for _ in 0..50 {
        wait(1).await;
        assert_eq!(timed(world.put(&alias())).await.1, 4);
    }
}

#[tokio::test(start_paused = true)]
async fn a_drain_releases_every_answer() {
    let world = slowed("").await;
    let drain = async {
        wait(3).await;
        world.rig.gate.release_answers();
    };
    let body = alias();
    assert_eq!(tokio::join!(timed(world.put(&body)), drain).0.1, 3);
    assert_eq!(timed(world.put(&body)).await.1, 0);
}

#[tokio::test(start_paused = true)]
async fn observe_mode_and_flag_hold_nothing_back() {
    for policy in ["mode: observe", "loops: { unproven: flag }"] {
        let world = slowed(policy).await;
        assert_eq!(world.gke().writes, 360, "{policy}");
    }
}

#[tokio::test(start_paused = true)]
async fn creates_that_overlap_are_not_slowed() {
    let world = World::new("").await;
    let create = json!({"nodePool": {"name": "web"}}).to_string();
    let launches = (0..300).map(async |nth| {
        wait(2 * nth).await;
        timed(world.call("autoscaler", "POST", LIST, &create)).await.1
    });
    let took = futures_util::future::join_all(launches).await;
    assert!(took.iter().filter(|&&seconds| seconds > 0).count() <= 2, "{took:?}");
}

/// Polls each operation, and requeues at once.
async fn upjet(world: &World) {
    loop {
        world.get(LIST).await;
        world.get(POOL).await;
        world.await_operation(&world.put(&update()).await).await;
        world.get(POOL).await;
    }
}

/// Requeues at once, and waits 30 seconds only while the cloud shows an update under way.
async fn rancher(world: &World) {
    loop {
        match world.get(CLUSTER).await.json()["nodePools"][0]["status"] == "RUNNING" {
            true => drop(world.put(&update()).await),
            false => wait(30).await,
        }
    }
}

/// The calls that reach the cloud in the first five minutes, before a loop counts as lasting.
async fn early_calls(mode: &str, habit: impl AsyncFn(&World), busy_for: u64) -> usize {
    let world = World::new(&format!("mode: {mode}")).await;
    world.gke().latency = Duration::from_millis(300);
    world.gke().busy_for = Duration::from_secs(busy_for);
    timeout(Duration::from_mins(5), habit(&world)).await.unwrap_err();
    world.gke().calls
}

#[tokio::test(start_paused = true)]
async fn an_instant_success_does_not_speed_a_young_loop_up() {
    for busy_for in [3, 20] {
        for [with, without] in [
            [
                early_calls("enforce", upjet, busy_for).await,
                early_calls("observe", upjet, busy_for).await,
            ],
            [
                early_calls("enforce", rancher, busy_for).await,
                early_calls("observe", rancher, busy_for).await,
            ],
        ] {
            assert!(with <= without, "{with} calls, not {without}, with updates of {busy_for} s");
        }
    }
}
